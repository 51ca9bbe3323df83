// A few hundred bytes of a pack can describe a tree of a billion files, so it is measured before anything lists it.
import { QuicksaveError } from '../../model/errors.js';
import { SAVE_FILE_LIMITS } from '../../model/limits.js';
import { formatBytes } from '../../model/text.js';
import { resolveCommit } from '../git/commits.js';
import type { Git } from '../git/git.js';

/** A line of git's listing is about 100 bytes and a path. */
const MAX_LISTING_BYTES = 400 * SAVE_FILE_LIMITS.objectCount;

export function commitsTooLarge(what: string): QuicksaveError {
  return new QuicksaveError(
    'too-large',
    `The commits in the save expand to ${what}, which is past the limit.`,
    'Nothing was changed. If you trust them, bring them here with `git fetch` and load again.',
  );
}

/** `packed` reads only the pack's objects, and `git` the repository's too. */
export async function requireModestCheckout(git: Git, packed: Git, commit: string): Promise<void> {
  const { objectCount, totalBytes } = SAVE_FILE_LIMITS;
  const [listing, head] = await Promise.all([
    packed.lines(['cat-file', '--batch-all-objects', '--unordered', '--batch-check=%(objectname) %(objectsize)']),
    resolveCommit(git, 'HEAD'),
  ]);
  const sizes = new Map(listing.map((line) => [line.slice(0, commit.length), Number(line.slice(commit.length))]));
  const from = head ?? (await git.lookUp(['hash-object', '-t', 'tree', '--stdin'])) ?? commit;
  let [paths, bytes, listed, unended] = [0, 0, 0, ''];
  for await (const block of git.stream(['diff-tree', '-r', '-t', '--no-renames', from, commit])) {
    const lines = block.toString('latin1').split('\n');
    lines[0] = unended + lines[0];
    unended = lines.pop() ?? '';
    paths += lines.length;
    listed += block.length;
    for (const line of lines) bytes += sizes.get(line.split(' ', 4)[3] ?? '') ?? 0;
    if (paths > objectCount) throw commitsTooLarge(`more than ${objectCount} files and folders`);
    if (listed > MAX_LISTING_BYTES) throw commitsTooLarge(`more than ${formatBytes(MAX_LISTING_BYTES)} of names`);
    if (bytes > totalBytes) throw commitsTooLarge(`more than ${formatBytes(totalBytes)} of files`);
  }
}
