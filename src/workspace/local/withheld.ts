import type { BucketContext, TravelContext } from '../../model/bucket.js';
import { below, covers, isWithin, joinPath } from '../../model/paths.js';
import { PLAN_FILE } from '../../model/plan.js';
import { Disk } from '../disk.js';
import { type Git, lineList } from '../git/git.js';
import { ignoredOnDisk } from '../ignore-rules.js';
import { localTree } from '../local-tree.js';
import { changedPaths, excludesOf, ownerOf, type Shield, type WorkspaceManifest } from '../manifest.js';
import { pathMatcher } from '../path-matcher.js';
import { isInRuns } from '../runs/known.js';
import { sidecarOwner } from '../sqlite/files.js';
import { versionControlFolderOf } from '../version-control.js';
import { ignoredSince, repositoriesIgnoredSince } from './given-up.js';
import { isOverPurged, PURGED, rewoundShields, shieldFinder } from './shields.js';

const IGNORED_SINCE = 'it has been ignored since the save';
const RETRACKED = 'it was ignored until a load took that rule away; to make its changes ordinary work, commit them';
export const ARRIVED = 'it was loaded as work, but counts as ignored here';
/** A machine's newest copy has all its work, but two clones can share a machine's name. */
const COPIES_A_MACHINE = 5;

/** Whether the file has been committed here, and `base` has a change to it, beyond the `earlier` commits. A pull is no consent. */
async function isCommittedSince(git: Git, base: string, earlier: string[], path: string): Promise<boolean> {
  const made = await git.lines(['rev-list', '--walk-reflogs', '--all', '--grep-reflog=^commit', '--', path]);
  const beyond = async (tips: string[]): Promise<string[]> =>
    git.lines(['rev-list', '--ignore-missing', '--stdin', '--', path], {
      input: lineList([...tips, ...earlier.map((commit) => `^${commit}`)]),
    });
  const [own, inBase] = await Promise.all([beyond(made), beyond([base])]);
  return inBase.length > 0 && own.some((commit) => made.includes(commit));
}

/** The files whose changes a rewind brought back from before they were ignored, and that the person has not committed to since. */
async function stillRewound(
  changed: ReadonlySet<string>,
  manifest: WorkspaceManifest,
  context: BucketContext,
): Promise<Set<string>> {
  const held = new Set<string>();
  const shielded = rewoundShields(context).flatMap(({ paths, commits }) =>
    paths.filter((path) => changed.has(path)).map((path) => ({ path, commits })),
  );
  const gits = shielded.length > 0 ? (await localTree(manifest, context)).gits : null;
  for (const { path, commits } of shielded) {
    const owner = ownerOf(manifest, path);
    const git = owner?.commit && gits?.get(owner.path);
    if (!git || !(await isCommittedSince(git, `${owner.commit}`, commits, below(owner.path, path)))) held.add(path);
  }
  return held;
}

/** Why a file of a save must stay home, by the rules of its time or those of now. Null if it need not. */
export async function keptHomeIn(
  manifest: WorkspaceManifest,
  inForce: Shield[],
  context: BucketContext,
): Promise<(path: string) => string | null> {
  const shields = [...inForce, ...(manifest.shields ?? [])];
  const shieldOver = await shieldFinder(shields, context);
  const changed = new Set(changedPaths(manifest));
  const databases = [...changed].flatMap((path) => sidecarOwner(path) ?? []);
  const ignored = await ignoredSince(manifest, new Set([...changed, ...databases]), context);
  const repositories = await repositoriesIgnoredSince(manifest, context);
  const shielded = manifest.repositories.flatMap(({ path, kind }) =>
    kind === 'nested' && shieldOver(path, 'ignored') ? path : [],
  );
  const added = shielded.length > 0 ? await (await localTree(manifest, context)).inIndex(shielded) : null;
  const shieldedRepositories = shielded.filter((path) => !added?.has(path));
  const rewound = await stillRewound(changed, manifest, context);
  const isIgnored = ignoredOnDisk(context.root, excludesOf(manifest));
  const isIncluded = pathMatcher(context.plan.paths.include);
  const untracked = new Set(manifest.files.filter(({ change }) => change === 'added').map(({ path }) => path));
  for (const repository of manifest.repositories)
    for (const { path } of repository.staged) untracked.delete(joinPath(repository.path, path));
  // `git reset --soft` stages a file too, so only a commit shows that one which was purged may leave.
  const purged = new Set(shields.filter(isOverPurged).flatMap(({ paths }) => paths));
  const committed = purged.size > 0 ? await (await localTree(manifest, context)).inBase(purged) : purged;
  const isPlanned = pathMatcher(manifest.planned?.include);
  // A safety save holds the ignored files that its load replaced.
  const held = new Set(manifest.files.flatMap(({ path, change }) => (change === 'ignored' ? path : [])));
  return (path) => {
    if (held.has(path) && !isPlanned(path, false) && path !== PLAN_FILE) return 'it is ignored';
    if (isIncluded(path, false)) return null;
    const excluded = shieldOver(path, 'excluded');
    if (excluded) return excluded.reason;
    if (isInRuns(manifest.runs, path)) return null;
    if (covers(repositories, path)) return IGNORED_SINCE;
    const around = shieldedRepositories.find((one) => isWithin(one, path));
    if (around !== undefined) return shieldOver(around, 'ignored')?.reason ?? null;
    if (purged.has(path) && !committed.has(path)) return PURGED;
    if (!untracked.has(path)) return ignored.has(path) ? IGNORED_SINCE : rewound.has(path) ? RETRACKED : null;
    if (versionControlFolderOf(path) !== null) return "it is a version control system's own";
    const [database, repository] = [sidecarOwner(path), ownerOf(manifest, path)?.path];
    if (
      database !== null &&
      (isIgnored(database) || ignored.has(database) || shieldOver(database, 'ignored', repository))
    )
      return `it is a part of ${database}, which is ignored`;
    if (ignored.has(path)) return IGNORED_SINCE;
    return shieldOver(path, 'ignored', repository)?.reason ?? null;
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
