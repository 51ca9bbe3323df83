import type { BucketContext } from '../../model/bucket.js';
import { joinPath, parentsOf } from '../../model/paths.js';
import { ignoredOnDisk } from '../ignore-rules.js';
import { excludesOf, type WorkspaceManifest } from '../manifest.js';
import { pathMatcher } from '../path-matcher.js';
import { isInRuns } from '../runs/known.js';
import { sidecarOwner } from '../sqlite/files.js';
import { versionControlFolderOf } from '../version-control.js';
import { reasonFor, shieldsOf } from './shields.js';

/** Why a file of a save must stay home now, though no rule said so when the save was made. Null if it need not. */
export function keptHomeSince(manifest: WorkspaceManifest, context: BucketContext): (path: string) => string | null {
  const shields = new Map(shieldsOf(context).map((shield) => [shield.path, shield]));
  const isIgnored = ignoredOnDisk(context.root, excludesOf(manifest));
  const isIncluded = pathMatcher(context.plan.paths.include);
  const untracked = new Set(manifest.files.filter(({ change }) => change === 'added').map(({ path }) => path));
  for (const repository of manifest.repositories)
    for (const { path } of repository.staged) untracked.delete(joinPath(repository.path, path));
  return (path) => {
    if (isIncluded(path, false)) return null;
    const shield = [...parentsOf(path), path].flatMap((one) => shields.get(one) ?? [])[0];
    if (shield?.was === 'excluded') return reasonFor(shield);
    if (!untracked.has(path) || isInRuns(manifest.runs, path)) return null;
    if (versionControlFolderOf(path) !== null) return "it is a version control system's own";
    const database = sidecarOwner(path);
    if (database !== null && (isIgnored(database) || shields.has(database)))
      return `it is a part of ${database}, which is ignored`;
    if (isIgnored(path)) return 'it has been ignored since the save';
    return shield ? reasonFor(shield) : null;
  };
}
