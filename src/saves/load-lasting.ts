// What a load does with the buckets that do not rewind.
import type { LoadReport } from '../model/bucket.js';
import type { LastingBucket, LastingLoadContext } from '../model/lasting.js';
import type { Envelope } from '../model/save.js';
import type { StoreDraft } from '../store/store-draft.js';
import type { Incoming } from './arrival.js';
import { isWhole } from './last-good.js';
import type { Kinship } from './plan-load.js';
import { bucketContext, manifestIn, type Site } from './site.js';

function otherManifests(bucket: LastingBucket, copies: readonly Envelope[], draft: StoreDraft): unknown[] {
  const parts = new Map<string, Envelope>();
  for (const copy of copies) {
    const record = copy.buckets[bucket.name];
    if (record) parts.set(record.object, { ...copy, buckets: { [bucket.name]: record } });
  }
  const sound = new Set<string>();
  return [...parts.values()]
    .filter((part) => isWhole(part, draft, sound))
    .map((part) => manifestIn(part, bucket, draft.objects));
}

/** Null where the save brings nothing for this bucket. */
async function arrivingFor(
  bucket: LastingBucket,
  { carried, beside = [] }: Incoming,
  draft: StoreDraft,
): Promise<unknown> {
  if (!carried) return null;
  const own = manifestIn(carried, bucket, draft.objects);
  const wasChosen = bucket.layers.some((layer) => carried.metadata.travel?.layers.includes(layer));
  if (!bucket.catchUp || !wasChosen) return own;
  const others = otherManifests(bucket, beside, draft);
  return others.length > 0 ? bucket.catchUp(own, others, carried) : own;
}

/** Merges the lasting buckets, whichever half of the save is loaded. */
export function loadLasting(
  site: Site,
  draft: StoreDraft,
  incoming: Incoming,
  { lineageOf, ours }: Kinship,
  workers: Pick<LastingLoadContext, 'sessions' | 'heir'>,
): Promise<Partial<LoadReport>[]> {
  const { envelope } = incoming;
  const lineage = (): Set<string> => lineageOf(envelope.metadata.id);
  let related: Set<string> | undefined;
  const presentLineage = (): Set<string> => {
    related ??= [...lineage()].some((id) => ours().has(id)) ? ours() : new Set();
    return related;
  };
  const context = { ...bucketContext(site, draft), save: envelope, lineage, presentLineage, ...workers };
  return Promise.all(
    site.lasting.map(async (bucket) => {
      if (!bucket.load) return {};
      const arriving = await arrivingFor(bucket, incoming, draft);
      return bucket.load(incoming.withNews?.(bucket.name, arriving, draft.objects) ?? arriving, context);
    }),
  );
}

export async function mergeLasting(
  site: Site,
  draft: StoreDraft,
  incoming: Incoming,
  dryRun: boolean,
): Promise<Partial<LoadReport>[]> {
  const reports: Partial<LoadReport>[] = [];
  for (const bucket of site.lasting) {
    const arriving = bucket.merge && (await arrivingFor(bucket, incoming, draft));
    if (bucket.merge && arriving) reports.push(await bucket.merge(arriving, { dryRun }));
  }
  return reports;
}
