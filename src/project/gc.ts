import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { forgetFolders } from '../memory/folder/folder.js';
import { QuicksaveError } from '../model/errors.js';
import { collect, type GcResult } from '../saves/gc.js';
import { withIndex } from '../sessions/search/index-file.js';
import { pruneIndex } from '../sessions/search/update.js';
import { rebuildIfOwed } from '../store/erase.js';
import { noteSweep } from '../store/sweep.js';
import { storeFolder } from './location.js';
import { hasUserMemory } from './memory/places.js';
import type { ProjectSite } from './project-site.js';
import { searchIndexPath, searchSources } from './search.js';
import { storeCapBytes } from './settings.js';
import { worktreeNames } from './worktree-names.js';

export interface GcOptions {
  /** The disk cap. By default `QUICKSAVE_MAX_STORE_MB`, or the plan's. */
  maxBytes?: number;
  dryRun?: boolean;
}

/** A worktree that is being made has its cache before git lists it. */
const FRESH_MS = 3_600_000;

function removeDeadCaches(root: string, alive: ReadonlySet<string>): void {
  for (const folder of ['cache', 'live'].map((name) => join(storeFolder(root), name)).filter(existsSync)) {
    for (const name of readdirSync(folder).filter((one) => one.startsWith('worktree-') && !alive.has(one)))
      if (Date.now() - statSync(join(folder, name)).mtimeMs > FRESH_MS)
        rmSync(join(folder, name), { recursive: true, force: true });
  }
}

export async function gc(
  site: ProjectSite,
  { maxBytes: given, dryRun = false }: GcOptions,
  mayRebuild = true,
): Promise<GcResult> {
  const maxBytes = given ?? storeCapBytes(await site.readPlan());
  if (!(maxBytes > 0))
    throw new QuicksaveError('bad-argument', 'The disk cap must be a positive size.', 'For example: --max-size 500MB');
  return site.run('inspect', async (draft) => {
    if (mayRebuild && !dryRun && hasUserMemory()) rebuildIfOwed((await site.shelves()).for('user').shelf.store);
    if (site.cacheFolder() === null) return { removed: [], kept: 0, freedBytes: 0, bytes: 0, warnings: [], dryRun };
    const worktrees = worktreeNames(site.root);
    const result = await collect(site, draft, {
      maxBytes,
      worktrees,
      dryRun,
      mayRebuild,
      beforeExpiry: async (saves, isKept) =>
        (await import('./learn-secrets.js')).learnBeforeRemoval(site, draft, saves, isKept),
    });
    if (dryRun) return result;
    removeDeadCaches(site.root, worktrees);
    forgetFolders(site.store(), worktreeNames(site.root));
    const index = searchIndexPath(site);
    if (index !== null && existsSync(index))
      withIndex(index, (opened) => pruneIndex(opened, searchSources(site, draft)));
    return result;
  });
}

/** The attempt is noted first, so that one which fails or runs out of time is not made again at every hook. */
export async function collectInHook(site: ProjectSite): Promise<void> {
  await site.run('record', async () => noteSweep(site.store()));
  for (const warning of (await gc(site, {}, false)).warnings) site.onNotice(warning);
}
