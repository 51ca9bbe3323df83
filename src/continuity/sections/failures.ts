import type { Plan } from '../../model/plan.js';
import type { Check } from '../../model/save.js';
import { tailOf, wordsOf } from '../../model/text.js';
import type { ToolCall, Turn } from '../../model/turn.js';
import { checkOf, commandOf } from '../../sessions/checks.js';
import type { Conversation } from '../../sessions/conversation.js';
import { readShell } from '../../shell/read-shell.js';
import { fitted, indented, inert, plainly, withoutRoots } from '../layout.js';
import type { Provider } from '../situation.js';
import { closingWords } from './progress.js';

const RECENT_CALLS = 400;
const RECENT_TURNS = 2;
const MOST_LISTED = 6;
const DEAD_END =
  /\b((did|does|will|would|wo|could) ?n[o']t (work|help|fix)|(still|also) fail(s|ed|ing)|failed because|dead end|made (it|things) worse|(I|I've|I have) (reverted|undone|abandoned)|ruled out|no luck)\b/i;
const COMPLAINT =
  /\b((did|does|is) ?n[o']t (work|help|fix)|still (fail|broke|not|no\b|see|get|the same)|same (error|problem)|that broke)/i;
/** These fail to say "no", which is an answer. */
const LOOKUP = /^(ls|cat|grep|rg|find|which|test|head|tail|diff|command -v|\[) /;

type Placed = { turn: number; call: ToolCall };

export interface LastCheck extends Check {
  command: string;
  turn: number;
  output: string;
  isEditedSince: boolean;
}

function recentCalls(turns: readonly Turn[]): Placed[] {
  return turns
    .flatMap(({ number, toolCalls }) => toolCalls.map((call) => ({ turn: number, call })))
    .slice(-RECENT_CALLS);
}

/** The last check. If it passed, it is followed by any other runner whose last run failed. */
export function lastChecks(turns: readonly Turn[], plan: Plan): LastCheck[] {
  const latest = new Map<string, LastCheck>();
  let isEditedSince = false;
  for (const { turn, call } of recentCalls(turns).reverse()) {
    isEditedSince ||= call.kind === 'edit' && call.status === 'done';
    const check = checkOf(call, readShell, plan);
    if (check && !latest.has(check.runner))
      latest.set(check.runner, { ...check, command: commandOf(call), turn, output: call.output ?? '', isEditedSince });
  }
  const [last, ...earlier] = latest.values();
  return last ? [last, ...(last.passed ? earlier.filter(({ passed }) => !passed).slice(0, 1) : [])] : [];
}

function checkText({ command, turn, passed, output, isEditedSince }: LastCheck, room: number): string {
  const line = `${passed ? 'Passed' : 'FAILING'}: \`${wordsOf(command, 160)}\` (turn ${turn}${isEditedSince ? '; files were edited after it' : ''})`;
  const ending = tailOf(output.replace(/\n{2,}/g, '\n'), Math.max(room - line.length, 1));
  return passed || !output ? inert(line) : `${inert(line)}\n${indented(ending)}`;
}

type DeadEnd = { turn: number; text: string };

/** What the user refused, and commands that never went on to work: if just now, or more than once. */
function failedCalls({ turns, roots }: Conversation, plan: Plan): DeadEnd[] {
  const calls = recentCalls(turns).filter(({ call }) => call.status !== 'open');
  const attempts = new Map<string, Placed[]>();
  for (const placed of calls) {
    const key = `${placed.call.kind ?? placed.call.name} ${commandOf(placed.call)}`;
    attempts.set(key, placed.call.status === 'done' ? [] : [...(attempts.get(key) ?? []), placed]);
  }
  const recent = turns.at(-RECENT_TURNS)?.number ?? 0;
  return [...attempts.values()].reverse().flatMap((failures) => {
    const { turn = 0, call } = failures.at(-1) ?? {};
    if (!call) return [];
    const command = wordsOf(withoutRoots(commandOf(call), roots), 140);
    if (call.stopped) return [];
    if (call.denied) return [{ turn, text: `not allowed: ${call.name} ${command}`.trim() }];
    const isThrowaway = commandOf(call).includes('\n') && turn !== turns.at(-1)?.number;
    const matters = failures.length > 1 || (turn >= recent && !isThrowaway);
    if (!matters || call.kind !== 'shell' || LOOKUP.test(call.target) || checkOf(call, readShell, plan)) return [];
    const reason = wordsOf(tailOf(withoutRoots(call.output ?? '', roots), 180), 180);
    return [
      { turn, text: `\`${command}\` failed${failures.length > 1 ? ` ${failures.length} times` : ''}: ${reason}` },
    ];
  });
}

/** What the agent gave up on, and changes that it took for a fix until the user's next prompt said otherwise. */
function failedApproaches(turns: readonly Turn[]): DeadEnd[] {
  return turns.flatMap((turn, index) => {
    const sentences = DEAD_END.test(turn.reply) ? turn.reply.split(/(?<=[.!?:])\s+|\n+/) : [];
    const admitted = sentences.findLast((sentence) => DEAD_END.test(sentence));
    const said = admitted ? [`you said: "${wordsOf(plainly(admitted), 240)}"`] : [];
    if (turn.toolCalls.length > 0 && COMPLAINT.test(turns[index + 1]?.prompt.slice(0, 200) ?? ''))
      said.push(`the user said that this did not work: "${wordsOf(closingWords(turn), 180)}"`);
    return said.map((text) => ({ turn: turn.number, text }));
  });
}

export const failuresSection: Provider = ({ conversation, plan }) => {
  if (!conversation) return null;
  const { turns, roots } = conversation;
  const checks = lastChecks(turns, plan).map(({ command, output, ...check }) => ({
    ...check,
    command: withoutRoots(command, roots),
    output: withoutRoots(output, roots),
  }));
  const lines = [...failedApproaches(turns.slice(-RECENT_CALLS)), ...failedCalls(conversation, plan)]
    .sort((a, b) => b.turn - a.turn)
    .map(({ turn, text }) => inert(`- turn ${turn}, ${text}`));
  const failed = [...new Set(lines)].slice(0, MOST_LISTED);
  if (checks.length + failed.length === 0) return null;
  const share = failed.length > 0 ? 0.5 : 0.7;
  return (room) => fitted([...checks.map((check) => checkText(check, Math.floor(room * share))), ...failed], room);
};
