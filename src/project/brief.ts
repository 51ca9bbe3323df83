import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { lastChecks, writeBrief } from '../continuity/brief.js';
import { isCleanSlate, type Occasion, type Situation } from '../continuity/situation.js';
import { abandonedBy, effectsSince } from '../effects/since.js';
import { entriesWhere, HOLDERS, toEffect } from '../effects/tables.js';
import type { Brief } from '../model/brief.js';
import type { Effect } from '../model/effect.js';
import { QuicksaveError } from '../model/errors.js';
import type { BriefNote } from '../model/note.js';
import { covers } from '../model/paths.js';
import type { Missing } from '../model/plan.js';
import type { Envelope, FileChange } from '../model/save.js';
import { diffSaves, showSave } from '../saves/inspect.js';
import { damagedHead, KnownDamage, lastGoodSave } from '../saves/last-good.js';
import { bucketContext } from '../saves/site.js';
import { toSave } from '../saves/timeline.js';
import { type Conversation, conversationOf } from '../sessions/conversation.js';
import { notesOn } from '../sessions/notes/tables.js';
import type { StoreDraft } from '../store/store-draft.js';
import { allLacks } from './plan/lacks.js';
import { lookAtPresent } from './present.js';
import type { ProjectSite } from './project-site.js';
import { activeRunHere, activeRunInSave } from './runs/active.js';
import { runsInSave } from './runs/saved.js';
import { saveAfterTurn, saveAtStart, savesDuring } from './saved-changes.js';
import { sessionIn } from './sessions/saved.js';

/** An effect in doubt from some other session is mentioned for this long. */
const DOUBT_MENTIONED_MS = 7 * 24 * 3_600_000;

export function conversationIn(site: ProjectSite, draft: StoreDraft, envelope: Envelope): Conversation | null {
  const saved = sessionIn(site, draft.objects, envelope);
  return saved && conversationOf(saved.agent, saved.manifest, draft);
}

/** Nothing where the older save's commit is gone, since the rest of a brief is still worth having. */
export async function changesBetween(
  site: ProjectSite,
  draft: StoreDraft,
  from: Envelope | undefined,
  to: Envelope,
): Promise<FileChange[]> {
  if (!from || from.buckets.workspace?.object === to.buckets.workspace?.object) return [];
  try {
    return (await diffSaves(site, draft, from, to, { patches: false })).files.map(({ path, change }) => ({
      path,
      change,
    }));
  } catch (error) {
    if (error instanceof QuicksaveError && (error.code === 'missing-base' || error.kind === 'damaged')) return [];
    throw error;
  }
}

export function policyAmong(site: ProjectSite, changes: readonly FileChange[]): FileChange[] {
  return changes.filter(({ path }) => ['policy', 'plan'].includes(site.rules.layerOf(path)));
}

/** Not those from a call that succeeded: nothing went wrong there, and they would pile up. */
export function effectsInDoubt(draft: StoreDraft): Effect[] {
  return entriesWhere(draft, `state = 'in-doubt' AND NOT allowed AND exit_code IS NOT 0`).map(toEffect);
}

/** What a session's load has left behind. */
export function abandonedEffects(draft: StoreDraft, sessionId: string): Effect[] {
  const ids = JSON.stringify([...abandonedBy(draft, HOLDERS.session(sessionId))]);
  return entriesWhere(draft, 'id IN (SELECT value FROM json_each(?))', ids).map(toEffect);
}

function effectsOf(
  site: ProjectSite,
  draft: StoreDraft,
  conversation: Conversation | null,
  abandoned: Effect[],
): Situation['effects'] {
  // By call, since a fork holds calls that were made under its parent's id.
  const calls = new Set(conversation?.turns.flatMap(({ toolCalls }) => toolCalls.map(({ id }) => id)));
  const startedAt = conversation?.turns[0]?.startedAt;
  const entries = entriesWhere(draft, 'ran');
  const own = entries.filter((entry) =>
    entry.key === null
      ? calls.has(entry.callId ?? '') || entry.session?.id === conversation?.id
      : startedAt && entry.startedAt >= startedAt,
  );
  const concerning = new Set([...own, ...abandoned].map(({ id }) => id));
  const isRecentHere = ({ worktree, startedAt: at }: (typeof entries)[number]): boolean =>
    (worktree ?? site.worktree) === site.worktree && Date.now() - Date.parse(at) < DOUBT_MENTIONED_MS;
  const doubtful = new Map<string, Effect>(
    abandoned.filter(({ state }) => state === 'in-doubt').map((one) => [one.id, one]),
  );
  for (const entry of entries)
    if (
      entry.state === 'in-doubt' &&
      !entry.allowed &&
      (concerning.has(entry.id) || (entry.exitCode !== 0 && isRecentHere(entry)))
    )
      doubtful.set(entry.id, entry);
  return { own: conversation ? own : [], abandoned, inDoubt: [...doubtful.values()] };
}

function notesFor(
  site: ProjectSite,
  draft: StoreDraft,
  { metadata: { id, parents }, ancestry }: Envelope,
): BriefNote[] {
  const timeline = site.timeline();
  const isPresent = timeline.head() === id || (!timeline.has(id) && ancestry === undefined);
  return notesOn(draft, () => timeline.lineage([id], { ...ancestry, [id]: parents }), isPresent ? site.worktree : null);
}

/** It is mentioned until the work has moved on to another save and session. */
function damagedSaveBehind(site: ProjectSite, save: Envelope, conversation: Conversation | null): string | undefined {
  const timeline = site.timeline();
  const last = timeline.lastLoad();
  if (last?.insteadOf && (timeline.head() === last.saveId || (conversation && conversation.id === last.session)))
    return last.insteadOf;
  return timeline.has(save.metadata.id) ? damagedHead(site, save) : undefined;
}

function headOrLastGood(site: ProjectSite, draft: StoreDraft): Envelope | null {
  const head = site.timeline().head();
  if (head === null || !site.timeline().has(head)) return head === null ? null : site.timeline().get().envelope;
  const good = lastGoodSave(site, draft, head);
  if (good?.metadata.id !== head) new KnownDamage(site).add(head);
  return good;
}

async function changesInSaves(
  site: ProjectSite,
  draft: StoreDraft,
  save: Envelope,
  conversation: Conversation,
  { files }: Situation['save'],
): Promise<Pick<Situation, 'changedDuring' | 'isChangedSinceCheck'>> {
  const saves = savesDuring(site, save, conversation);
  // Caches and databases change whenever the tests run.
  const ignored = new Set(files.flatMap(({ path, change }) => (change === 'ignored' ? path : [])));
  const changesSince = async (from?: Envelope): Promise<FileChange[]> =>
    (await changesBetween(site, draft, from, save)).filter(({ path }) => !covers(ignored, path));
  const [check] = lastChecks(conversation, site.plan);
  const checked = check?.passed && !check.isEditedSince ? saveAfterTurn(saves, conversation, check.turn) : undefined;
  return {
    changedDuring: await changesSince(saveAtStart(saves, conversation)),
    isChangedSinceCheck: (await changesSince(checked)).length > 0,
  };
}

export interface BriefRequest
  extends Partial<
    Pick<
      Situation,
      | 'changedSince'
      | 'elsewhere'
      | 'fullBrief'
      | 'earlierBranch'
      | 'policyChanges'
      | 'redactions'
      | 'recall'
      | 'run'
      | 'unreadInstructions'
    >
  > {
  occasion: Occasion;
  /** Gives the files. */
  save: Envelope;
  /** Gives the conversation, where that is not the same save. */
  talk?: Envelope;
  abandoned: Effect[];
  /** What this machine lacks for the plan. */
  lacks: Missing[];
}

export async function briefFor(site: ProjectSite, draft: StoreDraft, request: BriefRequest): Promise<Brief> {
  const { occasion, save: envelope, talk = envelope, abandoned, changedSince = [], policyChanges = [] } = request;
  const conversation = conversationIn(site, draft, talk);
  const save = showSave(toSave({ envelope, imported: false }, null), envelope, site.buckets, draft.objects);
  const isFull = conversation && occasion !== 'resume' && !isCleanSlate(occasion);
  return writeBrief({
    ...(isFull && (await changesInSaves(site, draft, envelope, conversation, save))),
    fullBrief: request.fullBrief,
    occasion,
    conversation,
    save,
    changedSince,
    earlierBranch: request.earlierBranch,
    elsewhere: request.elsewhere,
    policyChanges,
    unreadInstructions: request.unreadInstructions,
    effects: effectsOf(site, draft, conversation, abandoned),
    notes: notesFor(site, draft, envelope),
    recall: request.recall,
    run: request.run,
    plan: site.plan,
    missing: [...request.lacks, ...save.missing.filter(({ path }) => !existsSync(join(site.root, path)))],
    damagedSave: damagedSaveBehind(site, envelope, conversation),
    redactions: request.redactions ?? save.travel?.redactions ?? 0,
  });
}

/** Without a name, of the head or the last good save before it; and of the present where there is none. */
export function briefOfSave(site: ProjectSite, name: string | undefined): Promise<Brief> {
  return site.run('inspect', async (draft) => {
    const timeline = site.timeline();
    const stored = name === undefined ? headOrLastGood(site, draft) : timeline.get(name).envelope;
    const present = await lookAtPresent(site, draft);
    const save = stored ?? present;
    const lineage = timeline.lineage([save.metadata.id], { [save.metadata.id]: save.metadata.parents });
    const since = stored ? effectsSince({ ...bucketContext(site, draft), save, lineage: () => lineage }) : [];
    // A session's first prompt saves the files before the session has anything to show.
    const talk = name === undefined && !save.metadata.summary.session ? present : save;
    const policyChanges = policyAmong(site, await changesBetween(site, draft, save, present));
    const { missing: lacks } = await allLacks(site.root, site.plan, draft);
    return briefFor(site, draft, {
      occasion: 'asked',
      save,
      talk,
      abandoned: since.map(toEffect),
      policyChanges,
      recall: await site.recaller(null),
      run:
        name === undefined
          ? activeRunHere(site.root, runsInSave(site, draft, present))
          : await activeRunInSave(site, draft, save),
      lacks,
    });
  });
}
