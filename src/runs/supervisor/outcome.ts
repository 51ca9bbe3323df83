// A doer states how its item came out. The end of a turn says nothing of that.
import type { Feature } from '../folder/features.js';

export type Outcome = { isDone: true } | { isDone: false; blocker: string };

export const HOW_TO_END =
  'End your reply with one line: "DONE: " and what you did, if the item is wholly finished, or else "BLOCKED: " and the reason. Without such a line it is not done.';

/** A heading, emphasis, an emoji or a label may stand around the word. A bullet makes it part of some list. */
function statedAs(word: string): RegExp {
  const before = '^(?!\\s*[-*+] )[\\s#*_`>✅✔☑⛔🚫\\ufe0f]*(?:(?:status|outcome)\\W*)?';
  return new RegExp(`${before}${word}[*_\`]*(?:\\s*[:–—]|\\s+-\\s|[^\\p{L}\\d?]*$)[*_\\s]*(.*)`, 'iu');
}

const [DONE, BLOCKED] = [statedAs('done'), statedAs('blocked')];
const SHOUTED = /\bBLOCKED[*_]*:[*_ ]*(.*)/;
const NO_BLOCKER = /^(none\b|(nothing|n\/a|0)\W*$)/i;
const NOT_DONE = /^(no|false|not yet|partly|partially|0)\W*$/i;
const LIST_ITEM = /^\s*([-*+]|\d+[.)])\s/;

/** A `DONE:` in capitals may head a list of what was done. */
function endsInDone(lines: readonly string[]): boolean {
  const last = lines.findLast((line) => !LIST_ITEM.test(line)) ?? '';
  const rest = DONE.exec(last)?.[1];
  return rest !== undefined && !NOT_DONE.test(rest) && (last === lines.at(-1) || last.includes('DONE'));
}

/** Null where it has not said. `status` is that of its item in the list, which it may have set. */
export function outcomeIn(reply: string, status?: Feature['status']): Outcome | null {
  const lines = reply.split('\n').filter((line) => /\p{L}/u.test(line));
  const isDone = endsInDone(lines);
  // Beside a DONE, the word in small letters is only code or a summary.
  for (const [at, line] of lines.entries()) {
    const reason =
      isDone && !line.includes('BLOCKED') ? undefined : (BLOCKED.exec(line) ?? SHOUTED.exec(line))?.[1]?.trim();
    const blocker = reason === '' ? (lines[at + 1]?.trim() ?? 'The agent gave no reason.') : reason;
    if (blocker !== undefined && !NO_BLOCKER.test(blocker)) return { isDone: false, blocker };
  }
  if (status === 'blocked') return { isDone: false, blocker: 'The agent marked it as blocked.' };
  return status === 'done' || isDone ? { isDone: true } : null;
}
