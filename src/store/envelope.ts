import { QuicksaveError, tooNew } from '../model/errors.js';
import { ENVELOPE_MAGIC, ENVELOPE_VERSION, type Envelope } from '../model/save.js';
import type { ObjectId, Objects } from '../model/storage.js';
import { sha256 } from './blocks.js';
import { objectsOfManifest } from './manifests.js';

/** Covers the manifests' ids, and through them every byte of the save. */
function checksumOf(envelope: object): string {
  return `sha256:${sha256([JSON.stringify({ ...envelope, checksum: '' })])}`;
}

export function seal(contents: Pick<Envelope, 'timestamp' | 'metadata' | 'buckets'> & Partial<Envelope>): Envelope {
  const { timestamp, metadata, buckets, ...rest } = contents;
  const envelope: Envelope = {
    magic: ENVELOPE_MAGIC,
    schemaVersion: ENVELOPE_VERSION,
    timestamp,
    checksum: '',
    metadata,
    buckets,
    ...rest,
  };
  return { ...envelope, checksum: checksumOf(envelope) };
}

/** Checks the magic, then the version, then the checksum: a newer format may sum itself differently. */
export function unseal(text: string, name: string, hint: string): Envelope {
  let envelope: Partial<Envelope> | null;
  let checksum: string;
  try {
    envelope = JSON.parse(text) as Partial<Envelope> | null;
    checksum = checksumOf(envelope ?? {});
  } catch {
    throw new QuicksaveError('damaged', `${name} is damaged: its envelope is not valid JSON.`, hint);
  }
  if (envelope?.magic !== ENVELOPE_MAGIC)
    throw new QuicksaveError('not-a-save', `${name} is not a Quicksave save: its envelope is another program's.`, hint);
  const { schemaVersion } = envelope;
  if (typeof schemaVersion === 'number' && schemaVersion > ENVELOPE_VERSION)
    throw tooNew(name, schemaVersion, ENVELOPE_VERSION);
  if (envelope.checksum !== checksum)
    throw new QuicksaveError('damaged', `${name} is damaged: its envelope does not match its checksum.`, hint);
  return envelope as Envelope;
}

/** Every object that the save is made of, each manifest before what it refers to. */
export function objectsOfSave(objects: Objects, { buckets }: Envelope): Set<ObjectId> {
  return new Set(Object.values(buckets).flatMap(({ object }) => objectsOfManifest(objects, object)));
}
