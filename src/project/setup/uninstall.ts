import { existsSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { HOOK_DIALECTS } from '../../agents/hook-registry.js';
import { AGENTS } from '../../agents/registry.js';
import type { Wiring } from '../../model/hook.js';
import { relativeTo } from '../../model/paths.js';
import { copiesFolder } from '../../store/machine-folder.js';
import { forgetPassword } from '../../sync/address.js';
import { remotesIn } from '../../sync/tables.js';
import { migrateBases } from '../../workspace/bases/migrate.js';
import { worktreeFolders } from '../../workspace/git/folders.js';
import { repositoryAt } from '../../workspace/git/repository.js';
import { Faults } from '../faults.js';
import { mainCheckout, requireBelowHome, storeFolder, wiredCheckout } from '../location.js';
import type { ProjectSite } from '../project-site.js';
import { requireHooksUnused } from '../runs/locks.js';
import { forgetWorktreeNames, worktreeName, worktreeNames } from '../worktree-names.js';
import { setExcludes, setIgnoresBeside } from './excludes.js';
import { forEachServer } from './own-server.js';
import { removeSkill, skillRemovalWarnings } from './skill.js';

export interface UninstallResult {
  /** The files that our entries were taken out of. */
  changed: string[];
  /** The store's folder, if it was deleted. */
  purged: string | null;
  warnings: string[];
}

async function purge(site: ProjectSite): Promise<string | null> {
  // A store that cannot be opened has not had its refs taken out.
  await migrateBases(site.root, []);
  for (const row of await site.run('read', async () => remotesIn(site.store())).catch(() => [])) forgetPassword(row);
  site.close();
  new Faults(site.root).forget();
  // They are not redacted, and any other project's are made again when they are needed.
  rmSync(copiesFolder(), { recursive: true, force: true });
  const folder = storeFolder(site.root);
  if (!existsSync(folder)) return null;
  rmSync(folder, { recursive: true, force: true });
  forgetWorktreeNames(site.root);
  if (readdirSync(dirname(folder)).length === 0) rmdirSync(dirname(folder));
  return folder;
}

/** A file with nothing left in it is deleted, unless the user had committed it like that. */
async function unwire(folder: string, wiring: Wiring): Promise<string[]> {
  const [ignores, changed] = [
    setIgnoresBeside(folder, wiring, []),
    [...removeSkill(folder, wiring), ...wiring.remove(folder)],
  ];
  for (const path of changed.filter((name) => !isAbsolute(name) && !existsSync(join(folder, name)))) {
    const git = repositoryAt(folder)?.git;
    const staged = await git?.lookUp(['cat-file', 'blob', `:${path}`]);
    if (typeof staged === 'string' && !/quicksave/i.test(staged)) await git?.lookUp(['checkout-index', '--', path]);
  }
  return [...ignores, ...changed.map((path) => resolve(folder, path))];
}

/** Several agents share one skill. */
function removalWarnings(folder: string, wirings: readonly Wiring[]): string[] {
  const all = wirings.flatMap((wiring) => [
    ...(wiring.removalWarnings?.(folder) ?? []),
    ...skillRemovalWarnings(folder, wiring),
  ]);
  return [...new Set(all)];
}

export async function uninstall(site: ProjectSite, options: { purge: boolean }): Promise<UninstallResult> {
  const { root } = site;
  requireBelowHome(root);
  const others = worktreeFolders(root).filter((folder) => folder !== root);
  const borrowers = others.filter((folder) => HOOK_DIALECTS.some((dialect) => wiredCheckout(dialect, folder) === root));
  requireHooksUnused(site, options.purge ? worktreeNames(root) : [root, ...borrowers].map(worktreeName));
  const wirings = await Promise.all(AGENTS.map((agent) => agent.wiring()));
  // The store is all the worktrees', and a hook left in any of them would make it again.
  const folders = [root, ...(options.purge ? others : [])];
  const warnings = folders.flatMap((folder) =>
    removalWarnings(folder, wirings).map((text) => (folder === root ? text : `In ${folder}: ${text}`)),
  );
  const removed: string[] = [];
  for (const folder of folders) for (const wiring of wirings) removed.push(...(await unwire(folder, wiring)));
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
