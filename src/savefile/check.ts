// What a save from elsewhere must pass, whether it came in a file or from a remote.
import { signerOf } from '../keys/trust.js';
import type { Bucket } from '../model/bucket.js';
import { QuicksaveError, tooNew } from '../model/errors.js';
import type { Envelope } from '../model/save.js';
import type { ObjectId, Objects } from '../model/storage.js';
import { unseal } from '../store/envelope.js';
import { objectsOfManifest, readManifest } from '../store/manifests.js';
import { requireShape } from '../store/shapes.js';
import { envelopeShape } from './envelope-shape.js';
import { requireFewValues, requireModestManifest, requireWithin } from './layout.js';

export type BucketChecks = readonly Pick<Bucket, 'name' | 'version' | 'check'>[];

export function readEnvelope(bytes: Buffer, subject: string, hint: string): Envelope {
  requireFewValues([bytes], subject);
  const envelope = requireShape(envelopeShape, unseal(new TextDecoder().decode(bytes), subject, hint), 'envelope');
  signerOf(envelope, subject);
  return envelope;
}

export function listedIn(
  objects: Objects,
  manifest: ObjectId,
  { subject, hint }: { subject: string; hint: string },
): ObjectId[] {
  try {
    return objectsOfManifest(objects, manifest);
  } catch (error) {
    if (!(error instanceof SyntaxError || error instanceof RangeError)) throw error;
    throw new QuicksaveError('damaged', `${subject} is damaged: one of its lists is not valid JSON.`, hint);
  }
}

/** `require` throws unless the objects are there, and may fetch them. */
export async function requireObjects(
  envelope: Envelope,
  objects: Objects,
  { subject, hint }: { subject: string; hint: string },
  require: (ids: ObjectId[]) => unknown,
): Promise<void> {
  const manifests = Object.values(envelope.buckets).map(({ object }) => object);
  await require(manifests);
  for (const object of manifests) requireModestManifest(objects, object, subject);
  const ids = [...new Set(manifests.flatMap((object) => listedIn(objects, object, { subject, hint })))];
  requireWithin('objectCount', ids.length, subject);
  await require(ids);
}

export async function checkBuckets(
  envelope: Envelope,
  objects: Objects,
  buckets: BucketChecks,
  subject: string,
): Promise<void> {
  for (const bucket of buckets) {
    const record = envelope.buckets[bucket.name];
    if (record && record.version > bucket.version) throw tooNew(subject, record.version, bucket.version);
    if (record) await bucket.check(readManifest(objects, record.object), objects);
  }
}
