import type { CaptureChoices } from '../model/bucket.js';
import type { Envelope, Trigger } from '../model/save.js';
import type { StoreDraft } from '../store/store-draft.js';
import { capturePresent, commitSave, type Present, sealPresent } from './capture.js';
import type { Site } from './site.js';
import { Timeline } from './timeline.js';

/** What is going on in a worktree besides the save. */
export interface Activity {
  isLoading: boolean;
  hasOpenCall: boolean;
  hasGitLock: boolean;
}

/**
 * The CanSave gate: an autosave waits for a calm point. One before a destructive command cannot wait,
 * so only a load stops it: the load's safety save holds that work already.
 */
export function canSave(trigger: Trigger, { isLoading, hasOpenCall, hasGitLock }: Activity): boolean {
  return !isLoading && (trigger === 'before-destructive' || !(hasOpenCall || hasGitLock));
}

export interface AutosaveRequest extends CaptureChoices {
  trigger: Trigger;
  message?: string;
}

/** Whether the present holds anything that the head and earlier saves do not. */
function hasNews(site: Site, { captures, parents }: Present, envelope: Envelope): boolean {
  const head = new Timeline(site.store(), site.worktree).readIfSound(parents[0] ?? '')?.envelope;
  return [...captures].some(
    ([{ name }, { isNews }]) => !head || (isNews ?? envelope.buckets[name]?.object !== head.buckets[name]?.object),
  );
}

/** Gives the present, which is kept as a save only if `mayKeep` and something has changed. */
export async function autosave(
  site: Site,
  draft: StoreDraft,
  { trigger, message, ...choices }: AutosaveRequest,
  mayKeep: boolean,
): Promise<Envelope> {
  const present = await capturePresent(site, draft, choices);
  const envelope = sealPresent(present, draft, 'auto', { message, trigger });
  if (mayKeep && hasNews(site, present, envelope)) await commitSave(site, draft, present, envelope);
  return envelope;
}
