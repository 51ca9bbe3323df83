import type { Check } from '../../model/save.js';
import { tailOf, wordsOf } from '../../model/text.js';
import type { ToolCall, Turn } from '../../model/turn.js';
import { checkOf, commandOf } from '../../sessions/checks.js';
import { readShell } from '../../shell/read-shell.js';
import { fitted, indented, inert } from '../layout.js';
import type { Provider } from '../situation.js';

const RECENT_CALLS = 400;
const MOST_LISTED = 6;
const DEAD_END =
  /\b((did|does|will|would|wo|could) ?n[o']t (work|help|fix)|(still|also) fail(s|ed|ing)|failed because|dead end|made (it|things) worse|(I|I've|I have) (reverted|undone|abandoned)|ruled out|no luck)\b/i;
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

/** The last check, after the last failure of another runner if that has not passed since. */
export function lastChecks(turns: readonly Turn[]): LastCheck[] {
  const latest = new Map<string, LastCheck>();
  let isEditedSince = false;
  for (const { turn, call } of recentCalls(turns).reverse()) {
    isEditedSince ||= call.kind === 'edit' && call.status === 'done';
    const check = checkOf(call, readShell);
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

/** Newest first: what the user refused, commands that never went on to work, and what the agent itself gave up on. */
function deadEnds(turns: readonly Turn[]): string[] {
  const found: { turn: number; text: string }[] = [];
  const settled = new Set<string>();
  for (const { turn, call } of recentCalls(turns).reverse()) {
    const key = `${call.kind ?? call.name} ${call.target}`;
    if (settled.has(key) || call.status === 'open') continue;
    settled.add(key);
    if (call.denied) found.push({ turn, text: `not allowed: ${call.name} ${wordsOf(commandOf(call), 120)}`.trim() });
    else if (
      call.status === 'failed' &&
      call.kind === 'shell' &&
      !LOOKUP.test(call.target) &&
      !checkOf(call, readShell)
    ) {
      const reason = wordsOf(tailOf(call.output ?? '', 160), 160);
      found.push({ turn, text: `\`${wordsOf(commandOf(call), 140)}\` failed: ${reason}` });
    }
  }
  for (const { number, reply } of turns.slice(-RECENT_CALLS)) {
    const sentences = DEAD_END.test(reply) ? reply.split(/(?<=[.!?:])\s+|\n+/) : [];
    const admitted = sentences.findLast((sentence) => DEAD_END.test(sentence));
    if (admitted) found.push({ turn: number, text: `you said: "${wordsOf(admitted, 240)}"` });
  }
  return found
    .sort((a, b) => b.turn - a.turn)
    .slice(0, MOST_LISTED)
    .map(({ turn, text }) => inert(`- turn ${turn}, ${text}`));
}

export const failuresSection: Provider = ({ conversation }) => {
  const turns = conversation?.turns ?? [];
  const [checks, failed] = [lastChecks(turns), deadEnds(turns)];
  if (checks.length + failed.length === 0) return null;
  const share = failed.length > 0 ? 0.5 : 0.7;
  return (room) => fitted([...checks.map((check) => checkText(check, Math.floor(room * share))), ...failed], room);
};
