// A file that is renamed and edited between two saves is known as git would know it, by the lines that it still has.
import type { ObjectId, Objects } from '../../model/storage.js';

/** Only a file's start is compared, so that no save waits for this. */
const MOST_COMPARED = 16 * 1024;

function linesOf(id: ObjectId, objects: Objects): Set<string> {
  const [start] = objects.read(id);
  return new Set(start?.toString('latin1', 0, MOST_COMPARED).match(/\S.*/g));
}

/** For each of `originals` that the store still has, the `candidates` with more than half of its text. */
export function editedCopies(
  originals: ObjectId[],
  candidates: ObjectId[],
  objects: Objects,
): Map<ObjectId, ObjectId[]> {
  const copies = new Map<ObjectId, ObjectId[]>();
  if (originals.length === 0 || candidates.length === 0) return copies;
  const owners = new Map<string, { id: ObjectId; size: number }[]>();
  for (const id of new Set(originals.filter((one) => objects.has(one)))) {
    const lines = [...linesOf(id, objects)];
    const original = { id, size: lines.join('').length };
    for (const line of lines) if (!owners.get(line)?.push(original)) owners.set(line, [original]);
  }
  for (const candidate of candidates) {
    const shared = new Map<{ id: ObjectId; size: number }, number>();
    for (const line of linesOf(candidate, objects))
      for (const original of owners.get(line) ?? []) shared.set(original, (shared.get(original) ?? 0) + line.length);
    for (const [{ id, size }, length] of shared)
      if (length > size / 2 && !copies.get(id)?.push(candidate)) copies.set(id, [candidate]);
  }
  return copies;
}
