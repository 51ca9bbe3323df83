// Two projects may have been given one remote. Neither is to take in, or drop, the other's saves.
import { QuicksaveError } from '../../model/errors.js';
import { SAVE_FILE_LIMITS } from '../../model/limits.js';
import { checkBuckets, readEnvelope } from '../../savefile/check.js';
import { readManifest } from '../../store/manifests.js';
import type { Link } from '../../sync/link.js';
import type { Ref } from '../../sync/state.js';
import { isOfAnotherRepository } from '../../workspace/load/destinations.js';
import type { WorkspaceManifest } from '../../workspace/manifest.js';
import type { ProjectSite } from '../project-site.js';

/** Null where it gives no sign, or fails its checks, which `checkedCopy` will report. */
async function belongsHere(site: ProjectSite, { mirror: { objects } }: Link, { object }: Ref): Promise<boolean | null> {
  if (objects.size(object) > SAVE_FILE_LIMITS.envelopeBytes) return null;
  try {
    const envelope = readEnvelope(objects.readAll(object), 'The save', '');
    const { metadata, ancestry, buckets } = envelope;
    const timeline = site.timeline();
    if ([metadata.id, ...Object.keys(ancestry ?? {})].some((id) => timeline.isTakenUp(id))) return true;
    if (!buckets.workspace) return null;
    await checkBuckets(envelope, objects, [site.workspace], 'The save');
    const manifest = readManifest(objects, buckets.workspace.object) as WorkspaceManifest;
    return manifest.scope === 'project' ? !(await isOfAnotherRepository(manifest, site.root)) : null;
  } catch (error) {
    if (error instanceof QuicksaveError) return null;
    throw error;
  }
}

/** Whether `load` would call this the wrong repository for every whole save of one writer's. */
export async function isAnotherProject(site: ProjectSite, link: Link, refs: readonly Ref[]): Promise<boolean> {
  let isAnother = false;
  for (const ref of refs) {
    const verdict = await belongsHere(site, link, ref);
    if (verdict) return false;
    isAnother ||= verdict === false;
  }
  return isAnother;
}
