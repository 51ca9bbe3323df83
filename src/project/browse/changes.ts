import type { DiffOptions, FileDiff } from '../../model/bucket.js';
import type { Envelope } from '../../model/save.js';
import { bucketContext, manifestIn } from '../../saves/site.js';
import type { StoreDraft } from '../../store/store-draft.js';
import type { WorkspaceManifest } from '../../workspace/manifest.js';
import type { ProjectSite } from '../project-site.js';

/** How a save's files differ from another's or, with null, from the commit that it was made on. */
export async function changesOf(
  site: ProjectSite,
  draft: StoreDraft,
  save: Envelope,
  against: Envelope | null,
  mayShow?: DiffOptions['mayShow'],
): Promise<FileDiff[]> {
  const filesOf = (envelope: Envelope) =>
    manifestIn(envelope, site.workspace, draft.objects) as WorkspaceManifest | null;
  const newer = filesOf(save);
  if (!newer) return [];
  const older = (against && filesOf(against)) ?? { ...newer, files: [] };
  return (await site.workspace.diff?.(older, newer, { ...bucketContext(site, draft), patches: true, mayShow })) ?? [];
}
