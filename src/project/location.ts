import { existsSync, mkdirSync, realpathSync, renameSync, rmdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { QuicksaveError } from '../model/errors.js';
import type { HookDialect } from '../model/hook.js';
import { relativeTo } from '../model/paths.js';
import { PLAN_FILE } from '../model/plan.js';
import { hasStore, PLAIN_STORE, STORE_IN_GIT } from '../store/folder.js';
import { machineFolder } from '../store/machine-folder.js';
import { gitFoldersAt, mainCheckoutOf } from '../workspace/git/folders.js';
import { worktreeName } from './worktree-names.js';

export interface Location {
  root: string;
  currentFolder: string;
}

export function isHome(folder: string): boolean {
  return folder === realHome();
}

const realHome = (): string => (existsSync(homedir()) ? realpathSync.native(homedir()) : homedir());

/** The home folder and all above it hold far more than one project, and every credential the user has. */
export function isTooBroad(folder: string): boolean {
  return dirname(folder) === folder || relativeTo(folder, realHome()) !== null;
}

const SIGNS_OF_A_PERSON = ['.ssh', '.bash_history', '.zsh_history', 'Desktop', 'Documents', 'Downloads', 'AppData'];

/** In a container, HOME is often the application's folder. `isForProgram` says that a program has opened it by name. */
export function isProjectFolder(root: string, { isForProgram = false } = {}): boolean {
  if (!isTooBroad(root)) return true;
  if (!isHome(root) || dirname(root) === root) return false;
  const has = (name: string): boolean => existsSync(join(root, name));
  if (has(dirname(PLAIN_STORE)) || hasStore(storeFolder(root))) return true;
  return (isForProgram || has('package.json')) && !SIGNS_OF_A_PERSON.some(has);
}

function tooBroad(root: string, more = ''): QuicksaveError {
  const message = `${root} is ${dirname(root) === root ? 'the root folder' : 'your home folder or above it'}, not a project.`;
  return new QuicksaveError('unsafe-folder', message, `Go to the project, or name it with -C DIR.${more}`);
}

export function requireProjectFolder(root: string, opener?: { isForProgram: boolean }): void {
  if (isProjectFolder(root, opener)) return;
  throw tooBroad(root, isHome(root) ? " If it is an application's own, make the folder .quicksave in it." : '');
}

/** For what writes agents' settings, which at home would be those of every project. */
export function requireBelowHome(root: string): void {
  if (isTooBroad(root)) throw tooBroad(root);
}

/** What shows where a project starts that is no git repository, and has no saves yet. */
const OTHER_TOPS = [PLAN_FILE, '.hg', '.jj', '.svn'];

/** The project is the nearest folder that is a repository or has saves, or else one with another sign, or else the folder itself. */
export function locate(folder: string, isRoot: boolean): Location {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new QuicksaveError('not-found', `There is no folder ${folder}.`, 'Check the path given to -C.');
  }
  const currentFolder = realpathSync.native(folder);
  let marked: string | undefined;
  for (let root = currentFolder; !isRoot && !isTooBroad(root); root = dirname(root)) {
    if (gitFoldersAt(root) || hasStore(join(root, PLAIN_STORE))) return { root, currentFolder };
    if (OTHER_TOPS.some((name) => existsSync(join(root, name)))) marked ??= root;
  }
  return { root: marked ?? currentFolder, currentFolder };
}

/** Where the store is or will be. A folder that has become a repository takes its saves along. */
export function storeFolder(root: string): string {
  const plain = join(root, PLAIN_STORE);
  const folders = gitFoldersAt(root);
  if (!folders) return plain;
  const inGit = join(folders.commonFolder, STORE_IN_GIT);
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

/** Where hooks keep their notes on this worktree. */
export function liveFolder(root: string): string {
  return join(storeFolder(root), 'live', worktreeName(root));
}

/** Lists the worktree's runs that lie outside their usual place. */
export function runList(root: string): string {
  return join(liveFolder(root), 'run-folders');
}

/** What the worktree's local state looked like at its last autosave. */
export function watchFile(root: string): string {
  return join(liveFolder(root), 'local-state.json');
}

/** The checkout whose settings bring an agent's hooks to this one: itself, or the one that it is a worktree of. */
export function wiredCheckout(dialect: HookDialect, root: string): string | null {
  const main = dialect.isWiredPerCheckout ? null : mainCheckoutOf(root);
  return [root, main].find((folder) => folder !== null && dialect.isWired(folder)) ?? null;
}

/** The plugin is on everywhere, but leaves alone a plain folder that has no saves. */
export function isServedByPlugin(root: string): boolean {
  return gitFoldersAt(root) !== null || hasStore(storeFolder(root));
}

/** The checkout that an agent files its memory of the whole repository under. */
export function mainCheckout(root: string): string {
  return mainCheckoutOf(root) ?? root;
}

export function launcherFolder(): string {
  return join(machineFolder(), 'bin');
}
