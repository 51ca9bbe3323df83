// A password that has been changed since is still in old conversations, and may still open something.
import { MAX_CREDENTIAL_FILE_BYTES, secretsInCredentialFile } from '../../secrets/credential-files.js';
import type { LearntSecrets } from '../../secrets/learnt.js';
import { holdsCredentials } from '../../secrets/names.js';
import { withBases } from '../bases/base-store.js';
import { readGitObjects } from '../git/blobs.js';
import { type Git, lineList } from '../git/git.js';
import { repositoryAt } from '../git/repository.js';
import { changesOfCommits } from '../git/trees.js';

/** What older commits held has long been published, and is older than any conversation. */
const MOST_COMMITS = 1000;

/** Each as its id and then its parents'. A broken ref fails only the listing that meets it. */
async function latestCommits(git: Git, options: string[], tips: readonly string[] = []): Promise<string[][]> {
  const listing = ['rev-list', '--parents', `--max-count=${MOST_COMMITS}`, '--ignore-missing', '--stdin', ...options];
  const { stdout } = await git.attempt(listing, { input: lineList(tips) });
  return Array.from(stdout.toString().match(/.+/g) ?? [], (line) => line.split(' '));
}

/** By blob, the credentials files that these commits add, and those that they replace or delete. */
async function versionsChangedBy(git: Git, commits: readonly string[][]): Promise<Map<string, string>> {
  // A merge or a stash shows nothing unless it is given one parent.
  const pairs = commits.map((ids) => ids.slice(0, 2).join(' '));
  const paths = new Map<string, string>();
  for (const { path, before, after } of await changesOfCommits(git, pairs))
    for (const version of holdsCredentials(path) ? [before, after] : [])
      if (version?.mode.startsWith('100')) paths.set(version.oid, path);
  return paths;
}

async function learnFromCommits(git: Git, listed: readonly string[][], learnt: LearntSecrets): Promise<void> {
  const fresh = new Map(listed.flatMap((ids) => (ids[0] && !learnt.isSearched(ids[0]) ? [[ids[0], ids]] : [])));
  if (fresh.size === 0) return;
  // A partial clone would fetch what it lacks of origin's commits.
  if ((await git.lookUp(['config', '--get-regexp', String.raw`^remote\..*\.promisor$`])) !== null) {
    const unpushed = await git.lines(['rev-list', '--stdin', '--not', '--remotes'], {
      input: lineList([...fresh.keys()]),
    });
    const own = new Set(unpushed);
    for (const commit of fresh.keys()) if (!own.has(commit)) fresh.delete(commit);
  }
  const paths = await versionsChangedBy(git, [...fresh.values()]);
  const onlyPresent = [
    'rev-list',
    '--objects',
    '--no-object-names',
    '--missing=allow-any',
    '--ignore-missing',
    '--stdin',
  ];
  const present = paths.size > 0 ? await git.lines(onlyPresent, { input: lineList([...paths.keys()]) }) : [];
  await readGitObjects(git, present, (oid, _type, size) => {
    const blocks: Buffer[] = [];
    const end = (): void => void learnt.add(secretsInCredentialFile(paths.get(oid) ?? '', Buffer.concat(blocks)));
    return size > MAX_CREDENTIAL_FILE_BYTES ? null : { write: (bytes) => void blocks.push(bytes), end };
  });
  for (const [commit] of listed) if (commit) learnt.noteSearched(commit);
}

/** From the credentials files in the latest commits: those of the reflogs, and those of all branches. */
export async function learnFromHistory(root: string, learnt: LearntSecrets): Promise<void> {
  const git = repositoryAt(root)?.git;
  if (!git) return;
  const listed = await Promise.all([latestCommits(git, ['--reflog', 'HEAD']), latestCommits(git, ['--all'])]);
  await learnFromCommits(git, listed.flat(), learnt);
}

/** The same for the commits that saves build on in the repository at `path`, which git may have dropped. */
export async function learnFromBases(
  root: string,
  path: string,
  bases: readonly string[],
  learnt: LearntSecrets,
): Promise<void> {
  let fresh = bases.filter((commit) => !learnt.isSearched(commit));
  const [commit] = fresh;
  // A hook may be asking, and a nested repository's settings may name a program, so only our own copy of that is read.
  const repository = commit && (await withBases(root, { path, commit }, path === '' ? repositoryAt(root) : null));
  // One listing may end before it reaches the oldest of them.
  while (repository && fresh.length > 0) {
    const listed = await latestCommits(repository.git, [], fresh);
    await learnFromCommits(repository.git, listed, learnt);
    fresh = listed.length < MOST_COMMITS ? [] : fresh.filter((base) => !learnt.isSearched(base));
  }
}
