// After a rewind to the first prompt, Claude Code may chain the next one to the old end. Whoever follows the chain,
// as its own resume does, then gets the rewound turns back.
import { splitLines } from '../../store/lines.js';
import { mischainedIn } from './reader.js';
import { edited } from './records.js';

const FIRST_PROMPT = /"promptIndex": ?1\b/;

/** Gives the transcript with such prompts chained to the start, or null if it has none. */
export function rechained(transcript: () => Iterable<Buffer>): (() => Iterable<Buffer>) | null {
  // Few transcripts have two first prompts, and looking for them is much quicker than reading.
  let firsts = 0;
  for (const { bytes } of splitLines(transcript())) if (FIRST_PROMPT.test(bytes.toString('latin1'))) firsts++;
  const parents = firsts > 1 ? mischainedIn(transcript()) : null;
  if (!parents?.size) return null;
  return () =>
    edited(transcript(), FIRST_PROMPT, (record) =>
      parents.has(record.uuid) ? { ...record, parentUuid: parents.get(record.uuid) } : record,
    );
}
