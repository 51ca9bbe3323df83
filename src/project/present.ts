import type { Envelope } from '../model/save.js';
import { capturePresent, commitSave, sealPresent } from '../saves/capture.js';
import type { StoreDraft } from '../store/store-draft.js';
import type { ProjectSite } from './project-site.js';
import { noteLatestRewind } from './taken-back.js';

/** The present as a save would have it, to be read and not kept. */
export async function lookAtPresent(
  site: ProjectSite,
  draft: StoreDraft,
  options?: Parameters<typeof capturePresent>[2],
): Promise<Envelope> {
  return sealPresent(await capturePresent(site, draft, options), draft, 'manual');
}

/** Saves the present, unless the head already is the present. `keep` makes that last. */
export async function presentAsSave(
  site: ProjectSite,
  draft: StoreDraft,
  overlook: string[],
  session?: string,
): Promise<{ envelope: Envelope; keep(): Promise<unknown> }> {
  await noteLatestRewind(site, draft);
  const present = await capturePresent(site, draft, { overlook, session });
  const envelope = sealPresent(present, draft, 'manual');
  const head = site.timeline().readIfSound(present.parents[0] ?? '')?.envelope;
  if (head?.metadata.kind === 'manual' && JSON.stringify(head.buckets) === JSON.stringify(envelope.buckets))
    return { envelope: head, keep: async () => undefined };
  return { envelope, keep: () => commitSave(site, draft, present, envelope) };
}
