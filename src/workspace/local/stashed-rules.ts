// A rule may be back only because its loss has been put in git's stash, or on Mercurial's shelf.
import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import type { BucketContext } from '../../model/bucket.js';
import { joinPath } from '../../model/paths.js';
import { PLAN_FILE } from '../../model/plan.js';
import { Disk } from '../disk.js';
import { repositoryAt } from '../git/repository.js';
import { changesOfCommits, type TreeEntry } from '../git/trees.js';
import type { Shield } from '../manifest.js';
import { remainsOf, rulesLost } from './shields.js';

/** The lines that a stash takes out of a file of rules. */
interface Loss {
  file: string;
  text: string;
}

async function lossesInStash(disk: Disk, folder: string): Promise<Loss[]> {
  const git = repositoryAt(disk.absolute(folder))?.git;
  const stashes = await git?.lookUp(['rev-list', '--walk-reflogs', '--parents', 'refs/stash', '--']);
  if (!git || !stashes) return [];
  const textOf = async (entry: TreeEntry | null): Promise<string | null> =>
    entry && git.lookUp(['cat-file', 'blob', entry.oid]);
  const withBases = stashes.split('\n').map((line) => line.split(' ', 2).join(' '));
  const losses: Loss[] = [];
  for (const { path, before, after } of await changesOfCommits(git, withBases)) {
    const file = joinPath(folder, path);
    if (posix.basename(file) === '.gitignore' || file === PLAN_FILE)
      losses.push({ file, text: rulesLost(await textOf(before), await textOf(after)) });
  }
  return losses;
}

/** The lines that the shelves take out of any file. */
function lostOnShelf(disk: Disk, folder: string): string {
  const shelf = joinPath(folder, '.hg/shelved');
  return (disk.stat(shelf)?.isDirectory() ? disk.list(shelf) : [])
    .flatMap(({ path }) => (path.endsWith('.patch') ? readFileSync(disk.native(path), 'utf8').split('\n') : []))
    .flatMap((line) => (line.startsWith('-') ? line.slice(1) : []))
    .join('\n');
}

/** Those of `shields` whose rule would go again with what has been put aside. `folders` are git's repositories. */
export async function shieldsPutAside(shields: Shield[], folders: string[], context: BucketContext): Promise<Shield[]> {
  const disk = new Disk(context.root);
  const losses = (await Promise.all(folders.map((folder) => lossesInStash(disk, folder)))).flat();
  const lostFrom = (path: string): string => losses.flatMap(({ file, text }) => (file === path ? text : [])).join('\n');
  return shields.filter((shield) => {
    if ('patterns' in shield) {
      const lost = lostFrom(PLAN_FILE) + lostOnShelf(disk, '');
      return (shield.rules ?? shield.patterns).some((pattern) => lost.includes(pattern));
    }
    const shelved = 'folder' in shield ? lostOnShelf(disk, shield.folder) : null;
    return remainsOf(shield, (path) => shelved ?? lostFrom(path)) !== shield;
  });
}
