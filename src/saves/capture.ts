import { randomBytes } from 'node:crypto';
import type { Bucket, CaptureChoices, Captured } from '../model/bucket.js';
import { QuicksaveError } from '../model/errors.js';
import type { Envelope, Save, SaveKind, SaveSummary, Trigger } from '../model/save.js';
import type { Objects } from '../model/storage.js';
import { shortId } from '../model/text.js';
import { objectsOfSave, seal } from '../store/envelope.js';
import { machineName } from '../store/machine-folder.js';
import { putManifest } from '../store/manifests.js';
import type { StoreDraft } from '../store/store-draft.js';
import { bucketContext, manifestIn, type Site, unknownBuckets } from './site.js';
import { isSlotName, Timeline } from './timeline.js';

export interface SaveOptions {
  /** A name for the save. A save that had the name keeps its id and loses the name. */
  slot?: string;
  message?: string;
  /** A session id or transcript file, in place of the project's current session. */
  session?: string;
}

export interface SaveResult extends Save {
  warnings: string[];
}

/** The project as it is now, gathered in a draft and not yet a save. */
export interface Present {
  parents: string[];
  beganAt: string;
  captures: Map<Bucket, Captured<unknown>>;
  /** Buckets of a newer build, which pass from parent to child untouched. */
  inherited: Envelope['buckets'];
}

/** Null where the manifest cannot be read: damage to an old save must not stop new work. */
export function soundManifest(envelope: Envelope | undefined, bucket: Bucket, objects: Objects): unknown {
  try {
    return envelope ? manifestIn(envelope, bucket, objects) : null;
  } catch (error) {
    if (error instanceof QuicksaveError) return null;
    throw error;
  }
}

export async function capturePresent(
  site: Site,
  draft: StoreDraft,
  {
    overlook = [],
    parents: given,
    loading,
    ...choices
  }: CaptureChoices & { overlook?: string[]; parents?: string[]; loading?: Envelope } = {},
): Promise<Present> {
  const beganAt = new Date().toISOString();
  const timeline = new Timeline(site.store(), site.worktree);
  const parents = given ?? [timeline.head()].filter((id) => id !== null);
  const envelopes = parents.flatMap((id) => timeline.readIfSound(id)?.envelope ?? []);
  // All are waited for, so that no git process outlives the worktree's lock.
  const outcomes = await Promise.allSettled(
    site.buckets.map((bucket) => {
      const earlier = envelopes.map((envelope) => ({
        manifest: soundManifest(envelope, bucket, draft.objects),
        createdAt: envelope.timestamp,
      }));
      const context = {
        ...bucketContext(site, draft),
        ...choices,
        overlook,
        loading: soundManifest(loading, bucket, draft.objects),
        isOwnSave: (id: string) => timeline.isOwn(id),
      };
      return bucket.capture({ ...context, parents: earlier.filter(({ manifest }) => manifest !== null) });
    }),
  );
  const captures: Present['captures'] = new Map();
  for (const [index, bucket] of site.buckets.entries()) {
    const outcome = outcomes[index];
    if (outcome?.status === 'rejected') throw outcome.reason;
    if (outcome?.value) captures.set(bucket, outcome.value);
  }
  const inherited = envelopes.reverse().flatMap((envelope) => Object.entries(unknownBuckets(envelope, site)));
  return {
    parents,
    beganAt,
    captures,
    inherited: Object.fromEntries(inherited.filter(([, { object }]) => draft.objects.has(object))),
  };
}

function newSaveId(): string {
  return randomBytes(12).toString('hex');
}

export function sealPresent(
  { parents, captures, inherited }: Present,
  draft: StoreDraft,
  kind: SaveKind,
  { slot, message, trigger, marks: given = [] }: SaveOptions & { trigger?: Trigger; marks?: string[] } = {},
): Envelope {
  if (typeof (message ?? '') !== 'string')
    throw new QuicksaveError('bad-argument', "A save's message must be text.", 'Nothing was saved.');
  const all = [...captures.values()];
  const records = Array.from(
    captures,
    ([{ name, version }, { manifest }]) => [name, { version, object: putManifest(draft.objects, manifest) }] as const,
  );
  return seal({
    timestamp: new Date().toISOString(),
    metadata: {
      id: newSaveId(),
      parents,
      kind,
      trigger,
      slot: slot ?? null,
      message: message ?? null,
      machine: machineName(),
      marks: [...new Set([...all.flatMap(({ marks }) => marks), ...given])],
      skipped: all.flatMap(({ skipped }) => skipped),
      summary: Object.assign({}, ...all.map(({ summary }) => summary)) as Partial<SaveSummary>,
    },
    buckets: { ...inherited, ...Object.fromEntries(records) },
  });
}

/** Does all that must come before the commit. `saveId` is the save that the present becomes, if any. */
export async function securePresent(
  site: Site,
  draft: StoreDraft,
  present: Present,
  saveId: string | null,
): Promise<void> {
  for (const captured of present.captures.values()) await captured.secure?.();
  if (saveId === null) return;
  for (const [{ name }, { kept, shortfall }] of present.captures) {
    kept?.(saveId);
    if (shortfall) draft.queue('INSERT INTO shortfalls VALUES (?, ?, ?)', saveId, name, JSON.stringify(shortfall));
  }
  for (const bucket of site.lasting) bucket.saved?.(saveId, present.beganAt, bucketContext(site, draft));
}

/** Makes the envelope this worktree's head, in one durable transaction. */
export async function commitSave(
  site: Site,
  draft: StoreDraft,
  present: Present,
  envelope: Envelope,
): Promise<SaveResult> {
  const store = await site.writableStore();
  const timeline = new Timeline(store, site.worktree);
  const { id, slot } = envelope.metadata;
  const renamed = slot === null ? null : timeline.slotTarget(slot);
  await securePresent(site, draft, present, id);
  draft.commit(store, objectsOfSave(draft.objects, envelope), () => {
    timeline.add({ envelope, imported: false });
    timeline.setHead(id);
    if (slot !== null) timeline.setSlot(slot, id);
  });
  for (const captured of present.captures.values()) captured.saved?.();
  const warnings = [...present.captures.values()].flatMap((captured) => captured.warnings);
  if (slot !== null && renamed !== null) warnings.push(slotMoved(slot, renamed));
  return { ...timeline.describe({ envelope, imported: false }), warnings };
}

export function slotMoved(slot: string, from: string): string {
  return `The name "${slot}" now means this save. The earlier one is still there, as ${shortId(from)}.`;
}

export function requireSlotName(slot: string | undefined): void {
  if (slot === undefined || (typeof slot === 'string' && isSlotName(slot))) return;
  const hint =
    'Use up to 100 letters, digits, spaces and . _ - + @ /, starting with a letter or digit. To write a file, use `quicksave export -o FILE`.';
  throw new QuicksaveError('bad-argument', `"${slot}" cannot be a slot name.`, hint);
}
