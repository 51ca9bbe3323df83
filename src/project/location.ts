import { existsSync, mkdirSync, realpathSync, renameSync, rmdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { QuicksaveError } from '../model/errors.js';
import { relativeTo } from '../model/paths.js';
import { hasStore } from '../store/open-store.js';
import { isLinkedWorktree, repositoryAt } from '../workspace/git/repository.js';

const PLAIN_STORE = '.quicksave/state';

export interface Location {
  root: string;
  currentFolder: string;
}

/** The home folder and all above it hold far more than one project, and every credential the user has. */
function isTooBroad(folder: string): boolean {
  const home = existsSync(homedir()) ? realpathSync.native(homedir()) : homedir();
  return dirname(folder) === folder || relativeTo(folder, home) !== null;
}

export function requireProjectFolder(root: string): void {
  if (!isTooBroad(root)) return;
  const message = `${root} is ${dirname(root) === root ? 'the root folder' : 'your home folder or above it'}, not a project.`;
  throw new QuicksaveError('unsafe-folder', message, 'Go to the project, or name it with -C DIR.');
}

/** The project is the nearest folder that is a repository or has saves, or else the folder itself. */
export function locate(folder: string, isRoot: boolean): Location {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new QuicksaveError('not-found', `There is no folder ${folder}.`, 'Check the path given to -C.');
  }
  const currentFolder = realpathSync.native(folder);
  for (let root = currentFolder; !isRoot && !isTooBroad(root); root = dirname(root)) {
    if (repositoryAt(root) || hasStore(join(root, PLAIN_STORE))) return { root, currentFolder };
  }
  return { root: currentFolder, currentFolder };
}

export function worktreeName(root: string): string {
  const repository = repositoryAt(root);
  if (!repository || !isLinkedWorktree(repository)) return 'main';
  // Git reuses the name of a removed worktree. It writes this file once, so its time tells them apart.
  const madeAt = Math.floor(statSync(join(repository.gitFolder, 'commondir')).mtimeMs);
  return `worktree-${basename(repository.gitFolder)}-${madeAt}`;
}

/** Where the store is or will be. A folder that has become a repository takes its saves along. */
export function storeFolder(root: string): string {
  const plain = join(root, PLAIN_STORE);
  const repository = repositoryAt(root);
  if (!repository) return plain;
  const inGit = join(repository.commonFolder, 'quicksave', 'state');
  if (hasStore(inGit) || !hasStore(plain)) return inGit;
  try {
    mkdirSync(dirname(inGit), { recursive: true, mode: 0o700 });
    renameSync(plain, inGit);
    rmdirSync(dirname(plain));
  } catch {
    // Another process has moved it, or it cannot move, or `.quicksave` holds more. It works from either place.
  }
  return hasStore(inGit) ? inGit : plain;
}
