import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { systemCode } from '../../model/errors.js';
import { Git } from './git.js';

export interface Repository {
  folder: string;
  /** This worktree's own HEAD and index. */
  gitFolder: string;
  /** The objects and refs that all worktrees share. */
  commonFolder: string;
  git: Git;
}

/** The text of a file that may well not exist. */
export function readIfPresent(path: string): string | null {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EISDIR', 'EACCES', 'ELOOP'].includes(systemCode(error) ?? '')) return null;
    throw error;
  }
}

/** The repository whose top is exactly this folder. Read from disk, since asking git would cost every command a process. */
export function repositoryAt(folder: string): Repository | null {
  const dotGit = join(folder, '.git');
  if (!existsSync(dotGit)) return null;
  const pointer = statSync(dotGit).isFile() ? /^gitdir: (.+?)\r?$/m.exec(readIfPresent(dotGit) ?? '')?.[1] : undefined;
  const gitFolder = pointer === undefined ? dotGit : resolve(folder, pointer);
  if (!existsSync(join(gitFolder, 'HEAD'))) return null;
  const commonFolder = resolve(gitFolder, readIfPresent(join(gitFolder, 'commondir'))?.trim() ?? '.');
  return { folder, gitFolder, commonFolder, git: new Git(folder) };
}

export function isLinkedWorktree(repository: Repository): boolean {
  return repository.gitFolder !== repository.commonFolder;
}

const OPERATION_MARKERS = [
  ['rebase-merge', 'rebase'],
  ['rebase-apply', 'rebase'],
  ['MERGE_HEAD', 'merge'],
  ['CHERRY_PICK_HEAD', 'cherry-pick'],
  ['REVERT_HEAD', 'revert'],
] as const;

export function operationUnderWay(repository: Repository): string | null {
  return OPERATION_MARKERS.find(([marker]) => existsSync(join(repository.gitFolder, marker)))?.[1] ?? null;
}

export function indexPath(repository: Repository): string {
  return join(repository.gitFolder, 'index');
}

/** Commits whose parents a shallow clone lacks. */
export function shallowCommits(repository: Repository): string[] {
  return (readIfPresent(join(repository.commonFolder, 'shallow')) ?? '').split('\n').filter(Boolean);
}

/** Git's names are bytes. One that is not UTF-8 reaches us with this mark in it, and names no file. */
export function isMangledName(path: string): boolean {
  return path.includes('\ufffd');
}

/** Where the user keeps rules for every repository: the place that they set, or git's default. */
export function userRulesFile(configured: string | undefined, name: 'ignore' | 'attributes'): string {
  return (
    configured?.replace(/^~(?=\/)/, homedir()) ??
    join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git', name)
  );
}
