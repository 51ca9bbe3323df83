// A save keeps its commit alive, and with it any file that the person has since purged from their branches.
import type { BucketContext } from '../../model/bucket.js';
import { joinPath } from '../../model/paths.js';
import { objectsIn } from '../git/blobs.js';
import { resolveCommit } from '../git/commits.js';
import type { Git } from '../git/git.js';
import { changesOfCommits, treeEntries } from '../git/trees.js';
import type { SavedRepository } from '../manifest.js';
import { ignoredSince } from './given-up.js';

/** A load puts a dropped commit on a branch of ours, which does not make it one of the person's again. */
const OWN_REFS = ['--exclude=quicksave/*', '--branches', '--tags'];
const EVERY_HEAD = ['--exclude=refs/*', '--all'];

interface Commit {
  oid: string;
  /** Its author and the time of writing, which an amend, a rebase and a filter all keep. */
  origin: string;
  madeAt: number;
  parents: string;
  subject: string;
}

interface Change {
  commit: string;
  path: string;
  blob: string;
  isNew: boolean;
}

async function commitsIn(git: Git, revisions: string, ...more: string[]): Promise<Commit[]> {
  const listing = ['rev-list', '--ignore-missing', '--format=%H%x00%ct%x00%at %ae%x00%P%x00%s', '--stdin', ...more];
  return (await git.lines(listing, { input: revisions })).flatMap((line) => {
    const [oid = '', madeAt, origin, parents = '', subject = ''] = line.split('\0');
    return origin === undefined ? [] : { oid, origin, madeAt: Number(madeAt), parents, subject };
  });
}

async function changesIn(git: Git, commits: Commit[]): Promise<Change[]> {
  const changes = await changesOfCommits(
    git,
    commits.map(({ oid }) => oid),
  );
  return changes.flatMap(({ commit, path, before, after }) =>
    after ? { commit, path, blob: after.oid, isNew: !before } : [],
  );
}

/** Git does not see that a small `a.js` became `a.ts`. */
const asScript = (path: string): string => path.replace(/\.[cm]?[jt]sx?$/, '.js');

function byCommit(changes: Change[]): Map<string, Change[]> {
  const groups = new Map<string, Change[]>();
  for (const change of changes) if (!groups.get(change.commit)?.push(change)) groups.set(change.commit, [change]);
  return groups;
}

/** The new files of dropped commits that were made again without them. `later` are the commits that may be the remakes. */
async function takenOut(git: Git, dropped: Commit[], changes: Change[], later: Commit[]): Promise<Set<string>> {
  const origins = new Set(dropped.map(({ origin }) => origin));
  const alike = later.filter(({ origin }) => origins.has(origin));
  const removed = new Set<string>();
  if (alike.length === 0) return removed;
  const [theirs, amends] = await Promise.all([
    changesIn(git, alike),
    git.lines(['rev-list', '--walk-reflogs', '--all', '--grep-reflog=^commit (amend)']),
  ]);
  const groups = byCommit([...changes, ...theirs]);
  const pathsOf = ({ oid }: Commit): string[] => groups.get(oid)?.map(({ path }) => path) ?? [];
  for (const own of dropped) {
    const paths = new Set(pathsOf(own));
    // A filter keeps the time of making too, and a script gives several commits one date.
    const isRemake = (other: Commit): boolean => {
      const [isLater, shared] = [other.madeAt > own.madeAt, pathsOf(other).filter((path) => paths.has(path))];
      if (amends.includes(other.oid) && (isLater || other.parents === own.parents)) return true;
      return (
        (isLater && shared.length > 0) || (other.subject === own.subject && shared.length === pathsOf(other).length)
      );
    };
    const remade = alike.find((other) => other.origin === own.origin && other.madeAt >= own.madeAt && isRemake(other));
    if (!remade) continue;
    const staying = new Set(pathsOf(remade).map(asScript));
    const lacking = new Set(
      groups.get(own.oid)?.flatMap(({ path, isNew }) => (isNew && !staying.has(asScript(path)) ? path : [])),
    );
    const listing = ['diff-tree', '-r', '-z', '-M', '--name-only', '--diff-filter=D', own.oid, remade.oid];
    for (const path of lacking.size > 0 ? await git.fields(listing) : []) if (lacking.has(path)) removed.add(path);
  }
  return removed;
}

export interface DroppedFiles {
  /** The new files of commits that no branch or worktree has, unless HEAD or a newer commit has one of that name. */
  abandoned: string[];
  /** What was taken out as a commit was made again, each as its id and its path. One that was dropped whole may be work to recover. */
  takenOut: string[];
}

/** About the commits among `revisions` that the person's branches do not have. Null if there are none. */
export async function droppedFiles(git: Git, saved: SavedRepository, revisions: string): Promise<DroppedFiles | null> {
  const dropped = await commitsIn(git, revisions, '--not', ...OWN_REFS);
  if (dropped.length === 0) return null;
  const since = `--max-age=${dropped.reduce((least, { madeAt }) => Math.min(least, madeAt), Date.now())}`;
  const beyond = `^${saved.commit}\n`;
  const [changes, nowhere, kept, everMade] = await Promise.all([
    changesIn(git, dropped),
    commitsIn(git, revisions, '--not', '--branches', '--tags', ...EVERY_HEAD),
    commitsIn(git, beyond, since, ...OWN_REFS, ...EVERY_HEAD),
    // The reflogs know of a branch that has since been squashed and deleted.
    commitsIn(git, beyond, since, ...OWN_REFS, '--reflog'),
  ]);
  const removed = await takenOut(git, dropped, changes, everMade);
  const unreachable = new Set(nowhere.map(({ oid }) => oid));
  const suspects = changes.filter(({ commit, path, isNew }) => removed.has(path) || (isNew && unreachable.has(commit)));
  if (suspects.length === 0) return { abandoned: [], takenOut: [] };
  const head = await resolveCommit(git, 'HEAD');
  const [newer, inHead] = await Promise.all([
    changesIn(git, kept),
    head === null ? null : treeEntries(git, head, [...new Set(suspects.map(({ path }) => path))]),
  ]);
  // A commit that is split leaves its other files to the next.
  const [blobs, paths] = [new Set(newer.map(({ blob }) => blob)), new Set(newer.map(({ path }) => path))];
  for (const { path, blob } of suspects) if (blobs.has(blob)) removed.delete(path);
  const lost = suspects.filter(({ blob }) => !blobs.has(blob));
  const abandoned = lost.filter(
    ({ commit, path }) => unreachable.has(commit) && !paths.has(path) && !inHead?.has(path),
  );
  return {
    abandoned: [...new Set(abandoned.map(({ path }) => joinPath(saved.path, path)))],
    takenOut: lost.flatMap(({ blob, path }) => (removed.has(path) ? `${blob} ${joinPath(saved.path, path)}` : [])),
  };
}

/** The files that only dropped commits have, and that have been ignored since, each as its id and its path. */
export async function ignoredBlobs(
  git: Git,
  saved: SavedRepository,
  revisions: string,
  context: BucketContext,
): Promise<string[]> {
  const dropped = await objectsIn(git, revisions, '--ignore-missing', '--not', ...OWN_REFS, 'HEAD');
  const files = [...dropped].flatMap(([oid, name]) =>
    name === '' || name === oid ? [] : { oid, path: joinPath(saved.path, name) },
  );
  const paths = new Set(files.map(({ path }) => path));
  const ignored = await ignoredSince({ repositories: [saved], files: [] }, paths, context);
  return files.flatMap(({ oid, path }) => (ignored.has(path) ? `${oid} ${path}` : []));
}
