// What a save holds as work may have been ignored since, or taken out of git.
import type { BucketContext } from '../../model/bucket.js';
import { below, joinPath } from '../../model/paths.js';
import { Disk } from '../disk.js';
import { readHead, resolveCommit } from '../git/commits.js';
import { excludesNow } from '../git/excludes.js';
import { worktreeFolders } from '../git/folders.js';
import { type Repository, repositoryAt } from '../git/repository.js';
import { indexEntries } from '../git/trees.js';
import { ignoredOnDisk } from '../ignore-rules.js';
import { ignoredBySave } from '../load/saved-ignores.js';
import { localTree } from '../local-tree.js';
import { excludesOf, type FileEntry, groupByOwner, type SavedRepository, type WorkspaceManifest } from '../manifest.js';
import type { SavedTree } from '../saved-tree.js';

/** How one checkout or commit stands to some paths. */
interface View {
  commit: string | null;
  /** What its rules match, tracked or not. */
  matched: Set<string>;
  tracked: Set<string>;
  isOnDisk(path: string): boolean;
}

const ignoredIn = ({ matched, tracked }: View): string[] => [...matched].filter((path) => !tracked.has(path));

/** One repository of a save, with the save's files. */
type Saved = SavedRepository & { files?: FileEntry[] };

function treeAt({ files = [], ...repository }: Saved, context: BucketContext): Promise<SavedTree> {
  return localTree({ scope: 'project', repositories: [repository], files, leftOut: [], missing: [] }, context);
}

async function viewOfCommit(repository: Saved, paths: string[], context: BucketContext): Promise<View> {
  const tree = await treeAt(repository, context);
  const [matched, tracked] = await Promise.all([ignoredBySave(tree, paths, context), tree.inBase(paths)]);
  return { commit: repository.commit, matched, tracked, isOnDisk: () => false };
}

/** Unless `isTrackedWanted`, git is asked only about the paths that a rule matches, which are most often none. */
async function viewOfCheckout(
  { folder, git }: Repository,
  now: SavedRepository,
  paths: string[],
  isTrackedWanted = false,
): Promise<View> {
  const [disk, isIgnored] = [new Disk(folder), ignoredOnDisk(folder, new Map([['', now.excludes]]))];
  const all = paths.map((path) => below(now.path, path));
  const matched = all.filter(isIgnored);
  const names = isTrackedWanted ? all : matched;
  const inProject = (some: Iterable<string>): Set<string> =>
    new Set(Array.from(some, (one) => joinPath(now.path, one)));
  return {
    commit: now.commit,
    matched: inProject(matched),
    tracked: inProject(names.length > 0 ? (await indexEntries(git, names)).keys() : []),
    isOnDisk: (path) => disk.stat(below(now.path, path)) !== undefined,
  };
}

/** The save's own branch: as another worktree has it, or else as it was last committed. */
async function viewOfBranch(
  repository: Repository,
  now: Saved,
  paths: string[],
  context: BucketContext,
): Promise<View | null> {
  const commit = await resolveCommit(repository.git, `refs/heads/${now.branch}`);
  if (commit === null) return null;
  for (const folder of worktreeFolders(repository.folder).slice(1)) {
    const checkout = repositoryAt(folder);
    if (checkout && (await readHead(checkout.git)).branch === now.branch)
      return viewOfCheckout(checkout, { ...now, commit }, paths, true);
  }
  return viewOfCommit({ ...now, commit }, paths, context);
}

/**
 * A save may have gone against an old rule, as with `git add --force`, and a reset or another branch lacks that work
 * without rejecting it. So an old rule counts only for a file that was taken out of git, or that `isLeft` on disk.
 */
async function meantIn(
  view: View,
  saved: Saved,
  isLeft: (path: string) => boolean,
  context: BucketContext,
): Promise<string[]> {
  const paths = ignoredIn(view);
  if (paths.length === 0) return [];
  const git = (await treeAt(saved, context)).gits.get(saved.path);
  const fork = saved.commit && view.commit && (await git?.lookUp(['merge-base', saved.commit, view.commit]));
  const [atFork, atSave] = await Promise.all([
    viewOfCommit({ ...saved, commit: fork || null, files: [] }, paths, context),
    viewOfCommit(saved, paths, context),
  ]);
  const isOld = (path: string): boolean => atFork.matched.has(path) || atSave.matched.has(path);
  return paths.filter((path) => !isOld(path) || atFork.tracked.has(path) || isLeft(path));
}

async function ignoredInRepository(
  repository: Repository,
  saved: Saved,
  paths: string[],
  context: BucketContext,
): Promise<string[]> {
  const [head, excludes] = await Promise.all([readHead(repository.git), excludesNow(repository)]);
  const isAway = saved.branch !== null && saved.branch !== head.branch;
  const here = await viewOfCheckout(repository, { ...saved, ...head, excludes }, paths);
  const there = isAway ? await viewOfBranch(repository, { ...saved, excludes, files: [] }, paths, context) : null;
  const isOnBranch = (path: string): boolean => there?.tracked.has(path) ?? false;
  const isWorkThere = (path: string): boolean => there !== null && (isOnBranch(path) || !there.matched.has(path));
  const meant = await meantIn(here, saved, (path) => here.isOnDisk(path) && !isWorkThere(path), context);
  return [
    // A file that its branch tracks may only be away because another branch is checked out.
    ...meant.filter((path) => !isOnBranch(path) || here.isOnDisk(path)),
    ...(there ? await meantIn(there, saved, there.isOnDisk, context) : []),
  ];
}

/** Those of a save's paths that have been ignored since and are not tracked, either here or on its own branch. */
export async function ignoredSince(
  manifest: Pick<WorkspaceManifest, 'repositories' | 'files'>,
  paths: Iterable<string>,
  context: BucketContext,
): Promise<Set<string>> {
  const found: string[][] = [];
  for (const [owner, group] of groupByOwner(manifest, paths)) {
    const repository = owner && repositoryAt(new Disk(context.root).absolute(owner.path));
    found.push(
      repository
        ? await ignoredInRepository(repository, { ...owner, files: manifest.files }, group, context)
        : group.filter(ignoredOnDisk(context.root, excludesOf(manifest))),
    );
  }
  return new Set(found.flat());
}

/** The nested repositories whose folders have been ignored since. */
export async function repositoriesIgnoredSince(
  { repositories, files }: WorkspaceManifest,
  context: BucketContext,
): Promise<Set<string>> {
  const found = new Set<string>();
  for (const { path } of repositories.filter(({ kind }) => kind === 'nested')) {
    const around = { repositories: repositories.filter((other) => other.path !== path), files };
    // A folder that has gone is known for one only by a name inside it.
    const name = new Disk(context.root).stat(path) ? path : `${path}/-`;
    if ((await ignoredSince(around, [name], context)).size > 0) found.add(path);
  }
  return found;
}
