import type { BucketContext, TravelContext } from '../../model/bucket.js';
import { below, covers, joinPath } from '../../model/paths.js';
import { PLAN_FILE } from '../../model/plan.js';
import { Disk } from '../disk.js';
import { readHead, resolveCommit } from '../git/commits.js';
import { repositoryAt } from '../git/repository.js';
import { indexEntries, treeEntries } from '../git/trees.js';
import { ignoredOnDisk } from '../ignore-rules.js';
import { localTree } from '../local-tree.js';
import { excludesOf, groupByOwner, isUncommitted, type WorkspaceManifest } from '../manifest.js';
import { pathMatcher } from '../path-matcher.js';
import { isInRuns } from '../runs/known.js';
import { sidecarOwner } from '../sqlite/files.js';
import { versionControlFolderOf } from '../version-control.js';
import { type Shield, shieldFinder, shieldsOf } from './shields.js';

const IGNORED_SINCE = 'it has been ignored since the save';
const RETRACKED = 'it was ignored until a load took that rule away; to make its changes ordinary work, commit them';
export const ARRIVED = 'it was loaded as work, but counts as ignored here';
/** A machine's newest copy has all its work, but two clones can share a machine's name. */
const COPIES_A_MACHINE = 5;

/** The index tells, unless the file is away because another branch is checked out. */
async function noLongerTracked(paths: string[], manifest: WorkspaceManifest, root: string): Promise<string[]> {
  const [disk, untracked] = [new Disk(root), [] as string[]];
  for (const [owner, owned] of groupByOwner(manifest, paths)) {
    const git = owner && repositoryAt(disk.absolute(owner.path))?.git;
    if (!git) continue;
    const names = owned.map((path) => below(owner.path, path));
    const isAway = owner.branch !== null && owner.branch !== (await readHead(git)).branch;
    const tip = isAway ? await resolveCommit(git, `refs/heads/${owner.branch}`) : null;
    const [indexed, onBranch] = await Promise.all([indexEntries(git, names), treeEntries(git, tip, names)]);
    for (const name of names.filter((one) => !indexed.has(one))) {
      const path = joinPath(owner.path, name);
      if (!onBranch.has(name) || disk.stat(path)) untracked.push(path);
    }
  }
  return untracked;
}

/** The files whose changes a rewind brought back from before they were ignored, and that have not been committed since. */
async function stillShielded(
  shields: Shield[],
  manifest: WorkspaceManifest,
  context: BucketContext,
): Promise<string[]> {
  const changed = new Set(manifest.files.flatMap(({ path, content }) => (content ? path : [])));
  const edited = shields
    .flatMap((shield) => ('edited' in shield ? shield.edited : []))
    .filter(([path]) => changed.has(path));
  if (edited.length === 0) return [];
  const blobs = await (await localTree(manifest, context)).blobsInBase(edited.map(([path]) => path));
  return edited.flatMap(([path, blob]) => ((blobs.get(path) ?? null) === blob ? path : []));
}

/** Why a file of a save must stay home, by the rules of its time or those of now. Null if it need not. */
export async function keptHomeIn(
  manifest: WorkspaceManifest,
  context: BucketContext,
): Promise<(path: string) => string | null> {
  const shields = shieldsOf(context);
  const shieldOver = await shieldFinder(shields, context);
  const retracked = new Set(await stillShielded(shields, manifest, context));
  const isIgnored = ignoredOnDisk(context.root, excludesOf(manifest));
  const isIncluded = pathMatcher(context.plan.paths.include);
  const untracked = new Set(manifest.files.filter(({ change }) => change === 'added').map(({ path }) => path));
  for (const repository of manifest.repositories)
    for (const { path } of repository.staged) untracked.delete(joinPath(repository.path, path));
  // No rule applies to a file for as long as git tracks it.
  const matched = manifest.files.flatMap((entry) =>
    entry.content && isUncommitted(entry) && !untracked.has(entry.path) && isIgnored(entry.path) ? entry.path : [],
  );
  const givenUp = new Set(await noLongerTracked(matched, manifest, context.root));
  const isPlanned = pathMatcher(manifest.planned?.include);
  // A safety save holds the ignored files that its load replaced.
  const held = new Set(manifest.files.flatMap(({ path, change }) => (change === 'ignored' ? path : [])));
  return (path) => {
    if (held.has(path) && !isPlanned(path, false) && path !== PLAN_FILE) return 'it is ignored';
    if (isIncluded(path, false)) return null;
    const excluded = shieldOver(path, 'excluded');
    if (excluded) return excluded.reason;
    if (isInRuns(manifest.runs, path)) return null;
    if (!untracked.has(path)) return givenUp.has(path) ? IGNORED_SINCE : retracked.has(path) ? RETRACKED : null;
    if (versionControlFolderOf(path) !== null) return "it is a version control system's own";
    const database = sidecarOwner(path);
    if (database !== null && (isIgnored(database) || shieldOver(database, 'ignored')))
      return `it is a part of ${database}, which is ignored`;
    if (isIgnored(path)) return IGNORED_SINCE;
    return shieldOver(path, 'ignored')?.reason ?? null;
  };
}

/** Files that arrived as another machine's work, and count as ignored here. Unless they are named, it would take them for deleted. */
export function ignoredArrivals(ignored: ReadonlySet<string>, { copiesBefore, root }: TravelContext): string[] {
  const copies = ignored.size > 0 ? copiesBefore().sort((a, b) => b.at.localeCompare(a.at)) : [];
  const taken = new Map<string, number>();
  const arrived = copies.flatMap(({ machine, manifest }) => {
    const newer = taken.get(machine) ?? 0;
    taken.set(machine, newer + 1);
    const { files = [], missing = [] } = (newer < COPIES_A_MACHINE && (manifest() as WorkspaceManifest | null)) || {};
    // A third machine hands on the name alone.
    return [...files.filter(({ change }) => change === 'added'), ...missing.filter(({ reason }) => reason === ARRIVED)];
  });
  const disk = new Disk(root);
  return [...new Set(arrived.map(({ path }) => path))].filter((path) => covers(ignored, path) && disk.stat(path));
}
