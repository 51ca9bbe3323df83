// A save keeps its commit alive, and with it any file that the person has since purged from their branches.
import type { BucketContext } from '../../model/bucket.js';
import { joinPath } from '../../model/paths.js';
import { objectsIn } from '../git/blobs.js';
import { resolveCommit } from '../git/commits.js';
import { type Git, lineList } from '../git/git.js';
import type { SavedRepository } from '../manifest.js';
import { ignoredSince } from './given-up.js';

const KEPT = ['--exclude=quicksave/*', '--branches', '--tags', 'HEAD'];
const EMPTY_BLOB = /^(e69de29bb2d1|473a0f4c3be8|0{12})/;

interface Commit {
  oid: string;
  author: string;
  time: number;
}

interface Change {
  commit: string;
  path: string;
  blob: string;
  isNew: boolean;
}

async function commitsIn(git: Git, revisions: string, ...more: string[]): Promise<Commit[]> {
  const listing = ['rev-list', '--ignore-missing', '--format=%H %at %ae', '--stdin', ...more];
  return (await git.lines(listing, { input: revisions })).flatMap((line) => {
    const [oid = '', time, author = ''] = line.split(' ');
    return oid === 'commit' ? [] : { oid, author, time: Number(time) };
  });
}

async function changesIn(git: Git, commits: Commit[]): Promise<Change[]> {
  const input = lineList(commits.map(({ oid }) => oid));
  const fields = await git.fields(['diff-tree', '--stdin', '--root', '-r', '-z', '--no-renames'], { input });
  const changes: Change[] = [];
  for (let [at, commit] = [0, '']; at < fields.length; at++) {
    const [first = '', , , blob = '', status] = fields[at]?.split(' ') ?? [];
    if (status === undefined) commit = first;
    else changes.push({ commit, path: fields[++at] ?? '', blob, isNew: status === 'A' });
  }
  return changes;
}

/**
 * The new files of dropped commits that were made again without them. An amend, a rebase and a filter keep a commit's
 * author and time, and a soft reset keeps its other files. A commit that was dropped whole may be work to recover.
 */
async function takenOut(git: Git, { commit, branch }: SavedRepository, revisions: string): Promise<Set<string>> {
  const dropped = await commitsIn(git, revisions, '--not', ...KEPT);
  const stampOf = ({ author, time }: Commit): string => `${time} ${author}`;
  const [stamps, authors] = [new Set(dropped.map(stampOf)), new Set(dropped.map(({ author }) => author))];
  const since = `--max-age=${dropped.reduce((least, { time }) => Math.min(least, time), Date.now())}`;
  const tip = await resolveCommit(git, `refs/heads/${branch}`);
  const [anywhere, onBranch] = await Promise.all([
    commitsIn(git, `^${commit}\n`, since, ...KEPT),
    tip ? commitsIn(git, `${tip}\n^${commit}\n`, since) : [],
  ]);
  const twins = anywhere.filter((one) => stamps.has(stampOf(one)));
  const remade = [...onBranch.filter(({ author }) => authors.has(author)), ...twins];
  const [newest] = remade;
  if (!newest) return new Set();
  const [before, after, renames] = await Promise.all([
    changesIn(git, dropped),
    changesIn(git, remade),
    git.fields(['diff-tree', '-r', '-z', '-M', '--name-status', '--diff-filter=R', `${commit}`, newest.oid]),
  ]);
  const blobs = new Set(after.map(({ blob }) => blob).filter((blob) => !EMPTY_BLOB.test(blob)));
  const paths = new Set([...after.map(({ path }) => path), ...renames.filter((_, at) => at % 3 === 1)]);
  const twinned = new Set(twins.map(stampOf));
  const rewritten = new Set([
    ...dropped.flatMap((one) => (twinned.has(stampOf(one)) ? one.oid : [])),
    ...before.flatMap((change) => (blobs.has(change.blob) ? change.commit : [])),
  ]);
  const isLeftOut = ({ commit: by, path, blob, isNew }: Change): boolean =>
    isNew && rewritten.has(by) && !paths.has(path) && !blobs.has(blob);
  return new Set(before.filter(isLeftOut).map(({ path }) => path));
}

/** The files that only dropped commits have, and that have been ignored since or taken out of them, each as its id and its path. */
export async function purgedBlobs(
  git: Git,
  saved: SavedRepository,
  revisions: string,
  context: BucketContext,
): Promise<string[]> {
  // A commit that was on no branch has not been dropped from one.
  if (saved.branch === null) return [];
  const dropped = await objectsIn(git, revisions, '--ignore-missing', '--not', ...KEPT);
  const files = [...dropped].flatMap(([oid, name]) =>
    name === '' || name === oid ? [] : { oid, name, path: joinPath(saved.path, name) },
  );
  if (files.length === 0) return [];
  const [ignored, removed] = await Promise.all([
    ignoredSince({ repositories: [saved], files: [] }, new Set(files.map(({ path }) => path)), context),
    takenOut(git, saved, revisions),
  ]);
  return files.flatMap(({ oid, name, path }) => (ignored.has(path) || removed.has(name) ? `${oid} ${path}` : []));
}
