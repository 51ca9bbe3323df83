import type { ObjectId, Objects } from '../model/storage.js';
import type { DraftObjects } from './draft-objects.js';

// About one reference in 256 starts like this. Cutting there keeps most chunks of a long manifest
// the same from save to save, wherever its entries change.
const CUT_MARK = '"object":"00';

export function putManifest(objects: DraftObjects, manifest: unknown): ObjectId {
  const bytes = Buffer.from(JSON.stringify(manifest));
  const builder = objects.create({ mend: true });
  let start = 0;
  for (let cut = bytes.indexOf(CUT_MARK); cut !== -1; cut = bytes.indexOf(CUT_MARK, cut + 4096)) {
    builder.write(bytes.subarray(start, cut));
    builder.cut();
    start = cut;
  }
  builder.write(bytes.subarray(start));
  return builder.finish().object;
}

export function readManifest(objects: Objects, id: ObjectId): unknown {
  return JSON.parse(objects.readAll(id).toString());
}

/** The manifest and all that it refers to. This needs no knowledge of the bucket, so unknown ones are kept whole. */
export function objectsOfManifest(objects: Objects, id: ObjectId): ObjectId[] {
  const text = JSON.stringify(readManifest(objects, id));
  return [id, ...Array.from(text.matchAll(/[{,]"object":"([0-9a-f]{64})"/g), (match) => match[1] ?? '')];
}
