import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { relativeTo } from '../../model/paths.js';
import { type GitFolders, gitFoldersAt, readIfPresent } from './folders.js';
import { Git } from './git.js';

export interface Repository extends GitFolders {
  git: Git;
  /** Set where `git` also reads the base commits that saves keep: their objects, and where their history is cut. */
  alternate?: string;
  shallowFile?: string;
}

/** The repository whose top is exactly this folder. */
export function repositoryAt(folder: string): Repository | null {
  const folders = gitFoldersAt(folder);
  return folders && { ...folders, git: new Git(folder) };
}

/** Settings by which `git status`, or reading an object, starts a program, and those that bring in more settings. */
const MAY_NAME_A_PROGRAM = /\[\s*(filter|include)|promisor|partialclone|worktreeconfig/i;

/** Whether someone who can write the project's files, but not its own git folder, could have set this repository up as a trap. */
export function isUnsafeForGit({ gitFolder }: Repository, root: string): boolean {
  const [real, own] = [realpathSync.native(gitFolder), gitFoldersAt(root)?.commonFolder];
  if (own !== undefined && relativeTo(own, real)) return false;
  return relativeTo(root, real) === null || MAY_NAME_A_PROGRAM.test(readIfPresent(join(real, 'config')) ?? '');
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
  return (readIfPresent(repository.shallowFile ?? join(repository.commonFolder, 'shallow')) ?? '')
    .split('\n')
    .filter(Boolean);
}

/** Where the user keeps rules for every repository: the place that they set, or git's default. */
export function userRulesFile(configured: string | undefined, name: 'ignore' | 'attributes'): string {
  return (
    configured?.replace(/^~(?=\/)/, homedir()) ??
    join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git', name)
  );
}
