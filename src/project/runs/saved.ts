// What a save holds of the project's runs.
import { MAX_RUN_FILE_BYTES } from '../../model/limits.js';
import type { Envelope } from '../../model/save.js';
import { soundManifest } from '../../saves/capture.js';
import { bucketContext } from '../../saves/site.js';
import type { StoreDraft } from '../../store/store-draft.js';
import { localTree } from '../../workspace/local-tree.js';
import type { WorkspaceManifest } from '../../workspace/manifest.js';
import type { ProjectSite } from '../project-site.js';

function workspaceOf(site: ProjectSite, { objects }: StoreDraft, save: Envelope): WorkspaceManifest | null {
  return soundManifest(save, site.workspace, objects) as WorkspaceManifest | null;
}

export function runsInSave(site: ProjectSite, draft: StoreDraft, save: Envelope): string[] {
  return workspaceOf(site, draft, save)?.runs ?? [];
}

/** Those of `paths` that the save, or its commit, has as files. */
export async function filesInSave(
  site: ProjectSite,
  draft: StoreDraft,
  save: Envelope,
  paths: readonly string[],
): Promise<Map<string, Buffer>> {
  const manifest = paths.length > 0 && workspaceOf(site, draft, save);
  if (!manifest) return new Map();
  const tree = await localTree(manifest, bucketContext(site, draft), site.options.limits?.isForSandbox);
  return new Map(
    [...(await tree.resolve(paths))].flatMap(([path, content]) =>
      content?.type === 'file' && content.size <= MAX_RUN_FILE_BYTES
        ? [[path, draft.objects.readAll(content.object)] as const]
        : [],
    ),
  );
}
