import { existsSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { HOOK_DIALECTS } from '../../agents/hook-registry.js';
import { AGENTS } from '../../agents/registry.js';
import { relativeTo } from '../../model/paths.js';
import { readManifest } from '../../store/manifests.js';
import { deleteRefs } from '../../workspace/bases.js';
import { worktreeFolders } from '../../workspace/git/folders.js';
import { repositoryAt } from '../../workspace/git/repository.js';
import type { WorkspaceManifest } from '../../workspace/manifest.js';
import { Faults } from '../faults.js';
import { mainCheckout, requireProjectFolder, storeFolder } from '../location.js';
import type { ProjectSite } from '../project-site.js';
import { setExcludes, setIgnoresBeside } from './excludes.js';
import { forEachServer } from './own-server.js';

export interface UninstallResult {
  /** The files that our entries were taken out of. */
  changed: string[];
  /** The store's folder, if it was deleted. */
  purged: string | null;
  warnings: string[];
}

/** The project's repository, and those inside it that its saves cover. A broken store can name only the first. */
async function savedRepositories(site: ProjectSite): Promise<string[]> {
  const inner = await site
    .run('inspect', async ({ objects }) => {
      const timeline = site.timeline();
      const manifests = new Set(
        timeline.ids().flatMap((id) => timeline.readIfSound(id)?.envelope.buckets.workspace?.object ?? []),
      );
      return [...manifests].flatMap((object) =>
        (readManifest(objects, object) as WorkspaceManifest).repositories.map(({ path }) => path),
      );
    })
    .catch(() => []);
  const folders = [...new Set(inner)].filter(Boolean).map((path) => join(site.root, path));
  // One with saves of its own still needs its refs.
  return [site.root, ...folders.filter((folder) => repositoryAt(folder) && !existsSync(storeFolder(folder)))];
}

async function purge(site: ProjectSite): Promise<string | null> {
  for (const folder of await savedRepositories(site)) {
    const repository = repositoryAt(folder);
    if (repository) await deleteRefs(repository, 'refs/quicksave/', () => false);
  }
  site.close();
  new Faults(site.root).forget();
  const folder = storeFolder(site.root);
  if (!existsSync(folder)) return null;
  rmSync(folder, { recursive: true, force: true });
  if (readdirSync(dirname(folder)).length === 0) rmdirSync(dirname(folder));
  return folder;
}

export async function uninstall(site: ProjectSite, options: { purge: boolean }): Promise<UninstallResult> {
  const { root } = site;
  requireProjectFolder(root);
  const others = worktreeFolders(root).filter((folder) => folder !== root);
  const wirings = await Promise.all(AGENTS.map((agent) => agent.wiring()));
  const warnings = wirings.flatMap((wiring) => wiring.removalWarnings?.(root) ?? []);
  // The store is all the worktrees', and a hook left in any of them would make it again.
  const removed = [root, ...(options.purge ? others : [])].flatMap((folder) =>
    wirings.flatMap((wiring) => [
      ...setIgnoresBeside(folder, wiring.settingsPath, []),
      ...wiring.remove(folder).map((path) => join(folder, path)),
    ]),
  );
  const stillWired = others.filter((folder) => HOOK_DIALECTS.some((dialect) => dialect.isWired(folder)));
  const excludes = stillWired.length === 0 ? setExcludes(root, []) : [];
  const servers = await forEachServer(stillWired.length === 0 ? wirings : [], 'removed', (server) =>
    server.unregister(mainCheckout(root)),
  );
  return {
    changed: [...removed, ...excludes, ...servers.changed].map((path) => relativeTo(root, path) ?? path),
    purged: options.purge ? await purge(site) : null,
    warnings: [
      ...warnings,
      ...stillWired.map(
        (folder) => `The worktree ${folder} still has the hooks. Run \`quicksave uninstall\` there too.`,
      ),
      ...servers.warnings,
    ],
  };
}
