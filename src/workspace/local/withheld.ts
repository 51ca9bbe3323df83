import type { BucketContext } from '../../model/bucket.js';
import { joinPath } from '../../model/paths.js';
import { ignoredOnDisk } from '../ignore-rules.js';
import { excludesOf, type WorkspaceManifest } from '../manifest.js';
import { pathMatcher } from '../path-matcher.js';
import { isInRuns } from '../runs/known.js';
import { sidecarOwner } from '../sqlite/files.js';
import { versionControlFolderOf } from '../version-control.js';
import { shieldFinder, shieldsOf } from './shields.js';

/** Why a file of a save must stay home now, though no rule said so when the save was made. Null if it need not. */
export async function keptHomeSince(
  manifest: WorkspaceManifest,
  context: BucketContext,
): Promise<(path: string) => string | null> {
  const shieldOver = await shieldFinder(shieldsOf(context), context);
  const isIgnored = ignoredOnDisk(context.root, excludesOf(manifest));
  const isIncluded = pathMatcher(context.plan.paths.include);
  const untracked = new Set(manifest.files.filter(({ change }) => change === 'added').map(({ path }) => path));
  const present = new Set(manifest.files.filter(({ content }) => content).map(({ path }) => path));
  for (const repository of manifest.repositories)
    for (const { path: name, entries } of repository.staged) {
      const path = joinPath(repository.path, name);
      // After `git rm --cached`, only the commit still has the file.
      if (entries.length === 0 && present.has(path)) untracked.add(path);
      else untracked.delete(path);
    }
  return (path) => {
    if (isIncluded(path, false)) return null;
    const excluded = shieldOver(path, 'excluded');
    if (excluded) return excluded.reason;
    if (!untracked.has(path) || isInRuns(manifest.runs, path)) return null;
    if (versionControlFolderOf(path) !== null) return "it is a version control system's own";
    const database = sidecarOwner(path);
    if (database !== null && (isIgnored(database) || shieldOver(database, 'ignored')))
      return `it is a part of ${database}, which is ignored`;
    if (isIgnored(path)) return 'it has been ignored since the save';
    return shieldOver(path, 'ignored')?.reason ?? null;
  };
}
