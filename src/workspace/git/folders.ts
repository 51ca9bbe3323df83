// Read from disk, since asking git would cost every command and hook a process.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { systemCode } from '../../model/errors.js';
import { hasStore, PLAIN_STORE, STORE_IN_GIT } from '../../store/folder.js';

export interface GitFolders {
  folder: string;
  /** This worktree's own HEAD and index. */
  gitFolder: string;
  /** The objects and refs that all worktrees share. */
  commonFolder: string;
}

/** The text of a file that may well not exist. */
export function readIfPresent(path: string | Buffer): string | null {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EISDIR', 'EACCES', 'ELOOP'].includes(systemCode(error) ?? '')) return null;
    throw error;
  }
}

/** Null unless the folder is exactly the top of a repository. */
export function gitFoldersAt(folder: string): GitFolders | null {
  const dotGit = join(folder, '.git');
  if (!existsSync(dotGit)) return null;
  const pointer = statSync(dotGit).isFile() ? /^gitdir: (.+?)\r?$/m.exec(readIfPresent(dotGit) ?? '')?.[1] : undefined;
  const gitFolder = pointer === undefined ? dotGit : resolve(folder, pointer);
  if (!existsSync(join(gitFolder, 'HEAD'))) return null;
  const commonFolder = resolve(gitFolder, readIfPresent(join(gitFolder, 'commondir'))?.trim() ?? '.');
  return { folder, gitFolder, commonFolder };
}

/** Where the store of the project whose top is this folder is, or will be made. */
export function storeAt(folder: string): string {
  const [common, plain] = [gitFoldersAt(folder)?.commonFolder, join(folder, PLAIN_STORE)];
  const inGit = common === undefined ? plain : join(common, STORE_IN_GIT);
  return hasStore(inGit) || !hasStore(plain) ? inGit : plain;
}

export function isLinkedWorktree({ gitFolder, commonFolder }: GitFolders): boolean {
  return gitFolder !== commonFolder;
}

/** For a linked worktree, the checkout that it was made from, unless that is a bare repository. */
export function mainCheckoutOf(folder: string): string | null {
  const folders = gitFoldersAt(folder);
  if (!folders || !isLinkedWorktree(folders) || basename(folders.commonFolder) !== '.git') return null;
  return dirname(folders.commonFolder);
}

/** The git folder of each of the repository's linked worktrees. */
export function linkedGitFolders(folder: string): string[] {
  const common = gitFoldersAt(folder)?.commonFolder;
  const list = common && join(common, 'worktrees');
  return list && existsSync(list) ? readdirSync(list).map((name) => join(list, name)) : [];
}

/** The top of each checkout of the repository that is on disk. */
export function worktreeFolders(folder: string): string[] {
  const common = gitFoldersAt(folder)?.commonFolder;
  if (common === undefined) return [];
  const linked = linkedGitFolders(folder).flatMap((gitFolder) => {
    const pointer = readIfPresent(join(gitFolder, 'gitdir'))?.trim();
    return pointer ? [dirname(resolve(gitFolder, pointer))] : [];
  });
  return [...new Set([folder, dirname(common), ...linked])].filter((top) => gitFoldersAt(top)?.commonFolder === common);
}
