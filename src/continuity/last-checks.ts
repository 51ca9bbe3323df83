// How the tests stood when they last ran, and whether that still speaks for the files.
import type { ShellReading } from '../model/action.js';
import type { Plan } from '../model/plan.js';
import type { Check } from '../model/save.js';
import type { ToolCall } from '../model/turn.js';
import { checkOf, commandOf } from '../sessions/checks.js';
import type { Conversation } from '../sessions/conversation.js';
import { mayBeCheck, mayMatch } from '../shell/may-matter.js';
import { readShell } from '../shell/read-shell.js';
import { namerOf, touchesOf } from './files-seen.js';

const RECENT_CALLS = 400;
const RESTORES_FILES =
  /\bgit (stash|restore|checkout(?! -b)|switch(?! -c)|reset --hard|revert|apply|merge|rebase|pull)\b/;

export interface LastCheck extends Check, Pick<ToolCall, 'error' | 'output'> {
  command: string;
  turn: number;
  isEditedSince: boolean;
  /** It was run again, and how that came out is not known, as when a pipe hides the exit code. */
  isRunSince: boolean;
  /** The agent's rewind went back over it, and may or may not have put the files back too. */
  isTakenBack: boolean;
}

/** Agents run the same few checks again and again, and parsing is most of the work here. */
function remembering(plan: Plan): (command: string) => ShellReading {
  const readings = new Map<string, ShellReading>();
  return (command) => {
    const reading = readings.get(command) ?? readShell(command, plan);
    readings.set(command, reading);
    return reading;
  };
}

/** The last check. If it passed, it is followed by any other runner whose last run failed. */
export function lastChecks(conversation: Conversation, plan: Plan): LastCheck[] {
  const [takenBack, nameOf] = [new Set(conversation.takenBack), namerOf(conversation)];
  const calls = [...conversation.turns, ...takenBack]
    .sort((a, b) => a.number - b.number)
    .flatMap((turn) => turn.toolCalls.map((call) => ({ call, turn: turn.number, isTakenBack: takenBack.has(turn) })));
  const latest = new Map<string, LastCheck>();
  const [read, unclear] = [remembering(plan), new Set<string | undefined>()];
  let isEditedSince = false;
  for (const { call, ...place } of calls.slice(-RECENT_CALLS).reverse()) {
    const [check, command] = [checkOf(call, read, plan), commandOf(call)];
    const { error, output } = call;
    if (check && !latest.has(check.runner))
      latest.set(check.runner, {
        ...check,
        ...place,
        command,
        error,
        output,
        isEditedSince,
        isRunSince: unclear.has(check.runner),
      });
    if (latest.size === 1 && check && latest.get(check.runner)?.passed === false) break;
    const hasRun = call.kind === 'shell' && call.status !== 'open' && !call.denied && !call.stopped;
    if (!check && hasRun && (mayBeCheck(command) || mayMatch(command, plan.checks)))
      unclear.add(read(command).check?.runner);
    isEditedSince ||=
      (call.status === 'done' && (call.kind === 'edit' || (call.kind === 'shell' && RESTORES_FILES.test(command)))) ||
      touchesOf(call).some(({ path, how }) => how !== 'read' && !nameOf(path, call.folder).startsWith('/'));
  }
  const [last, ...earlier] = latest.values();
  return last
    ? [last, ...(last.passed ? earlier.filter(({ passed, isRunSince }) => !passed && !isRunSince).slice(0, 1) : [])]
    : [];
}
