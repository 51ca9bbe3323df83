import { statSync } from 'node:fs';
import { QuicksaveError } from '../../model/errors.js';
import type { HookSession, Pin } from '../../model/hook.js';
import type { Envelope, Trigger } from '../../model/save.js';
import { hasPendingLoad } from '../../saves/apply-load.js';
import { type AutosaveRequest, autosave, canSave } from '../../saves/autosave.js';
import type { StoreDraft } from '../../store/store-draft.js';
import { indexPath, repositoryAt } from '../../workspace/git/repository.js';
import type { Hooked } from './context.js';

/** A lock older than this was left by a git that died, and must not end all autosaving. */
const STALE_LOCK_MS = 10 * 60_000;
/** After so many saves in a row that ran out of time, the agent is spared the wait for a while. */
const BACK_OFF = { after: 3, ms: 10 * 60_000 };

export interface Moment extends Omit<AutosaveRequest, 'hook' | 'session'> {
  pin?: Pin | null;
  isUrgent?: boolean;
  /** Where that is not the session whose hook is running. */
  session?: HookSession;
}

function hasGitLock(root: string): boolean {
  const repository = repositoryAt(root);
  const lock = repository && statSync(`${indexPath(repository)}.lock`, { throwIfNoEntry: false });
  return Boolean(lock && Date.now() - lock.mtimeMs < STALE_LOCK_MS);
}

function askGate(
  { site, presence }: Hooked,
  { trigger, isUrgent = false }: Moment,
  isOverdue: boolean,
): { mayKeep: boolean; marks: string[] } {
  const hasOpenCall = !isUrgent && presence.hasOpenCall();
  const activity = {
    isLoading: hasPendingLoad(site),
    isUrgent,
    hasOpenCall,
    hasGitLock: hasGitLock(site.root),
    isOverdue,
  };
  return { mayKeep: canSave(trigger, activity), marks: hasOpenCall ? ['mid-call'] : [] };
}

/** Captures the present, and keeps it if the gate is open and something has changed. The caller holds the lock. */
export async function saveInDraft(
  hooked: Hooked,
  draft: StoreDraft,
  moment: Moment,
  gate = askGate(hooked, moment, false),
): Promise<Envelope> {
  const { pin = null, isUrgent: _, session = hooked.event.session, ...request } = moment;
  // The rest of the turn that ran a load must not put the conversation that was left back at the head.
  const watched = hooked.isRewound && session.id === hooked.event.session.id ? 'files' : request.watched;
  const envelope = await autosave(
    hooked.site,
    draft,
    { ...request, watched, marks: gate.marks, hook: { session, pin } },
    gate.mayKeep,
  );
  if (gate.mayKeep) hooked.faults.noteRecovery();
  return envelope;
}

/** For a hook that belongs to no session, and comes just before files are overwritten. */
export function saveFilesNow({ site }: Hooked, trigger: Trigger): Promise<Envelope> {
  return site.run('write', (draft) => autosave(site, draft, { trigger, watched: 'files' }, !hasPendingLoad(site)));
}

export function isBackingOff({ faults }: Hooked): boolean {
  const last = faults.last();
  const keepsFailing = last?.code === 'out-of-time' && last.recoveredAt === null && last.count >= BACK_OFF.after;
  return keepsFailing && Date.now() - Date.parse(last.at) < BACK_OFF.ms;
}

/** A save that the gate holds back is made when the next call ends, or at the session's next hook. */
export async function saveWhenCalm(hooked: Hooked, moment: Moment): Promise<Envelope | null> {
  const { site, presence, event } = hooked;
  const session = moment.session ?? event.session;
  const isOverdue = presence.has('due', session);
  const note = (isStillDue: boolean): void => {
    if (presence.has('session', session)) presence.noteSaveAttempt(session, { isStillDue });
  };
  await hooked.attempt(() => note(false));
  if (moment.trigger !== 'before-destructive' && isBackingOff(hooked)) return null;
  return site.run('write', async (draft) => {
    if (hasPendingLoad(site))
      throw new QuicksaveError(
        'busy',
        'A load was interrupted, and autosave waits for it.',
        'Run `quicksave status` to finish it.',
      );
    const gate = askGate(hooked, moment, isOverdue);
    if (gate.mayKeep) return saveInDraft(hooked, draft, moment, gate);
    note(true);
    return null;
  });
}
