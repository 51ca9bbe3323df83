// A file that is written anew under another name is known as git would know it, by the lines that it still has.
import type { ObjectId, Objects } from '../../model/storage.js';

const MOST_COMPARED = 8 * 1024 * 1024;
/** A longer one, as in minified JSON, is compared in parts. */
const LONGEST_LINE = 200;
/** A line that more files have is a template's, and tells nothing of any one of them. */
const MOST_OWNERS = 8;

function linesOf(id: ObjectId, objects: Objects): string[] {
  let text = '';
  for (const block of objects.read(id)) {
    text += block.toString('latin1');
    if (text.length >= MOST_COMPARED) break;
  }
  return [...new Set(text.match(/\S.*/g)?.flatMap((line) => (line.length > LONGEST_LINE ? line.split(',') : line)))];
}

/** For each of `originals` that the store still has, the `candidates` that are alike in most of the text of both. */
export function editedCopies(
  originals: ObjectId[],
  candidates: ObjectId[],
  objects: Objects,
): Map<ObjectId, ObjectId[]> {
  const copies = new Map<ObjectId, ObjectId[]>();
  if (originals.length === 0 || candidates.length === 0) return copies;
  const owners = new Map<string, ObjectId[]>();
  for (const id of new Set(originals.filter((one) => objects.has(one))))
    for (const line of linesOf(id, objects)) if (!owners.get(line)?.push(id)) owners.set(line, [id]);
  const isTelling = (line: string): boolean => (owners.get(line)?.length ?? 0) <= MOST_OWNERS;
  const lengthsByOwner = (lines: string[]): Map<ObjectId, number> => {
    const lengths = new Map<ObjectId, number>();
    for (const line of lines)
      for (const id of owners.get(line) ?? []) lengths.set(id, (lengths.get(id) ?? 0) + line.length);
    return lengths;
  };
  const sizes = lengthsByOwner([...owners.keys()].filter(isTelling));
  for (const candidate of candidates) {
    const lines = linesOf(candidate, objects).filter(isTelling);
    const size = lines.reduce((sum, { length }) => sum + length, 0);
    for (const [id, shared] of lengthsByOwner(lines))
      if (shared > Math.max(size, sizes.get(id) ?? 0) / 2 && !copies.get(id)?.push(candidate))
        copies.set(id, [candidate]);
  }
  return copies;
}
