// A few hundred bytes of a pack can describe a tree of a billion files, so it is measured before anything lists it.
import { QuicksaveError } from '../../model/errors.js';
import { SAVE_FILE_LIMITS } from '../../model/limits.js';
import { formatBytes } from '../../model/text.js';
import { resolveCommit } from '../git/commits.js';
import type { Git } from '../git/git.js';

/** A longer line of git's listing counts as several paths. */
const USUAL_LINE_BYTES = 400;
const OID_COLUMN = '100644 blob '.length;

export function commitsTooLarge(what: string): QuicksaveError {
  return new QuicksaveError(
    'too-large',
    `The commits in the save expand to ${what}, which is past the limit.`,
    'Nothing was changed. If you trust them, bring them here with `git fetch` and load again.',
  );
}

/** Unlike `diff-tree`, `ls-tree` prints as it goes. */
async function* listing(git: Git, commit: string): AsyncGenerator<string[]> {
  let unended = '';
  for await (const block of git.stream(['ls-tree', '-r', '-t', '--full-tree', commit])) {
    const lines = block.toString('latin1').split('\n');
    lines[0] = unended + lines[0];
    unended = lines.pop() ?? '';
    yield lines;
  }
}

async function pathsInHead(git: Git): Promise<number> {
  const head = await resolveCommit(git, 'HEAD');
  let paths = 0;
  if (head) for await (const lines of listing(git, head)) paths += lines.length;
  return paths;
}

/** `packed` reads only the pack's objects, and `git` the repository's too. */
export async function requireModestCheckout(git: Git, packed: Git, commit: string): Promise<void> {
  const { objectCount, totalBytes } = SAVE_FILE_LIMITS;
  const objects = await packed.lines([
    'cat-file',
    '--batch-all-objects',
    '--unordered',
    '--batch-check=%(objectname) %(objectsize)',
  ]);
  const sizes = new Map(objects.map((line) => [line.slice(0, commit.length), Number(line.slice(commit.length))]));
  let [paths, bytes] = [0, 0];
  let pathsHere: number | undefined;
  for await (const lines of listing(git, commit)) {
    for (const line of lines) {
      paths += Math.ceil(line.length / USUAL_LINE_BYTES);
      bytes += sizes.get(line.slice(OID_COLUMN, OID_COLUMN + commit.length)) ?? 0;
    }
    if (bytes > totalBytes) throw commitsTooLarge(`more than ${formatBytes(totalBytes)} of files`);
    if (paths <= objectCount) continue;
    pathsHere ??= await pathsInHead(git);
    if (paths > objectCount + pathsHere) throw commitsTooLarge(`more than ${objectCount} new files and folders`);
  }
}
