import type { Envelope } from '../model/save.js';
import type { Objects } from '../model/storage.js';
import type { StoreDraft } from '../store/store-draft.js';
import { isWhole } from './last-good.js';
import { bucketContext, manifestIn, type Site } from './site.js';
import { isSlotName, type StoredSave, type Timeline } from './timeline.js';

/** The save to load, and whether the store still has to take it in. */
export interface Incoming extends StoredSave {
  isNew: boolean;
  /** The envelope in the file that it came from, which also brings the lasting buckets. */
  carried?: Envelope;
  /** For a pulled save, the other heads and slots of the machine that pushed it. */
  beside?: Envelope[];
  /** Adds to what a lasting bucket brings, which may be null, what a remote has heard since without a save. */
  withNews?(bucket: string, manifest: unknown, objects: Objects): unknown;
}

/** Chooses between a file's copy of a save and the store's. An exact save is never given up for a redacted one. */
export function admit(envelope: Envelope, timeline: Timeline, draft: StoreDraft): Incoming {
  const stored = timeline.readIfSound(envelope.metadata.id);
  if (!stored) return { envelope, imported: true, isNew: true };
  if (!stored.imported)
    return isWhole(stored.envelope, draft) ? { ...stored, isNew: false } : { envelope, imported: true, isNew: false };
  const withheld = ({ metadata }: Envelope): number => metadata.travel?.withheld ?? 0;
  return { envelope, imported: true, isNew: withheld(envelope) <= withheld(stored.envelope) };
}

/** A name is taken over only from nobody, or from one of the save's own ancestors. */
export function slotOnArrival(
  { metadata, ancestry }: Envelope,
  timeline: Timeline,
): { slot: string | null; warning: string | null } {
  const { id, slot, parents } = metadata;
  if (slot === null || !isSlotName(slot)) return { slot: null, warning: null };
  const holder = timeline.slotTarget(slot);
  if (holder === null || holder === id || timeline.lineage(parents, ancestry).has(holder))
    return { slot, warning: null };
  return {
    slot: null,
    warning: `The name "${slot}" already belongs to another save here, so this one goes by its id.`,
  };
}

/** Has each bucket fill its derived tables for a save that is new to the store. */
export function indexArrival(site: Site, draft: StoreDraft, envelope: Envelope): void {
  const context = { ...bucketContext(site, draft), saveId: envelope.metadata.id };
  for (const bucket of site.buckets.filter(({ name }) => name in envelope.buckets))
    bucket.arrive?.(manifestIn(envelope, bucket, draft.objects), context);
}
