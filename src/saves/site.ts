import type { Bucket, BucketContext } from '../model/bucket.js';
import { tooNew } from '../model/errors.js';
import type { LastingBucket } from '../model/lasting.js';
import type { Plan } from '../model/plan.js';
import type { Envelope, OnProgress } from '../model/save.js';
import type { Objects } from '../model/storage.js';
import type { Database } from '../store/database.js';
import { readManifest } from '../store/manifests.js';
import type { StoreDraft } from '../store/store-draft.js';

/** One worktree of a project, with its store. */
export interface Site {
  root: string;
  worktree: string;
  currentFolder: string;
  buckets: readonly Bucket[];
  lasting: readonly LastingBucket[];
  plan: Plan;
  onProgress: OnProgress;
  /** For what the user should know but did not ask, such as that a killed load was finished. */
  onNotice(text: string): void;
  /** The store, or an empty stand-in while there is none. */
  store(): Database;
  /** What the store would be with nothing in it. */
  emptyStore(): Database;
  /** The store, made now if there is none. */
  writableStore(): Promise<Database>;
  cacheFolder(): string | null;
  /** Makes the next save read everything afresh. */
  dropCaches(): void;
}

export function bucketContext(site: Site, draft: StoreDraft): BucketContext {
  return {
    root: site.root,
    worktree: site.worktree,
    cacheFolder: site.cacheFolder(),
    draft,
    plan: site.plan,
    onProgress: site.onProgress,
  };
}

/** The save's manifest for this bucket, or null if it has none. */
export function manifestIn(envelope: Envelope, bucket: Pick<Bucket, 'name' | 'version'>, objects: Objects): unknown {
  const record = envelope.buckets[bucket.name];
  if (!record) return null;
  if (record.version > bucket.version)
    throw tooNew(`The ${bucket.name} part of this save`, record.version, bucket.version);
  return readManifest(objects, record.object);
}

export function unknownBuckets(envelope: Envelope, site: Site): Envelope['buckets'] {
  const buckets = [...site.buckets, ...site.lasting];
  return Object.fromEntries(
    Object.entries(envelope.buckets).filter(([name]) => !buckets.some((bucket) => bucket.name === name)),
  );
}
