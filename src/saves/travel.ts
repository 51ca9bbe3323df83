import type { Bucket, TravelContext, Travelling } from '../model/bucket.js';
import { LAYERS } from '../model/layers.js';
import { type BucketRecord, type Envelope, type LeftOut, type SaveSummary, withoutIgnored } from '../model/save.js';
import { requireNoSecretInName, type SecretFilter, withoutSecrets } from '../model/secrets.js';
import { sha256 } from '../store/blocks.js';
import { seal } from '../store/envelope.js';
import type { StoreDraft } from '../store/store-draft.js';
import { soundManifest } from './capture.js';
import { bucketContext, manifestIn, type Site, unknownBuckets } from './site.js';
import { Timeline } from './timeline.js';

export interface TravellingCopy {
  envelope: Envelope;
  withheld: LeftOut[];
  ignored: LeftOut[];
  commits: number;
  memories: number;
  warnings: string[];
}

export type TravelChoices = Pick<
  TravelContext,
  'layers' | 'full' | 'include' | 'includeCommits' | 'isPreview' | 'userMemory' | 'askOrigin' | 'cacheFolder'
> & {
  secrets: TravelContext['secrets'] & { redactions: number };
};

/** Shows a filter all that would travel of one bucket, so that it can learn from it. */
export async function showBucket(
  site: Site,
  draft: StoreDraft,
  save: Envelope,
  bucket: Bucket,
  secrets: SecretFilter,
): Promise<void> {
  const context = { ...bucketContext(site, draft), secrets, userMemory: false };
  const choices = { layers: new Set(LAYERS), full: false, include: [], includeCommits: false, isPreview: true };
  await bucket.travel(manifestIn(save, bucket, draft.objects), {
    ...context,
    ...choices,
    saveId: save.metadata.id,
    savedAt: save.timestamp,
    copiesBefore: () => [],
  });
}

/** The same for the lasting buckets. */
export async function showLasting(site: Site, draft: StoreDraft, save: Envelope, secrets: SecretFilter): Promise<void> {
  const context = { ...bucketContext(site, draft), secrets, userMemory: false };
  for (const bucket of site.lasting)
    await bucket.travel({ ...context, save, lineage: () => new Set([save.metadata.id]), isPresent: true });
}

/** Builds, in the draft, the copy of a save that may leave this machine. */
export async function copyForTravel(
  site: Site,
  draft: StoreDraft,
  original: Envelope,
  slot: string | null,
  choices: TravelChoices,
): Promise<TravellingCopy> {
  const { layers, secrets } = choices;
  requireNoSecretInName('slot', slot, secrets);
  if (layers.has('workspace')) requireNoSecretInName('branch', original.metadata.summary.workspace?.branch, secrets);
  const isWhole = LAYERS.every((layer) => layers.has(layer));
  const { metadata } = original;
  const timeline = new Timeline(site.store(), site.worktree);
  const lineage = timeline.lineage([metadata.id], { [metadata.id]: metadata.parents });
  const parts: Travelling<unknown>[] = [];
  const buckets: Record<string, BucketRecord> = {};
  const left: LeftOut[] = [];
  const carry = ({ name, version }: { name: string; version: number }, manifest: unknown): void => {
    const { object } = draft.objects.put([Buffer.from(JSON.stringify(manifest))], { transient: true });
    buckets[name] = { ...original.buckets[name], version, object, portable: true };
  };
  for (const bucket of site.buckets.filter(({ name }) => name in original.buckets)) {
    if (!bucket.layers.some((layer) => layers.has(layer))) {
      left.push({ path: `(${bucket.part})`, reason: `none of its layers (${bucket.layers.join(', ')}) was chosen` });
      continue;
    }
    const part = await bucket.travel(manifestIn(original, bucket, draft.objects), {
      ...bucketContext(site, draft),
      ...choices,
      saveId: original.metadata.id,
      savedAt: original.timestamp,
      copiesBefore: () =>
        timeline
          .copiesAmong(lineage)
          .filter(({ id }) => id !== metadata.id)
          .map((copy) => ({
            ...copy,
            manifest: () => soundManifest(timeline.readIfSound(copy.id)?.envelope, bucket, draft.objects),
          })),
    });
    carry(bucket, part.manifest);
    parts.push(part);
  }
  let memories = 0;
  for (const bucket of site.lasting.filter((one) => one.layers.some((layer) => layers.has(layer)))) {
    const carried = await bucket.travel({
      ...bucketContext(site, draft),
      save: original,
      lineage: () => lineage,
      secrets,
      userMemory: choices.userMemory,
      isPresent: timeline.head() === metadata.id || !timeline.has(metadata.id),
    });
    if (carried) carry(bucket, carried.manifest);
    left.push(...(carried?.withheld ?? []));
    memories += carried?.memories ?? 0;
  }
  for (const [name, record] of Object.entries(unknownBuckets(original, site))) {
    if (record.portable && isWhole) buckets[name] = record;
    else
      left.push({
        path: `(${name})`,
        reason: 'this Quicksave does not know that part of the save, so cannot check it',
      });
  }

  // Some layers alone are a different save. Without the files it is not even a step in the same line of work.
  const identity = isWhole
    ? { slot }
    : {
        id: sha256([metadata.id, ...[...layers].sort()]).slice(0, metadata.id.length),
        parents: layers.has('workspace') ? [metadata.id] : [],
        slot: null,
      };
  const parentsOf = (id: string): string[] => (id === metadata.id ? metadata.parents : (timeline.parentsOf(id) ?? []));
  const ancestors = timeline.lineage(identity.parents ?? metadata.parents, { [metadata.id]: metadata.parents });
  const added = new Set(parts.flatMap((part) => part.added ?? []));
  const withheld = [...parts.flatMap((part) => part.withheld), ...left];
  const message = metadata.message === null ? null : withoutSecrets(metadata.message, secrets);
  const envelope = seal({
    ...original,
    metadata: {
      ...metadata,
      ...identity,
      message,
      skipped: layers.has('workspace') ? withoutIgnored(metadata.skipped).filter(({ path }) => !added.has(path)) : [],
      summary: Object.assign(
        isWhole ? { check: metadata.summary.check } : {},
        ...parts.map(({ summary }) => summary),
      ) as Partial<SaveSummary>,
      travel: { layers: [...layers], withheld: withheld.length, redactions: secrets.redactions },
    },
    buckets,
    signature: undefined,
    ancestry: Object.fromEntries(Array.from(ancestors, (id) => [id, parentsOf(id)])),
  });
  return {
    envelope,
    withheld: [...withheld, ...envelope.metadata.skipped],
    ignored: parts.flatMap((part) => part.ignored),
    commits: parts.reduce((sum, part) => sum + part.commits, 0),
    memories,
    warnings: parts.flatMap((part) => part.warnings),
  };
}
