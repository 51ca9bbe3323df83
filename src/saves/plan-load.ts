import type { Ancestor, Bucket, LoadChoices, LoadContext, LoadPlan } from '../model/bucket.js';
import { QuicksaveError, REPAIR_HINT } from '../model/errors.js';
import type { Envelope } from '../model/save.js';
import { shortId } from '../model/text.js';
import { objectsOfManifest } from '../store/manifests.js';
import type { StoreDraft } from '../store/store-draft.js';
import { type Present, soundManifest } from './capture.js';
import { bucketContext, manifestIn, type Site } from './site.js';
import { type StoredSave, Timeline } from './timeline.js';

export type Plans = Map<Bucket, LoadPlan<unknown, unknown>>;

export function requireReadable(envelope: Envelope, buckets: Bucket[], site: Site, draft: StoreDraft): void {
  const sound = new Set<string>();
  for (const { name } of buckets) {
    const manifest = envelope.buckets[name]?.object ?? '';
    const ids = draft.objects.isSound(manifest, sound) ? objectsOfManifest(draft.objects, manifest) : [manifest];
    for (const [index, id] of ids.entries()) {
      site.onProgress({ task: 'Checking the save', done: index + 1, total: ids.length });
      if (draft.objects.isSound(id, sound)) continue;
      site.dropCaches();
      const message = `Save ${shortId(envelope.metadata.id)} is damaged: part of its ${name} is missing from the store or unreadable.`;
      throw new QuicksaveError('damaged', message, REPAIR_HINT);
    }
  }
}

/** How a save and the present are related. */
export interface Kinship {
  lineageOf(id: string): Set<string>;
  ours(): Set<string>;
  parentsOf(id: string): readonly string[];
  sharesHistory: boolean;
}

export function kinshipOf(site: Site, { envelope, imported }: StoredSave, present: Present): Kinship {
  const { id, parents } = envelope.metadata;
  const timeline = new Timeline(site.store(), site.worktree);
  const arriving = { ...envelope.ancestry, [id]: parents };
  // Each walk reads the whole history, so it is made once, and only if the load asks for it.
  const lineages = new Map<string, Set<string>>();
  const lineageOf = (start: string): Set<string> => {
    const lineage = lineages.get(start) ?? timeline.lineage([start], arriving);
    lineages.set(start, lineage);
    return lineage;
  };
  const ours = (): Set<string> => (present.parents[0] === undefined ? new Set() : lineageOf(present.parents[0]));
  const sharesHistory = !imported || [...lineageOf(id)].some((saveId) => ours().has(saveId) || timeline.isOwn(saveId));
  const known = new Map<string, readonly string[]>();
  const parentsOf = (saveId: string): readonly string[] => {
    if (!known.has(saveId)) known.set(saveId, timeline.parentsOf(saveId) ?? arriving[saveId] ?? []);
    return known.get(saveId) ?? [];
  };
  return { lineageOf, ours, parentsOf, sharesHistory };
}

export async function planBuckets(
  site: Site,
  draft: StoreDraft,
  { envelope, imported }: StoredSave,
  buckets: Bucket[],
  present: Present,
  { lineageOf, ours, parentsOf, sharesHistory }: Kinship,
  request: LoadChoices & Pick<LoadContext<unknown>, 'overlook' | 'scratchFolder' | 'dryRun' | 'defer'>,
): Promise<Plans> {
  const { id, kind } = envelope.metadata;
  const timeline = new Timeline(site.store(), site.worktree);
  const last = timeline.lastLoad();
  const plans: Plans = new Map();
  for (const bucket of buckets) {
    function* manifestsOf(ids: Iterable<string>): Generator<Ancestor<unknown>> {
      for (const saveId of ids) {
        const stored = timeline.readIfSound(saveId);
        const manifest = soundManifest(stored?.envelope, bucket, draft.objects);
        if (stored && manifest !== null) yield { id: saveId, isCopy: stored.imported, manifest };
      }
    }
    const context: LoadContext<unknown> = {
      ...bucketContext(site, draft),
      ...request,
      saveId: id,
      savedAt: envelope.timestamp,
      foreign: imported,
      isSafety: kind === 'safety' && !imported,
      undoes: last?.safety === id ? last.saveId : null,
      sharesHistory,
      present: present.captures.get(bucket)?.manifest ?? null,
      lineageOf,
      ours,
      parentsOf,
      saveNamed: (saveId) => [...manifestsOf([saveId])][0] ?? null,
      *copiesHere() {
        const copies = timeline.copiesAmong(new Set([...ours(), ...lineageOf(id)]));
        for (const { manifest } of manifestsOf(copies.map((copy) => copy.id))) yield manifest;
      },
      ancestors: () => manifestsOf([...lineageOf(id)].slice(1)),
      commonAncestor() {
        const shared = [...lineageOf(id)].filter((saveId) => ours().has(saveId));
        // Through a merge, an older save can be fewer steps away than a newer one.
        const older = timeline.lineage(shared.flatMap((saveId) => timeline.parentsOf(saveId) ?? []));
        const [nearest = null] = manifestsOf(timeline.lineage(shared.filter((saveId) => !older.has(saveId))));
        return nearest;
      },
      changes: [...plans.values()].flatMap(({ report }) => report.changes ?? []),
      currentFolder: site.currentFolder,
    };
    plans.set(bucket, await bucket.planLoad(manifestIn(envelope, bucket, draft.objects) ?? bucket.empty, context));
  }
  return plans;
}
