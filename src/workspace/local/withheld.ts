import type { BucketContext, TravelContext } from '../../model/bucket.js';
import { covers, joinPath } from '../../model/paths.js';
import { ignoredOnDisk } from '../ignore-rules.js';
import { ignoredPaths } from '../ignored-paths.js';
import { localTree } from '../local-tree.js';
import { excludesOf, isUncommitted, type WorkspaceManifest } from '../manifest.js';
import { pathMatcher } from '../path-matcher.js';
import { isInRuns } from '../runs/known.js';
import { sidecarOwner } from '../sqlite/files.js';
import { versionControlFolderOf } from '../version-control.js';
import { shieldFinder, shieldsOf } from './shields.js';

const IGNORED_SINCE = 'it has been ignored since the save';
const RECENT_COPIES = 5;

/** Why a file of a save must stay home now, though no rule said so when the save was made. Null if it need not. */
export async function keptHomeSince(
  manifest: WorkspaceManifest,
  context: BucketContext,
): Promise<(path: string) => string | null> {
  const shieldOver = await shieldFinder(shieldsOf(context), context);
  const isIgnored = ignoredOnDisk(context.root, excludesOf(manifest));
  const isIncluded = pathMatcher(context.plan.paths.include);
  const untracked = new Set(manifest.files.filter(({ change }) => change === 'added').map(({ path }) => path));
  for (const repository of manifest.repositories)
    for (const { path } of repository.staged) untracked.delete(joinPath(repository.path, path));
  // No rule applies to a file for as long as git tracks it.
  const matched = manifest.files.flatMap((entry) =>
    entry.content && isUncommitted(entry) && !untracked.has(entry.path) && isIgnored(entry.path) ? entry.path : [],
  );
  const gits = matched.length > 0 && (await localTree({ ...manifest, files: [] }, context)).gits;
  const ignoredNow = new Set(gits ? await ignoredPaths(context.root, gits) : []);
  const givenUp = new Set(matched.filter((path) => covers(ignoredNow, path)));
  return (path) => {
    if (isIncluded(path, false)) return null;
    const excluded = shieldOver(path, 'excluded');
    if (excluded) return excluded.reason;
    if (isInRuns(manifest.runs, path)) return null;
    if (!untracked.has(path)) return givenUp.has(path) ? IGNORED_SINCE : null;
    if (versionControlFolderOf(path) !== null) return "it is a version control system's own";
    const database = sidecarOwner(path);
    if (database !== null && (isIgnored(database) || shieldOver(database, 'ignored')))
      return `it is a part of ${database}, which is ignored`;
    if (isIgnored(path)) return IGNORED_SINCE;
    return shieldOver(path, 'ignored')?.reason ?? null;
  };
}

/** Files that arrived as another machine's work, and count as ignored here. Unless they are named, it would take them for deleted. */
export function ignoredArrivals({ files, local }: WorkspaceManifest, { copiesBefore }: TravelContext): string[] {
  const listed = new Set(files.map(({ path }) => path));
  const ignored = (local?.files ?? []).map(({ path }) => path).filter((path) => !listed.has(path));
  const copies = ignored.length > 0 ? copiesBefore().sort((a, b) => b.at.localeCompare(a.at)) : [];
  const arrived = new Set(
    copies
      .slice(0, RECENT_COPIES)
      .flatMap(({ manifest }) => (manifest() as WorkspaceManifest | null)?.files ?? [])
      .flatMap(({ path, change }) => (change === 'added' ? path : [])),
  );
  return ignored.filter((path) => arrived.has(path));
}
