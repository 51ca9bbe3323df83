import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import type { HookDialect } from '../model/hook.js';
import { isServedByPlugin, isTooBroad, locate, storeFolder, wiredCheckout } from '../project/location.js';
import { hasStore } from '../store/folder.js';
import { gitFoldersAt } from '../workspace/git/folders.js';

export function isPlugin(): boolean {
  return process.env.QUICKSAVE_PLUGIN === '1';
}

/** The agent may have deleted the folder that its shell is in. */
function rootAbove(folder: string): string {
  let existing = folder;
  while (!existsSync(existing) && dirname(existing) !== existing) existing = dirname(existing);
  return locate(existing, false).root;
}

/**
 * The project that a hook works on, or null if it should do nothing. That is where the agent was started,
 * unless it has since moved to another worktree of the same repository.
 */
export function projectFor(dialect: HookDialect, shellFolder: string): string | null {
  const launchFolder = dialect.launchFolder() ?? shellFolder;
  const started = rootAbove(launchFolder);
  const common = gitFoldersAt(started)?.commonFolder;
  const moved = shellFolder === launchFolder ? started : rootAbove(shellFolder);
  const root = moved !== started && common && gitFoldersAt(moved)?.commonFolder === common ? moved : started;
  if (isTooBroad(root)) return null;
  const isWired = wiredCheckout(dialect, started) !== null;
  // The plugin leaves to `init` the projects that have had it.
  if (isPlugin()) return !isWired && isServedByPlugin(root) ? root : null;
  // An open agent may go on running hooks that have been removed.
  return isWired || hasStore(storeFolder(root)) ? root : null;
}
