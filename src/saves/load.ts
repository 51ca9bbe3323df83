import { existsSync } from 'node:fs';
import { requireTrusted, signerOf } from '../keys/trust.js';
import type { Bucket, LoadChoices, LoadContext, LoadReport } from '../model/bucket.js';
import { QuicksaveError } from '../model/errors.js';
import type { LastingLoadContext } from '../model/lasting.js';
import type { Envelope, Save, Signer } from '../model/save.js';
import { shortId } from '../model/text.js';
import { pastReturn, stopIfAborted } from '../store/call.js';
import { objectsOfSave } from '../store/envelope.js';
import { putManifest } from '../store/manifests.js';
import { withScratchFolder } from '../store/scratch.js';
import type { StoreDraft } from '../store/store-draft.js';
import { applyLoad, type PendingLoad } from './apply-load.js';
import { type Incoming, indexArrival, slotOnArrival } from './arrival.js';
import { capturePresent, type Present, sealPresent, securePresent } from './capture.js';
import { damagedHead } from './last-good.js';
import { loadLasting, mergeLasting } from './load-lasting.js';
import { kinshipOf, type Plans, planBuckets, requireReadable } from './plan-load.js';
import { type Site, unknownBuckets } from './site.js';
import { type LastLoad, Timeline, toSave } from './timeline.js';

export interface LoadRequest extends LoadChoices {
  only?: Bucket['part'];
  dryRun: boolean;
  overlook: string[];
  /** The ids of the sessions that are open in the folder. */
  openSessions: string[];
}

export interface LoadResult extends LoadReport {
  /** The save that was loaded or, after a merge, the one that joins both. */
  save: Save;
  /** The folder that it was loaded into. */
  root: string;
  /** The save that holds what was here before, or null if nothing had to change. */
  safety: string | null;
  /** Whether the files came from a save file or a remote, and so from someone who may not be the user. */
  foreign: boolean;
  /** Who sent it. Null if it is unsigned, or has not travelled. */
  signer: Signer | null;
  /** What a new session was told, where one takes the place of the save's own. */
  brief: string | null;
  /** The command that carries on an unattended run that the load has brought or moved, from the project's top. */
  resumeRun?: string[];
  dryRun: boolean;
}

function combine(reports: Partial<LoadReport>[], root: string, dryRun: boolean): LoadReport {
  const conversation = reports.findLast(({ session }) => session);
  const folder = conversation?.resumeIn ?? null;
  return {
    session: conversation?.session ?? null,
    resume: conversation?.resume ?? [],
    resumeIn: folder === null || dryRun || existsSync(folder) ? folder : root,
    conversion: reports.find(({ conversion }) => conversion)?.conversion ?? null,
    changes: reports.flatMap(({ changes }) => changes ?? []),
    policyChanges: [...new Set(reports.flatMap(({ policyChanges }) => policyChanges ?? []))],
    changedBuckets: reports.flatMap(({ changedBuckets }) => changedBuckets ?? []),
    branch: reports.find(({ branch }) => branch)?.branch ?? null,
    conflicts: reports.flatMap(({ conflicts }) => conflicts ?? []),
    missing: reports.flatMap(({ missing }) => missing ?? []),
    effectsSince: reports.flatMap(({ effectsSince }) => effectsSince ?? []),
    memories: reports.find(({ memories }) => memories)?.memories ?? {
      added: [],
      updated: [],
      forgotten: [],
      conflicts: [],
    },
    warnings: reports.flatMap(({ warnings }) => warnings ?? []),
  };
}

/** An undo touches no more than its load did. */
function scopeOfUndo({ only }: LoadRequest, plans: Plans): Pick<LastLoad, 'only' | 'paths'> {
  const all = [...plans.values()];
  if (all.some(({ movesHead }) => movesHead)) return { only, paths: [] };
  const paths = all.flatMap(({ report }) => report.changes?.map(({ path }) => path) ?? []);
  return { only: paths.length > 0 ? 'files' : 'conversation', paths };
}

/** The sessions that will work on what is loaded: the save's own or else the present one, the next to start, and any that are open. */
function sessionsAfter(
  { paths, dryRun, openSessions, newSession }: LoadRequest,
  plans: Plans,
  present: Present,
): Pick<LastingLoadContext, 'sessions' | 'heir'> {
  if (paths.length > 0 || dryRun) return { sessions: [], heir: null };
  const loaded = [...plans.values()].findLast(({ report }) => report.session)?.report.session?.id;
  const current = [...present.captures.values()].flatMap(({ summary }) => summary.session?.id ?? []);
  const isFresh = newSession?.budgetTokens === null;
  return {
    sessions: [...new Set([null, ...(loaded === undefined ? current : [loaded]), ...openSessions])],
    heir: isFresh ? null : (loaded ?? null),
  };
}

/** Whether the save says, by lacking a bucket that the present has, that there was nothing in it. */
function emptiesOut({ metadata: { travel } }: Envelope, bucket: Bucket, present: Present): boolean {
  const isCovered = bucket.layers.some((layer) => travel?.layers.includes(layer) ?? true);
  return bucket.empty !== undefined && isCovered && present.captures.has(bucket);
}

function sealSafety(present: Present, plans: Plans, draft: StoreDraft, saveId: string): Envelope {
  const captures = new Map(
    Array.from(present.captures, ([bucket, captured]) => [
      bucket,
      { ...captured, manifest: plans.get(bucket)?.safety ?? captured.manifest },
    ]),
  );
  return sealPresent({ ...present, captures }, draft, 'safety', { message: `Before loading ${shortId(saveId)}` });
}

type Resources = Pick<LoadContext<unknown>, 'scratchFolder' | 'defer'>;

function withResources<Result>(use: (resources: Resources) => Promise<Result>): Promise<Result> {
  return withScratchFolder(async (scratchFolder) => {
    const releases: (() => Promise<void>)[] = [];
    try {
      return await use({ scratchFolder, defer: (release) => void releases.push(release) });
    } finally {
      await Promise.all(releases.map((release) => release()));
    }
  });
}

/**
 * Checks the save, plans every change, stores the plan with a safety save, and only then writes.
 * The caller holds the worktree's lock.
 */
export function loadSave(site: Site, draft: StoreDraft, incoming: Incoming, request: LoadRequest): Promise<LoadResult> {
  return withResources(async (resources) => {
    const { envelope, imported } = incoming;
    const { id } = envelope.metadata;
    const asked = site.buckets.filter(({ part }) => (request.only ?? part) === part);
    const held = asked.filter(({ name }) => name in envelope.buckets);
    if (held.length === 0 && request.only) {
      throw new QuicksaveError(
        'not-found',
        `Save ${shortId(id)} holds no ${request.only}.`,
        `Run \`quicksave show ${shortId(id)}\` to see what it holds.`,
      );
    }
    const copy = incoming.carried ?? (imported ? envelope : null);
    const signer = copy && signerOf(copy, 'The save');
    if (copy) requireTrusted(signer, 'The save');
    requireReadable(envelope, held, site, draft);
    const present = await capturePresent(site, draft, { overlook: request.overlook, loading: envelope });
    const buckets = asked.filter((bucket) => held.includes(bucket) || emptiesOut(envelope, bucket, present));
    const kinship = kinshipOf(site, incoming, present);
    const plans = await planBuckets(site, draft, incoming, buckets, present, kinship, { ...request, ...resources });

    const known = new Timeline(site.store(), site.worktree);
    const lastLoad = known.lastLoad();
    const arrival = incoming.isNew
      ? slotOnArrival(envelope, known)
      : { slot: known.describe(incoming).slot, warning: null };
    const unknown = Object.keys(unknownBuckets(envelope, site)).map(
      (name) => `This Quicksave does not know the "${name}" part of the save. It is kept whole, but not loaded.`,
    );
    const planned = [
      ...Array.from(plans.values(), ({ report }) => report),
      ...(await loadLasting(site, draft, incoming, kinship, sessionsAfter(request, plans, present))),
      // Loading a file a second time does not make what it brought the first time any more trusted.
      { policyChanges: imported && lastLoad?.saveId === id ? lastLoad.policyChanges : [] },
      { warnings: [...unknown, ...(arrival.warning ? [arrival.warning] : [])] },
    ];
    const outcome = {
      save: toSave(incoming, arrival.slot),
      root: site.root,
      safety: null,
      foreign: imported,
      signer,
      brief: request.newSession?.brief ?? null,
      dryRun: request.dryRun,
    };
    if (request.dryRun)
      return {
        ...outcome,
        ...combine([...planned, ...(await mergeLasting(site, draft, incoming, true))], site.root, true),
      };

    const all = [...plans.values()];
    const movesHead = all.some((plan) => plan.movesHead);
    const changesAnything = all.some((plan) => plan.changesAnything);
    const isMerge = request.onConflict === 'merge' && movesHead;
    const joinsLines = isMerge && (changesAnything || !known.lineage(present.parents).has(id));
    const safety = changesAnything || joinsLines ? sealSafety(present, plans, draft, id) : null;
    const pending: PendingLoad = {
      saveId: id,
      movesHead: movesHead && !isMerge,
      mergeWith: joinsLines ? (safety?.metadata.id ?? null) : null,
      steps: Array.from(plans, ([{ name }, { journal }]) => ({ bucket: name, journal })),
    };
    const journal = putManifest(draft.objects, pending);
    if (incoming.isNew) indexArrival(site, draft, envelope);
    stopIfAborted();
    const store = await pastReturn(async () => {
      for (const plan of all) await plan.prepare?.();
      return site.writableStore();
    });
    await securePresent(site, draft, present, safety?.metadata.id ?? null);
    const { policyChanges, session } = combine(planned, site.root, true);
    const keep = [
      [journal],
      ...all.map((plan) => plan.keep),
      ...[envelope, safety].map((save) => (save ? [...objectsOfSave(draft.objects, save)] : [])),
    ];
    draft.commit(store, keep.flat(), () => {
      const timeline = new Timeline(store, site.worktree);
      if (incoming.isNew) timeline.add(incoming);
      if (imported) timeline.setOnlyPulled(id, false);
      if (incoming.isNew && arrival.slot !== null) timeline.setSlot(arrival.slot, id);
      if (safety) timeline.add({ envelope: safety, imported: false });
      // Loading the same save again must not cost the way back from the first time.
      if (safety || lastLoad?.saveId !== id)
        timeline.setLastLoad({
          saveId: id,
          safety: safety?.metadata.id ?? null,
          ...scopeOfUndo(request, plans),
          policyChanges,
          session: session?.id,
          at: new Date().toISOString(),
          insteadOf: damagedHead(site, envelope),
        });
      store.run('INSERT OR REPLACE INTO pending_loads VALUES (?, ?)', site.worktree, journal);
    });

    const { reports, merged } = await pastReturn(() => applyLoad(site, draft, pending, false));
    reports.push(...(await pastReturn(() => mergeLasting(site, draft, incoming, false))));
    return {
      ...outcome,
      save: merged ?? outcome.save,
      safety: safety?.metadata.id ?? null,
      ...combine([...planned, ...reports], site.root, false),
    };
  });
}
