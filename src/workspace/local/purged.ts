// A save keeps its commit alive, and with it any file that the person has since purged from their branches.
import type { BucketContext } from '../../model/bucket.js';
import { joinPath } from '../../model/paths.js';
import { objectsIn } from '../git/blobs.js';
import { type Git, lineList } from '../git/git.js';
import type { SavedRepository } from '../manifest.js';
import { ignoredSince } from './given-up.js';

/** A load puts a dropped commit on a branch of ours, which does not make it one of the person's again. */
const OWN_REFS = ['--exclude=quicksave/*', '--branches', '--tags'];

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

/** The new files of dropped commits that were made again without them. The reflogs know of a branch that has since gone. */
async function takenOut(git: Git, tip: string, dropped: Commit[], changes: Change[]): Promise<Set<string>> {
  const since = `--max-age=${dropped.reduce((least, { madeAt }) => Math.min(least, madeAt), Date.now())}`;
  const origins = new Set(dropped.map(({ origin }) => origin));
  const later = await commitsIn(git, `^${tip}\n`, since, ...OWN_REFS, '--reflog');
  const alike = later.filter(({ origin }) => origins.has(origin));
  const removed = new Set<string>();
  if (alike.length === 0) return removed;
  const [theirs, amends] = await Promise.all([
    changesIn(git, alike),
    git.lines(['rev-list', '--walk-reflogs', '--all', '--grep-reflog=^commit (amend)']),
  ]);
  for (const { oid, origin, madeAt, parents, subject } of dropped) {
    const own = changes.filter(({ commit }) => commit === oid);
    const paths = new Set(own.map(({ path }) => path));
    const added = new Set(own.flatMap(({ path, isNew }) => (isNew ? path : [])));
    // A script makes several commits in one second, so the time alone does not tell.
    const isRemake = (other: Commit): boolean =>
      (other.parents === parents && amends.includes(other.oid)) ||
      (other.subject === subject && theirs.every(({ commit, path }) => commit !== other.oid || paths.has(path)));
    const remade = alike.find((other) => other.origin === origin && other.madeAt >= madeAt && isRemake(other));
    if (!remade || added.size === 0) continue;
    const listing = ['diff-tree', '-r', '-z', '-M', '--name-only', '--diff-filter=D', oid, remade.oid];
    for (const path of await git.fields(listing)) if (added.has(path)) removed.add(path);
  }
  if (removed.size === 0) return removed;
  // A commit that is split leaves its other files to the next.
  const kept = await changesIn(git, await commitsIn(git, `^${tip}\n`, since, ...OWN_REFS));
  const blobs = new Set(kept.map(({ blob }) => blob));
  for (const { path, blob } of changes) if (blobs.has(blob)) removed.delete(path);
  return removed;
}

export interface DroppedFiles {
  /** Those that the dropped commits change. */
  paths: string[];
  /** Those that were taken out as a commit was made again. One that was dropped whole may be work to recover. */
  takenOut: Set<string>;
}

/** About the commits among `revisions` that the person's branches no longer have. */
export async function droppedFiles(git: Git, saved: SavedRepository, revisions: string): Promise<DroppedFiles> {
  // A commit that was on no branch has not been dropped from one.
  const dropped = saved.branch === null ? [] : await commitsIn(git, revisions, '--not', ...OWN_REFS);
  if (dropped.length === 0) return { paths: [], takenOut: new Set() };
  const changes = await changesIn(git, dropped);
  const inProject = (paths: Iterable<string>): Set<string> =>
    new Set(Array.from(paths, (path) => joinPath(saved.path, path)));
  return {
    paths: [...inProject(changes.map(({ path }) => path))],
    takenOut: inProject(await takenOut(git, `${saved.commit}`, dropped, changes)),
  };
}

/** The files that only dropped commits have, and that have been ignored since, each as its id and its path. */
export async function ignoredBlobs(
  git: Git,
  saved: SavedRepository,
  revisions: string,
  context: BucketContext,
): Promise<string[]> {
  if (saved.branch === null) return [];
  const dropped = await objectsIn(git, revisions, '--ignore-missing', '--not', ...OWN_REFS, 'HEAD');
  const files = [...dropped].flatMap(([oid, name]) =>
    name === '' || name === oid ? [] : { oid, path: joinPath(saved.path, name) },
  );
  const paths = new Set(files.map(({ path }) => path));
  const ignored = await ignoredSince({ repositories: [saved], files: [] }, paths, context);
  return files.flatMap(({ oid, path }) => (ignored.has(path) ? `${oid} ${path}` : []));
}
