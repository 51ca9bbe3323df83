import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { joinPath, parentsOf, relativeTo } from '../../model/paths.js';
import { hasStore } from '../../store/folder.js';
import { gitFoldersAt, readIfPresent } from '../../workspace/git/folders.js';
import { IgnoreRules } from '../../workspace/ignore-rules.js';
import { addToList } from '../../workspace/runs/known.js';
import { isTooBroad, locate, runList, storeFolder } from '../location.js';

/** Whether a plain folder's first save will come upon the run by itself. */
function isInPlainSight(root: string, run: string): boolean {
  const signs = ['contract.md', 'progress.md', 'state.json', 'feature_list.json'].map((name) => joinPath(run, name));
  const rules = ['', ...parentsOf(signs[0] ?? '')].reduce(
    (above, folder) => above.with(folder, readIfPresent(join(root, folder, '.gitignore'))),
    new IgnoreRules(),
  );
  return !signs.some((path) => rules.ignores(path, false));
}

/**
 * Has the saves of the project at `root` hold this run's folder from now on, or those of the folder's own project if it
 * lies elsewhere. `folder` is absolute. No store is made for it.
 */
export function registerRun(root: string, folder: string): void {
  if (!existsSync(join(folder, 'contract.md'))) return;
  const real = realpathSync.native(folder);
  for (const top of new Set([root, locate(real, false).root])) {
    const run = relativeTo(top, real);
    if (run === null || isTooBroad(top)) continue;
    const isProject = gitFoldersAt(top) !== null || hasStore(storeFolder(top));
    if (isProject || (top === root && !isInPlainSight(top, run))) addToList(runList(top), [run]);
  }
}
