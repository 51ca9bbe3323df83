import { signerOf } from '../keys/trust.js';
import type { Bucket, FileDiff, SaveDetails } from '../model/bucket.js';
import type { Envelope, Save, Signer } from '../model/save.js';
import type { Objects } from '../model/storage.js';
import type { StoreDraft } from '../store/store-draft.js';
import { bucketContext, manifestIn, type Site } from './site.js';

export interface ShowResult extends Save, SaveDetails {
  /** What was held back, for a copy that has travelled. */
  travel: NonNullable<Envelope['metadata']['travel']> | null;
  /** Who sent a copy that has travelled. Null if it is unsigned. */
  signer: Signer | null;
}

export interface DiffResult {
  from: string;
  /** Null for the present. */
  to: string | null;
  files: FileDiff[];
  sessions: { from: Save['session']; to: Save['session'] };
}

export function showSave(save: Save, envelope: Envelope, buckets: readonly Bucket[], objects: Objects): ShowResult {
  const parts = buckets
    .filter(({ name }) => name in envelope.buckets)
    .map((bucket) => bucket.describe(manifestIn(envelope, bucket, objects)));
  return {
    ...save,
    files: parts.flatMap(({ files }) => files ?? []),
    missing: parts.flatMap(({ missing }) => missing ?? []),
    sessionFiles: parts.flatMap(({ sessionFiles }) => sessionFiles ?? []),
    warnings: parts.flatMap(({ warnings }) => warnings ?? []),
    travel: envelope.metadata.travel ?? null,
    signer: signerOf(envelope, 'The save'),
  };
}

export async function diffSaves(
  site: Site,
  draft: StoreDraft,
  from: Envelope,
  to: Envelope,
  { patches = true } = {},
): Promise<DiffResult> {
  const files: FileDiff[][] = [];
  for (const bucket of site.buckets) {
    const [older, newer] = [from, to].map((envelope) => manifestIn(envelope, bucket, draft.objects));
    if (older !== null && newer !== null && bucket.diff)
      files.push(await bucket.diff(older, newer, { ...bucketContext(site, draft), patches }));
  }
  const sessions = { from: from.metadata.summary.session ?? null, to: to.metadata.summary.session ?? null };
  return { from: from.metadata.id, to: to.metadata.id, files: files.flat(), sessions };
}
