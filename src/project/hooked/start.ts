import { existsSync, statSync } from 'node:fs';
import { AGENTS } from '../../agents/registry.js';
import { writeBrief } from '../../continuity/brief.js';
import type { Occasion } from '../../continuity/situation.js';
import { HOLDERS } from '../../effects/tables.js';
import { type Fork, type HookSession, type StartCause, tellUser } from '../../model/hook.js';
import type { Recall } from '../../model/memory.js';
import type { Envelope } from '../../model/save.js';
import { shortId } from '../../model/text.js';
import { soundManifest } from '../../saves/capture.js';
import { liveConversation } from '../../sessions/conversation.js';
import { agentNamed, type SessionManifest } from '../../sessions/manifest.js';
import { snapshotsOf } from '../../sessions/snapshots.js';
import { lastSaved } from '../../sessions/tables.js';
import type { StoreDraft } from '../../store/store-draft.js';
import { abandonedEffects, briefFor, changesBetween, conversationIn, policyAmong } from '../brief.js';
import { savesSeenBy, turnsElsewhere } from '../elsewhere.js';
import { allLacks, bytesOf } from '../plan/lacks.js';
import type { ProjectSite } from '../project-site.js';
import { activeRunHere } from '../runs/active.js';
import { runsInSave } from '../runs/saved.js';
import { leftUnguardedBy } from '../taken-back.js';
import { unreadInstructions } from '../unread-instructions.js';
import { closeLeftovers } from './calls.js';
import type { Hooked } from './context.js';
import { noteRewind } from './rewinds.js';
import { isBackingOff, saveInDraft } from './saving.js';
import { snapshot } from './snapshot.js';

/** How long the store gets, before a brief is made without it in case the hook runs out of time. */
const STORE_PATIENCE_MS = 4000;

/** The nearest save, from the head back, that has a turn in it. */
function lastTalk(site: ProjectSite): Envelope | undefined {
  const timeline = site.timeline();
  let envelope = timeline.readIfSound(timeline.head() ?? '')?.envelope;
  for (let steps = 0; steps < 20 && envelope && !envelope.metadata.summary.session?.turns; steps++)
    envelope = timeline.readIfSound(envelope.metadata.parents[0] ?? '')?.envelope;
  return envelope;
}

interface Predecessors {
  lost: readonly HookSession[];
  cleared: HookSession | null;
  fork: Fork;
}

/** The session whose work this one carries on: itself, the one just cleared, or one that was cut off. */
function findSubject(
  hooked: Hooked,
  cause: StartCause,
  { lost, cleared }: Predecessors,
  draft: StoreDraft,
): { occasion: Occasion; subject: HookSession } {
  const { site, event } = hooked;
  if (cause === 'resume' || cause === 'compact') return { occasion: cause, subject: event.session };
  const talk = soundManifest(lastTalk(site), site.sessions, draft.objects) as SessionManifest | null;
  if (cause === 'clear') {
    const saved = talk && { ...talk, transcript: talk.source ?? '', pid: null };
    return { occasion: 'clear', subject: cleared ?? saved ?? event.session };
  }
  const cutOff = lost.find(({ transcript }) => existsSync(transcript));
  // If a load has come since, the user has already chosen where to go on from.
  const loadedAt = site.timeline().lastLoad()?.at;
  const isSuperseded = cutOff && loadedAt && statSync(cutOff.transcript).mtimeMs < Date.parse(loadedAt);
  return cutOff && !isSuperseded
    ? { occasion: 'crash', subject: cutOff }
    : { occasion: 'startup', subject: event.session };
}

/** The save in which the session last saw the files, or for a context that is new, the one in which it read the rules. */
function lastSeen({ site }: Hooked, draft: StoreDraft, occasion: Occasion, subject: HookSession): Envelope | undefined {
  const timeline = site.timeline();
  const load = timeline.lastLoad();
  const loaded = load?.session === subject.id ? load.saveId : null;
  const id =
    occasion === 'resume'
      ? lastSaved(draft, subject.agent, subject.id).saveId
      : snapshotsOf(draft, subject).findLast(({ occasion: when }) => when !== 'load' && when !== 'prompt')?.save;
  return timeline.readIfSound(id ?? loaded ?? '')?.envelope;
}

function saveAndBrief(hooked: Hooked, cause: StartCause, predecessors: Predecessors): Promise<void> {
  const { site, event, reply } = hooked;
  return site.run('write', async (draft) => {
    const { occasion, subject } = findSubject(hooked, cause, predecessors, draft);
    const ledger = site.ledger();
    // The agent does not say which session it forked. It is most likely the one at the head.
    const load = site.timeline().lastLoad();
    const atHead =
      load?.saveId === site.timeline().head() ? load?.session : lastTalk(site)?.metadata.summary.session?.id;
    const elder = (predecessors.fork ? atHead : subject.id) ?? event.session.id;
    if (elder !== event.session.id) ledger.inherit(HOLDERS.session(elder), event.session.id);
    if (predecessors.fork) ledger.passOn(elder, event.session.id);
    if (cause !== 'clear' && predecessors.fork !== 'whole')
      await hooked.attempt(() => noteRewind(hooked, draft, { elder: predecessors.fork ? elder : undefined }));
    // People also start a new session on the files that they have loaded. An older one that they resume knows what it did.
    if (cause === 'startup' || cause === 'clear' || !load?.session)
      ledger.inherit(HOLDERS.nextSession(site.worktree), event.session.id);

    const [seen, before] = [lastSeen(hooked, draft, occasion, subject), lastTalk(site)];
    // They also clear or quit straight after a rewind, and carry on in a new session.
    const previous = cause === 'startup' || cause === 'clear' ? before?.metadata.summary.session : null;
    if (previous)
      await hooked.attempt(async () =>
        ledger.guardAgainst(await leftUnguardedBy(site, draft, previous), event.session.id),
      );
    const elsewhere =
      occasion === 'resume' && seen
        ? turnsElsewhere(site, draft, {
            agent: subject.agent,
            seen: savesSeenBy(site, draft, subject),
            own: () => conversationIn(site, draft, seen),
          })
        : [];
    const save = await saveInDraft(hooked, draft, { trigger: 'session-start', session: subject });
    const isNewContext = cause === 'startup' || cause === 'clear';
    const changes = occasion === 'startup' ? [] : await changesBetween(site, draft, seen, save);
    let recall: Recall | null = null;
    // The rest of the brief matters more than memory does.
    await hooked.attempt(async () => {
      recall = await site.recaller(occasion === 'resume' ? event.session : null);
    });
    const agent = agentNamed(AGENTS, event.session.agent);
    const talk = isNewContext && !save.metadata.summary.session?.turns ? (before ?? save) : save;
    // By its id, since the head moves on with the new session's first turn.
    const kept = site.timeline().has(talk.metadata.id) ? talk : lastTalk(site);
    const fullBrief = occasion === 'clear' && kept?.metadata.summary.session?.turns ? kept.metadata.id : undefined;
    if (fullBrief)
      tellUser(
        reply,
        `Quicksave passed on only your standing rules. For the rest, have the agent run: quicksave brief ${shortId(fullBrief)}`,
      );
    const brief = await briefFor(site, draft, {
      fullBrief,
      recall,
      run: activeRunHere(site.root, runsInSave(site, draft, save)),
      occasion,
      save,
      talk,
      abandoned: abandonedEffects(draft, event.session.id),
      changedSince: occasion === 'resume' ? changes : [],
      elsewhere,
      earlierBranch: seen?.metadata.summary.workspace?.branch,
      policyChanges: policyAmong(site, changes),
      unreadInstructions:
        agent && cause !== 'resume' ? unreadInstructions((path) => bytesOf(site.root, path), agent) : null,
      lacks: (await allLacks(site.root, site.plan, draft)).missing,
      redactions: seen?.metadata.travel?.redactions,
    });
    if (brief.text !== '') reply.toModel = brief.text;
    await snapshot(hooked, occasion, brief.sections);
  });
}

/** A fault in the store or in git must not cost the agent its instructions, which are all in the transcript. */
function briefFromTranscript(
  { root, site, event, reply }: Hooked,
  occasion: StartCause,
  cleared: HookSession | null,
): void {
  const subject = occasion === 'compact' ? event.session : cleared;
  const agent = agentNamed(AGENTS, event.session.agent);
  if (reply.toModel !== undefined || !subject || !agent) return;
  const conversation = liveConversation(agent, subject, root);
  const unknown = { changedSince: [], policyChanges: [], missing: [], redactions: 0 };
  const run = activeRunHere(root);
  const [save, effects] = [
    { workspace: null, marks: [], files: [] },
    { own: [], abandoned: [], inDoubt: [] },
  ];
  reply.toModel =
    writeBrief({ occasion, conversation, save, effects, run, plan: site.plan, ...unknown }).text || undefined;
}

export async function startSession(
  hooked: Hooked,
  { cause, fork }: { cause: StartCause; fork: Fork },
  lost: readonly HookSession[],
): Promise<void> {
  const { event, presence, attempt } = hooked;
  // A notice that this hook is passing on.
  const { reply } = hooked;
  const notice = reply.toModel;
  reply.toModel = undefined;
  let cleared: HookSession | null = null;
  const fallBack = (): Promise<void> => attempt(() => briefFromTranscript(hooked, cause, cleared));
  const timer = setTimeout(fallBack, STORE_PATIENCE_MS);
  await attempt(async () => {
    if (cause === 'clear') cleared = presence.takeCleared(event.session);
    for (const session of lost) {
      await closeLeftovers(hooked, session, { isOver: true });
      if (session.id !== event.session.id) presence.leave(session);
    }
    if (!isBackingOff(hooked)) await saveAndBrief(hooked, cause, { lost, cleared, fork });
  });
  clearTimeout(timer);
  await fallBack();
  reply.toModel = [reply.toModel, notice].filter(Boolean).join('\n\n') || undefined;
}
