// The store knows a linked worktree by a name that is kept in that worktree's git folder, and so goes when git removes it.
import { existsSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { hasStore } from '../store/folder.js';
import { gitFoldersAt, isLinkedWorktree, linkedGitFolders, readIfPresent, storeAt } from '../workspace/git/folders.js';

const NAME_FILE = 'quicksave-name';
/** How far git's log and the file that it wrote just before may be apart. */
const SLACK_MS = 2000;

/**
 * Git reuses the name of a removed worktree, so the time at which it made this one tells them apart.
 * A backup may have changed the file's time before the name was kept. Git's log still has it, to the second.
 */
function firstName(gitFolder: string, store: string): string {
  const stem = `worktree-${basename(gitFolder)}-`;
  const fileMs = statSync(join(gitFolder, 'commondir'), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const loggedMs = 1000 * Number(/^.*?> (\d+) /.exec(readIfPresent(join(gitFolder, 'logs', 'HEAD')) ?? '')?.[1]);
  const isRestored = fileMs % 1000 === 0 || Math.abs(fileMs - loggedMs) > SLACK_MS;
  const cache = join(store, 'cache');
  const known = (isRestored && existsSync(cache) ? readdirSync(cache) : [])
    .filter((name) => name.startsWith(stem))
    .map((name) => Number(name.slice(stem.length)));
  const near = known.filter((ms) => [fileMs, loggedMs].some((time) => Math.abs(ms - time) < SLACK_MS));
  const isKnown = near.length === 0 || near.includes(Math.floor(fileMs));
  return `${stem}${isKnown ? Math.floor(fileMs) : Math.max(...near)}`;
}

function linkedName(gitFolder: string, root: string): string {
  const file = join(gitFolder, NAME_FILE);
  const kept = /^(worktree-[^/\\]+)\n$/.exec(readIfPresent(file) ?? '')?.[1];
  if (kept !== undefined) return kept;
  const store = storeAt(root);
  const name = firstName(gitFolder, store);
  try {
    if (hasStore(store)) writeFileSync(file, `${name}\n`);
  } catch {
    // Read-only, as in a sandbox. The name is the same the next time.
  }
  return name;
}

export function worktreeName(root: string): string {
  const folders = gitFoldersAt(root);
  return folders && isLinkedWorktree(folders) ? linkedName(folders.gitFolder, root) : 'main';
}

/** Every worktree that git knows of, whether or not its disk is there now. */
export function worktreeNames(root: string): Set<string> {
  return new Set(['main', ...linkedGitFolders(root).map((gitFolder) => linkedName(gitFolder, root))]);
}

export function forgetWorktreeNames(root: string): void {
  for (const gitFolder of linkedGitFolders(root)) rmSync(join(gitFolder, NAME_FILE), { force: true });
}
