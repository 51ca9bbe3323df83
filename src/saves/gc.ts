import type { Envelope } from '../model/save.js';
import type { ObjectId } from '../model/storage.js';
import { formatBytes, shortId } from '../model/text.js';
import { rebuildIfOwed } from '../store/erase.js';
import { objectsOfManifest } from '../store/manifests.js';
import type { StoreDraft } from '../store/store-draft.js';
import { emptyBytes, Marks, shrink, usedBytes } from '../store/sweep.js';
import { References } from './references.js';
import { type Candidate, PRECIOUS_LEAD_MS, type Standing, standings } from './retention.js';
import { bucketContext, manifestIn, type Site } from './site.js';
import { Timeline } from './timeline.js';

interface Terms {
  /** The disk cap. */
  maxBytes: number;
  /** The worktrees that still exist. */
  worktrees: ReadonlySet<string>;
  dryRun: boolean;
  /** Allows the slow way of giving space back that the oldest stores need. */
  mayRebuild: boolean;
  /** The last look at the saves that go, which gives those that must wait. `isKept` tells what other saves still hold. */
  beforeExpiry(saves: readonly Envelope[], isKept: (object: ObjectId) => boolean): Promise<string[]>;
}

export interface GcResult {
  /** The ids of the saves that expired. */
  removed: string[];
  kept: number;
  freedBytes: number;
  /** What the store takes now or, in a dry run, would take. */
  bytes: number;
  warnings: string[];
  dryRun: boolean;
}

/** Where the cap is out of reach, the saves that may expire still get this share of it: deleting them would gain little. */
const SHARE_WHEN_OVER = 0.1;
const NAMED_IN_WARNING = 3;

function overCapWarning(bytes: number, maxBytes: number, largest: readonly [string, number][]): string {
  const size = `${formatBytes(bytes)} against ${formatBytes(maxBytes)}`;
  const named = largest.map(([id, held]) => `${shortId(id)} (${formatBytes(held)})`).join(', ');
  return `The store is still over its cap, ${size}, with saves that are recent or never expire${named && `; the largest are ${named}`}. Remove some with \`quicksave rm\` and run \`quicksave gc\`, or raise retention.maxStoreMb in the plan.`;
}

/** Whether a safety save holds anything that the marked saves, which never expire, do not. */
async function holdsOwnWork(
  site: Site,
  draft: StoreDraft,
  envelope: Envelope,
  isHeld: (id: ObjectId) => boolean,
): Promise<boolean> {
  for (const [name, { object }] of Object.entries(envelope.buckets)) {
    if (!objectsOfManifest(draft.objects, object).slice(1).every(isHeld)) return true;
    const bucket = site.buckets.find((known) => known.name === name);
    const manifest = bucket && !isHeld(object) && manifestIn(envelope, bucket, draft.objects);
    if (manifest && (await bucket.isLastHold?.(manifest, bucketContext(site, draft)))) return true;
  }
  return false;
}

/** The saves that a name, a head, an undo or a lasting bucket needs. */
function neededIds(site: Site, draft: StoreDraft, worktrees: ReadonlySet<string>): Set<string> {
  return new Set([
    ...new Timeline(site.store(), site.worktree).namedIds(worktrees),
    ...site.lasting.flatMap((bucket) => bucket.saves?.(bucketContext(site, draft)) ?? []),
  ]);
}

/** Marks what never expires and what is recent, then the rest, newest first, for as long as it fits under the cap. */
async function choose(
  site: Site,
  draft: StoreDraft,
  references: References,
  { maxBytes, worktrees }: Terms,
): Promise<{ kept: Envelope[]; expired: Envelope[]; marks: Marks; bytes: number; largest: [string, number][] }> {
  const saves = references.saves();
  const marks = new Marks(site.store());
  const standing = standings(
    saves,
    neededIds(site, draft, worktrees),
    worktrees,
    Date.now(),
    site.plan.retention.newestAutosaves,
  );
  const kept = new Set<Candidate>();
  const sizes: [string, number][] = [];
  const keep = (save: Candidate): void => {
    sizes.push([save.envelope.metadata.id, marks.bytesOf(references.mark(marks, save.envelope))]);
    kept.add(save);
  };
  const having = (wanted: Standing): Candidate[] =>
    saves.filter((save) => !kept.has(save) && standing.get(save.envelope.metadata.id) === wanted);

  marks.mark(marks.unmarked(references.others()));
  for (const save of having('always')) keep(save);
  for (const save of saves.filter((one) => one.envelope.metadata.kind === 'safety' && !kept.has(one)))
    if (await holdsOwnWork(site, draft, save.envelope, (id) => marks.has(id))) keep(save);
  for (const save of having('recent')) keep(save);
  const largest = sizes.toSorted((a, b) => b[1] - a[1]).slice(0, NAMED_IN_WARNING);
  const fixed = site.lasting.reduce(
    (sum, bucket) => sum + (bucket.bytes?.(bucketContext(site, draft)) ?? 0),
    emptyBytes(site.store()),
  );
  // Other rows and indexes shrink along with the saves, so each save is charged its share of them.
  const share = (usedBytes(site.store()) - marks.contentBytes - fixed) / Math.max(saves.length, 1);
  let bytes = fixed + marks.contentBytes - marks.unmarkedBytes() + share * kept.size;
  const mostBytes = bytes > maxBytes ? bytes + SHARE_WHEN_OVER * maxBytes : maxBytes;
  const worthOf = ({ envelope: { metadata, timestamp } }: Candidate): number =>
    Date.parse(timestamp) + (standing.get(metadata.id) === 'precious' ? PRECIOUS_LEAD_MS : 0);
  for (const save of [...having('precious'), ...having('wanted')].sort((a, b) => worthOf(b) - worthOf(a))) {
    const cost = share + marks.bytesOf(marks.unmarked(references.of(save.envelope)));
    if (bytes + cost > mostBytes) continue;
    keep(save);
    bytes += cost;
  }
  const envelopes = (stays: boolean): Envelope[] =>
    saves.filter((save) => kept.has(save) === stays).map(({ envelope }) => envelope);
  return { kept: envelopes(true), expired: envelopes(false), marks, bytes: Math.round(bytes), largest };
}

/** Expires saves, lets each bucket go of what it kept for them, and only then deletes content. Other worktrees may go on saving. */
export async function collect(site: Site, draft: StoreDraft, terms: Terms): Promise<GcResult> {
  const { maxBytes, worktrees, dryRun, mayRebuild } = terms;
  const store = site.store();
  const timeline = new Timeline(store, site.worktree);
  const references = new References(site, draft);
  const before = usedBytes(store);
  const { kept, expired, marks, bytes: estimate, largest } = await choose(site, draft, references, terms);
  let removed = expired.map(({ metadata }) => metadata.id);
  const result = (bytes: number, waiting = 0): GcResult => {
    const warnings = estimate > maxBytes ? [overCapWarning(bytes, maxBytes, largest)] : [];
    if (warnings.length === 0 && waiting > 0 && bytes > maxBytes)
      warnings.push(
        'The store is over its cap, with old saves that take longer to remove than an agent should wait. Run `quicksave gc`.',
      );
    return { removed, kept: kept.length, freedBytes: Math.max(before - bytes, 0), bytes, warnings, dryRun };
  };
  if (dryRun) return result(estimate);

  const waiting = new Set(expired.length > 0 ? await terms.beforeExpiry(expired, (id) => marks.has(id)) : []);
  store.transaction(() => {
    const named = neededIds(site, draft, worktrees);
    removed = removed.filter((id) => !named.has(id) && !waiting.has(id));
    timeline.expire(removed);
  });
  const staying = references.saves().map(({ envelope }) => envelope);
  for (const envelope of staying) marks.mark(marks.unmarked(references.of(envelope)));
  for (const bucket of site.buckets) {
    await bucket.sweep?.({
      ...bucketContext(site, draft),
      // Content that is newer than the marks belongs to a save that is too.
      isKept: (id) => marks.has(id) || !marks.hasAll([id]),
      *kept() {
        for (const envelope of staying.filter(({ buckets }) => bucket.name in buckets))
          yield { saveId: envelope.metadata.id, manifest: manifestIn(envelope, bucket, draft.objects) };
      },
    });
  }
  draft.commit(store, [], () => {
    const final = new Marks(store);
    final.mark(final.unmarked(references.others()));
    for (const { envelope } of references.saves()) references.mark(final, envelope);
    final.sweep();
  });
  if (mayRebuild) rebuildIfOwed(store);
  shrink(store, mayRebuild);
  return result(usedBytes(store), waiting.size);
}
