// Shields what a load brings back after the person has given it up.
import type { BucketContext } from '../../model/bucket.js';
import { covers, isWithin, joinPath } from '../../model/paths.js';
import { Disk } from '../disk.js';
import { resolveCommit } from '../git/commits.js';
import { repositoryAt } from '../git/repository.js';
import { ignoredOnDisk } from '../ignore-rules.js';
import { localTree } from '../local-tree.js';
import { type Content, changedPaths, excludesOf, type WorkspaceManifest } from '../manifest.js';
import type { SavedTree } from '../saved-tree.js';
import { ignoredSince, repositoriesIgnoredSince } from './given-up.js';
import { changedRules, ruleFilesIn } from './lost-rules.js';
import { idOf } from './private-files.js';
import { droppedFiles, ignoredBlobs } from './purged.js';
import { shieldStanding } from './reserves.js';
import { type PrivateFile, raiseShield, replaceShields, shieldRewound } from './shields.js';

/**
 * Call before a load brings back a save, so that what has been given up of it since stays at home.
 * `target` is where it is loaded, and `only` are the paths of a partial load. Gives the files and folders that it shields.
 */
export async function shieldGivenUp(
  tree: SavedTree,
  context: BucketContext,
  target: BucketContext,
  only: readonly string[] = [],
): Promise<string[]> {
  const { manifest } = tree;
  const repositories = manifest.repositories.flatMap((saved) => {
    const git = repositoryAt(new Disk(context.root).absolute(saved.path)) && tree.gits.get(saved.path);
    return git && saved.commit !== null ? { git, saved, commit: saved.commit } : [];
  });
  const untrackedSince = repositories.map(async ({ git, saved, commit }) => {
    const names = await git.fields(['diff-index', '--cached', '-z', '--name-only', '--diff-filter=D', commit]);
    return names.map((name) => joinPath(saved.path, name));
  });
  const returning = new Set([...changedPaths(manifest), ...(await Promise.all(untrackedSince)).flat()]);
  const ignored = [
    ...(await ignoredSince(manifest, returning, context)),
    ...(await repositoriesIgnoredSince(manifest, context)),
  ];
  const paths = ignored.filter(
    (path) => only.length === 0 || only.some((one) => isWithin(one, path) || isWithin(path, one)),
  );
  const tracked = await tree.inIndex(paths);
  const untracked = paths.filter((path) => !tracked.has(path));
  if (untracked.length > 0) raiseShield(target, { was: 'ignored', paths: untracked });
  const [commits, blobs]: [string[], string[][]] = [[], []];
  for (const { git, saved, commit } of repositories) {
    const head = (await resolveCommit(git, 'HEAD')) ?? commit;
    commits.push(commit, head);
    if (head !== commit && only.length === 0) blobs.push(await ignoredBlobs(git, saved, `${commit}\n`, context));
  }
  if (tracked.size + blobs.flat().length > 0)
    shieldRewound(target, { paths: [...tracked], commits, blobs: blobs.flat() });
  return paths;
}

/** A merge, a load of some paths, or a reset after the load leaves a purged file as a new one. Any save may have it, however new. */
export async function shieldPurged(
  { manifest, gits }: SavedTree,
  broughtBack: (path: string) => Content | null,
  context: BucketContext,
): Promise<PrivateFile[]> {
  const purged: PrivateFile[] = [];
  for (const saved of manifest.repositories) {
    const git = repositoryAt(new Disk(context.root).absolute(saved.path)) && gits.get(saved.path);
    if (!git || saved.commit === null) continue;
    const blobs = (await droppedFiles(git, saved, `${saved.commit}\n`))?.takenOut ?? [];
    if (blobs.length === 0) continue;
    const paths = blobs.map((blob) => blob.slice(blob.indexOf(' ') + 1)).filter(broughtBack);
    if (paths.length > 0) raiseShield(context, { was: 'ignored', paths, isOnlyForTravel: true, isPurged: true });
    for (const path of paths) purged.push({ path, object: idOf(broughtBack(path)), isPurged: true });
    // The load makes a branch that has gone again, which would hide that its commit was dropped.
    if (saved.branch !== null && (await resolveCommit(git, `refs/heads/${saved.branch}`)) === null)
      shieldRewound(context, { paths: [], commits: [], blobs });
  }
  return purged;
}

/** A new worktree would have none of this one's shields, and only the rules of the save that is loaded into it. */
export async function shieldBeside(
  manifest: WorkspaceManifest,
  context: BucketContext,
  target: BucketContext,
  isRewind: boolean,
): Promise<void> {
  const patterns = context.plan.paths.exclude;
  if (patterns.length > 0) raiseShield(target, { was: 'excluded', patterns });
  const { inForce, reserves, privateFiles } = await shieldStanding(context);
  replaceShields(target, [], [...inForce, ...reserves, ...privateFiles]);
  const tree = await localTree(manifest, context);
  const givenUp = new Set(await shieldGivenUp(tree, context, target));
  if (!isRewind) return;
  const written = await tree.resolve(ruleFilesIn(context.root));
  const spares = changedPaths(manifest)
    .filter((path) => !covers(givenUp, path))
    .filter(ignoredOnDisk(context.root, excludesOf(manifest)));
  for (const shield of changedRules(written, context).values())
    raiseShield(target, { ...shield, spares, isOnlyForTravel: true });
}
