// A save keeps its commit alive, and with it any file that the person has since purged from their branches.
import type { BucketContext } from '../../model/bucket.js';
import { joinPath } from '../../model/paths.js';
import { objectsIn } from '../git/blobs.js';
import { type Git, lineList } from '../git/git.js';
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
  const input = lineList(commits.map(({ oid }) => oid));
  const fields = await git.fields(['diff-tree', '--stdin', '--root', '-r', '-z', '--no-renames'], { input });
  const changes: Change[] = [];
  for (let [at, commit] = [0, '']; at < fields.length; at++) {
    const [first = '', , , blob = '', status] = fields[at]?.split(' ') ?? [];
    if (status === undefined) commit = first;
    else if (status !== 'D') changes.push({ commit, path: fields[at + 1] ?? '', blob, isNew: status === 'A' });
    if (status !== undefined) at++;
  }
  return changes;
}

const withoutExtension = (path: string): string => path.replace(/(?<=[^/])\.\w+$/, '');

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
  const pathsOf = (all: Change[], { oid }: Commit, isOnlyNew = false): string[] =>
    all.flatMap(({ commit, path, isNew }) => (commit === oid && (isNew || !isOnlyNew) ? path : []));
  for (const own of dropped) {
    const [paths, added] = [new Set(pathsOf(changes, own)), new Set(pathsOf(changes, own, true))];
    // A filter keeps the time of making too, and a script makes several commits in one second.
    const isRemake = (other: Commit): boolean =>
      other.madeAt > own.madeAt ||
      (other.parents === own.parents && amends.includes(other.oid)) ||
      (other.subject === own.subject && pathsOf(theirs, other).every((path) => paths.has(path)));
    const remade = alike.find((other) => other.origin === own.origin && other.madeAt >= own.madeAt && isRemake(other));
    if (!remade || added.size === 0) continue;
    // Git does not see that a small `a.js` became `a.ts`.
    const renamed = new Set(pathsOf(theirs, remade).flatMap((path) => (paths.has(path) ? [] : withoutExtension(path))));
    const listing = ['diff-tree', '-r', '-z', '-M', '--name-only', '--diff-filter=D', own.oid, remade.oid];
    for (const path of await git.fields(listing))
      if (added.has(path) && !renamed.has(withoutExtension(path))) removed.add(path);
  }
  return removed;
}

export interface DroppedFiles {
  /** The new files of commits that no branch or worktree has, where the person's branches lack that version. */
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
  // A commit that is split leaves its other files to the next.
  const blobs = new Set((suspects.length > 0 ? await changesIn(git, kept) : []).map(({ blob }) => blob));
  for (const { path, blob } of suspects) if (blobs.has(blob)) removed.delete(path);
  const lost = suspects.filter(({ blob }) => !blobs.has(blob));
  return {
    abandoned: [
      ...new Set(lost.flatMap(({ commit, path }) => (unreachable.has(commit) ? joinPath(saved.path, path) : []))),
    ],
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
  // A commit that was on no branch has not been dropped from one.
  if (saved.branch === null) return [];
  const dropped = await objectsIn(git, revisions, '--ignore-missing', '--not', ...OWN_REFS, 'HEAD');
  const files = [...dropped].flatMap(([oid, name]) =>
    name === '' || name === oid ? [] : { oid, path: joinPath(saved.path, name) },
  );
  const paths = new Set(files.map(({ path }) => path));
  const ignored = await ignoredSince({ repositories: [saved], files: [] }, paths, context);
  return files.flatMap(({ oid, path }) => (ignored.has(path) ? `${oid} ${path}` : []));
}
