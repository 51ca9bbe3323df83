import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const STORE_FILE = 'runtime.db';
export const PLAIN_STORE = '.quicksave/state';
/** Below git's common folder. */
export const STORE_IN_GIT = 'quicksave/state';
/** In the store: the commits that saves build on. */
export const BASES_FOLDER = 'bases';

/** Tells a store that is held open from one that has taken its place. Undefined where there is none. */
export function storeIdentity(folder: string): number | undefined {
  return statSync(join(folder, STORE_FILE), { throwIfNoEntry: false })?.ino;
}

export function hasStore(folder: string): boolean {
  return storeIdentity(folder) !== undefined;
}

export function makeStoreFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  // Keeps the store out of `git status` if a plain folder becomes a repository.
  writeFileSync(join(folder, '.gitignore'), '*\n', { mode: 0o600 });
}
