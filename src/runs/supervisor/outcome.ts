// A doer states how its item came out. The end of a turn says nothing of that.
import type { Feature } from '../folder/features.js';

export type Outcome = { isDone: true } | { isDone: false; blocker: string };

export const HOW_TO_END =
  'End your reply with one line: "DONE: " and what you did, if the item is wholly finished, or else "BLOCKED: " and the reason. Without such a line it is not done.';

/** A heading, a bullet, emphasis, an emoji or a label may stand around the word. */
const statedAs = (word: string, flags: string): RegExp =>
  new RegExp(
    `^[^\\p{L}]*(?:(?:[Ss]tatus|[Oo]utcome|STATUS|OUTCOME)\\W*)?${word}[*_\`]*(?:\\s*[:–—]|\\s+-\\s|[^\\p{L}]*$)[*_\\s]*(.*)`,
    flags,
  );

const [DONE, BLOCKED] = [statedAs('done', 'iu'), statedAs('blocked', 'iu')];
const SHOUTED = /\bBLOCKED[*_]*:[*_ ]*(.*)/;
const NO_BLOCKER = /^(none|nothing|n\/a|0)\W*$/i;

/** Null where it has not said. `status` is that of its item in the list, which it may have set. */
export function outcomeIn(reply: string, status?: Feature['status']): Outcome | null {
  const lines = reply.split('\n').filter((line) => /\p{L}/u.test(line));
  for (const [at, line] of lines.entries()) {
    const reason = (BLOCKED.exec(line) ?? SHOUTED.exec(line))?.[1]?.trim();
    const blocker = reason === '' ? (lines[at + 1]?.trim() ?? 'The agent gave no reason.') : reason;
    if (blocker !== undefined && !NO_BLOCKER.test(blocker)) return { isDone: false, blocker };
  }
  if (status === 'blocked') return { isDone: false, blocker: 'The agent marked it as blocked.' };
  return status === 'done' || DONE.test(lines.at(-1) ?? '') ? { isDone: true } : null;
}
