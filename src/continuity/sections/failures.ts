import type { Plan } from '../../model/plan.js';
import { headOf, tailOf, wordsOf } from '../../model/text.js';
import type { ToolCall, Turn } from '../../model/turn.js';
import { checkOf, commandOf } from '../../sessions/checks.js';
import type { Conversation } from '../../sessions/conversation.js';
import { readShell } from '../../shell/read-shell.js';
import { type LastCheck, lastChecks } from '../last-checks.js';
import { fitted, indented, inert, plainly, withoutRoots } from '../layout.js';
import type { Provider } from '../situation.js';
import { closingWords } from './progress.js';

const RECENT_CALLS = 400;
const RECENT_TURNS = 2;
const MOST_LISTED = 6;
/** In the past tense only: "that won't work" is a forecast. */
const DEAD_END =
  /\b(did ?n[o']t (work|help|fix)|(still|also) failed|failed because|a dead end|made (it|things) worse|(I|I've|I have) (reverted|undone|abandoned|ruled out)|no luck)\b/i;
const SUPPOSES = /\b(if|unless|whether|in case|might|may|maybe|would|could|perhaps|probably|likely|suppose)\b|\?$/i;
const COMPLAINT =
  /\b((did|does|is) ?n[o']t (work|help|fix)|still (fail|broke|not|no\b|see|get|the same)|same (error|problem)|that broke)/i;
/** These fail to say "no", which is an answer. */
const LOOKUP = /^(ls|cat|grep|rg|find|which|test|head|tail|diff|command -v|\[) /;

type Placed = { turn: number; call: ToolCall };

function recentCalls(turns: readonly Turn[]): Placed[] {
  return turns
    .flatMap(({ number, toolCalls }) => toolCalls.map((call) => ({ turn: number, call })))
    .slice(-RECENT_CALLS);
}

/** The error, or where none was recognised, the end of the output. */
function reasonOf({ error, output = '' }: Pick<ToolCall, 'error' | 'output'>, length: number): string {
  return error ? headOf(error, length) : tailOf(output.replace(/\n{2,}/g, '\n'), length);
}

/** A pass is never stated as the present unless the files are as they were. */
function checkText(check: LastCheck, room: number): string {
  const { command, turn, passed, error, output, isEditedSince, isTakenBack } = check;
  if (check.isRunSince)
    return inert(
      `Not known now, so run it again: \`${wordsOf(command, 160)}\` (${passed ? 'passed' : 'failed'} in turn ${turn}; a later run gave no clear result)`,
    );
  const doubt = isTakenBack
    ? '; that turn was taken back, but perhaps not its edits'
    : isEditedSince
      ? '; files were edited after it'
      : '';
  const outcome = passed ? (doubt ? 'Not known now, so run it again' : 'Passed') : 'FAILING';
  const line = `${outcome}: \`${wordsOf(command, 160)}\` (${passed && doubt ? 'last run in ' : ''}turn ${turn}${doubt})`;
  const reason = reasonOf({ error, output }, Math.max(room - line.length, 1));
  return passed || !reason ? inert(line) : `${inert(line)}\n${indented(reason)}`;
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
    const reason = wordsOf(withoutRoots(reasonOf(call, 220), roots), 220);
    return [
      { turn, text: `\`${command}\` failed${failures.length > 1 ? ` ${failures.length} times` : ''}: ${reason}` },
    ];
  });
}

/** What the agent gave up on, and changes that it took for a fix until the user's next prompt said otherwise. */
function failedApproaches(turns: readonly Turn[]): DeadEnd[] {
  return turns.flatMap((turn, index) => {
    const sentences = DEAD_END.test(turn.reply) ? turn.reply.split(/(?<=[.!?])\s+|\n+/) : [];
    const admitted = sentences.findLast((sentence) => DEAD_END.test(sentence) && !SUPPOSES.test(sentence));
    const said = admitted ? [`you said: "${wordsOf(plainly(admitted), 240)}"`] : [];
    const next = turns[index + 1];
    const answer = next && !next.automatic ? next.prompt.slice(0, 200).split(/(?<=[.!?])\s+|\n+/) : [];
    if (turn.toolCalls.length > 0 && answer.some((sentence) => COMPLAINT.test(sentence) && !SUPPOSES.test(sentence)))
      said.push(`the user said that this did not work: "${wordsOf(closingWords(turn), 180)}"`);
    return said.map((text) => ({ turn: turn.number, text }));
  });
}

export const failuresSection: Provider = ({ conversation, plan, isChangedSinceCheck = false }) => {
  if (!conversation) return null;
  const { turns, roots } = conversation;
  const checks = lastChecks(conversation, plan).map(({ command, error, output, ...check }) => ({
    ...check,
    command: withoutRoots(command, roots),
    error: error && withoutRoots(error, roots),
    output: output && withoutRoots(output, roots),
    isEditedSince: check.isEditedSince || isChangedSinceCheck,
  }));
  const lines = [...failedApproaches(turns.slice(-RECENT_CALLS)), ...failedCalls(conversation, plan)]
    .sort((a, b) => b.turn - a.turn)
    .map(({ turn, text }) => inert(`- turn ${turn}, ${text}`));
  const failed = [...new Set(lines)].slice(0, MOST_LISTED);
  if (checks.length + failed.length === 0) return null;
  const share = failed.length > 0 ? 0.5 : 0.7;
  return (room) => fitted([...checks.map((check) => checkText(check, Math.floor(room * share))), ...failed], room);
};
