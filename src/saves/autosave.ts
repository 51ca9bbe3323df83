import type { Bucket, CaptureChoices } from '../model/bucket.js';
import type { Envelope, Trigger } from '../model/save.js';
import type { StoreDraft } from '../store/store-draft.js';
import { capturePresent, commitSave, sealPresent } from './capture.js';
import type { Site } from './site.js';
import { Timeline } from './timeline.js';

/** What is going on in a worktree besides the save. */
export interface Activity {
  isLoading: boolean;
  /** A command is about to run that may destroy what no save holds. */
  isUrgent: boolean;
  hasOpenCall: boolean;
  hasGitLock: boolean;
  /** The session's last save was held back, and has still not been made. */
  isOverdue: boolean;
}

const LAST_CHANCES: readonly Trigger[] = ['before-compaction', 'session-end'];

/**
 * The CanSave gate: an autosave waits for a calm point, but not for so long that a turn is lost. An urgent
 * one cannot wait at all, so only a load stops it: the load's safety save holds that work already.
 */
export function canSave(
  trigger: Trigger,
  { isLoading, isUrgent, hasOpenCall, hasGitLock, isOverdue }: Activity,
): boolean {
  if (isLoading || isUrgent) return !isLoading;
  return !hasGitLock && (!hasOpenCall || isOverdue || LAST_CHANCES.includes(trigger));
}

export interface AutosaveRequest extends CaptureChoices {
  trigger: Trigger;
  message?: string;
  marks?: string[];
  /** The part of the present whose changes call for a save, where not all do. */
  watched?: Bucket['part'];
}

/** Gives the present, which is kept as a save only if `mayKeep` and something has changed. */
export async function autosave(
  site: Site,
  draft: StoreDraft,
  { trigger, message, marks, watched, ...choices }: AutosaveRequest,
  mayKeep: boolean,
): Promise<Envelope> {
  const timeline = new Timeline(site.store(), site.worktree);
  const present = await capturePresent(site, draft, choices);
  const envelope = sealPresent(present, draft, 'auto', { message, trigger, marks });
  if (!mayKeep) return envelope;
  const hasNews = [...present.captures].some(([{ part }, { isNews }]) => part === (watched ?? part) && isNews());
  if (hasNews) await commitSave(site, draft, present, envelope);
  else for (const captured of present.captures.values()) captured.saved?.();
  if (trigger === 'before-destructive') timeline.noteEndangered();
  return envelope;
}
