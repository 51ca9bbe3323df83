// That git has an object says nothing of its bytes, so these read them.
import { createHash } from 'node:crypto';
import { QuicksaveError } from '../../model/errors.js';
import { shortId } from '../../model/text.js';
import { readGitObjects } from '../git/blobs.js';
import { lineList } from '../git/git.js';
import type { Repository } from '../git/repository.js';
import { isPartial, tipsOf } from './base-store.js';

const isGitsFault = (error: unknown): boolean => error instanceof QuicksaveError && error.code === 'git-failed';

/** Whether each object that `git rev-list --objects` lists matches its hash. `sound` gathers them, for the next call. */
async function allMatch(reader: Repository, options: string[], input: string, sound: Set<string>): Promise<boolean> {
  const git = reader.git.with({ GIT_NO_LAZY_FETCH: '1' });
  // Without the clone, nothing tells what its origin has promised.
  const missing = reader.alternate === undefined && isPartial(reader) ? 'allow-any' : 'allow-promisor';
  const listing = ['rev-list', '--objects', '--no-object-names', `--missing=${missing}`, ...options, '--stdin'];
  const unread = (await git.lines(listing, { input })).filter((oid) => !sound.has(oid));
  await readGitObjects(git, unread, (oid, type, size) => {
    const hash = createHash(oid.length === 64 ? 'sha256' : 'sha1').update(`${type} ${size}\0`);
    return {
      write: (bytes) => void hash.update(bytes),
      end: () => void (hash.digest('hex') === oid && sound.add(oid)),
    };
  });
  return unread.every((oid) => sound.has(oid));
}

/**
 * Reads the commits' history as far as the repository's own refs, where it becomes git's to look after.
 * `withFiles` also reads every file that they have, as a checkout would. `reader` is from `withBases`.
 */
export async function readsBack(
  reader: Repository,
  commits: readonly string[],
  { withFiles = false, sound = new Set<string>() } = {},
): Promise<boolean> {
  // Git passes over a missing object that is named plainly, once it is told what to do with those.
  const wanted = commits.map((commit) => `${commit}^{commit}`);
  try {
    const beyond = (await tipsOf(reader)).map((tip) => `^${tip}`);
    return (
      (await allMatch(reader, [], lineList([...wanted, ...beyond]), sound)) &&
      (!withFiles || (await allMatch(reader, ['--no-walk'], lineList(wanted), sound)))
    );
  } catch (error) {
    if (isGitsFault(error)) return false;
    throw error;
  }
}

/** Git stops at the first fault, so halving finds whose it is. */
export async function unreadable(
  reader: Repository,
  commits: readonly string[],
  sound = new Set<string>(),
): Promise<string[]> {
  if (commits.length === 0 || (await readsBack(reader, commits, { withFiles: true, sound }))) return [];
  if (commits.length === 1) return [...commits];
  const [first, second] = [commits.slice(0, commits.length >> 1), commits.slice(commits.length >> 1)];
  return [...(await unreadable(reader, first, sound)), ...(await unreadable(reader, second, sound))];
}

export function damagedBase(code: 'damaged' | 'missing-base', path: string, commit: string): QuicksaveError {
  return new QuicksaveError(
    code,
    `The save's base commit ${shortId(commit)}${path && ` in ${path}`} is damaged or lost.`,
    'Run `quicksave verify --repair`, then try again.',
  );
}
