// Puts damaged content back from wherever the same bytes still are. Each piece must match its hash, so a mended save is exact.
import type { Envelope } from '../../model/save.js';
import type { ObjectId } from '../../model/storage.js';
import { sha256 } from '../../store/blocks.js';
import type { DraftObjects } from '../../store/draft-objects.js';
import type { StoreDraft } from '../../store/store-draft.js';
import { partsOfBucket } from '../../sync/state.js';

/** Another copy of a save, or of the work: the present, or what was pushed. */
export interface Source {
  objects: DraftObjects;
  envelope: Pick<Envelope, 'buckets'>;
}

function rangeOf(objects: DraftObjects, id: ObjectId, start: number, end: number): Buffer {
  const overlapping = objects.piecesOf(id).filter((piece) => piece.end > start && piece.start < end);
  const offset = overlapping[0]?.start ?? 0;
  return Buffer.concat(overlapping.map(({ hash }) => objects.readAll(hash))).subarray(start - offset, end - offset);
}

export function mendFrom(source: Source, draft: StoreDraft, damaged: readonly Envelope[]): void {
  const [sound, soundThere, tried] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const isThere = (id: ObjectId): boolean => source.objects.isSound(id, soundThere);
  const likes = new Map(
    Object.entries(source.envelope.buckets).flatMap(([name, { object }]) =>
      isThere(object) ? [...partsOfBucket(source.objects, name, object)] : [],
    ),
  );

  // A transcript is cut wherever a save found its end, so another copy has the same bytes in other pieces.
  const mendPieces = (id: ObjectId, like: ObjectId): void => {
    for (const { hash, start, end } of draft.objects.piecesOf(id)) {
      if (tried.has(hash + like) || draft.objects.isSound(hash, sound)) continue;
      tried.add(hash + like);
      const bytes = rangeOf(source.objects, like, start, end);
      if (sha256([bytes]) === hash) draft.keep(draft.objects.put([bytes], { mend: true }).object);
    }
  };
  const mend = (id: ObjectId, like?: ObjectId): boolean => {
    if (draft.objects.isSound(id, sound)) return true;
    if (isThere(id)) {
      draft.objects.copy(source.objects, id, { mend: true });
      draft.keep(id);
    } else if (like && isThere(like)) mendPieces(id, like);
    return draft.objects.isSound(id, sound);
  };

  for (const [name, { object }] of damaged.flatMap(({ buckets }) => Object.entries(buckets))) {
    if (mend(object)) for (const [label, id] of partsOfBucket(draft.objects, name, object)) mend(id, likes.get(label));
  }
}
