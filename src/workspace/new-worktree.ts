import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { QuicksaveError } from '../model/errors.js';
import { resolveCommit } from './git/commits.js';
import { repositoryAt } from './git/repository.js';

export function requireFreeFolder(folder: string): void {
  const stats = statSync(folder, { throwIfNoEntry: false });
  if (!stats || (stats.isDirectory() && readdirSync(folder).length === 0)) return;
  throw new QuicksaveError('in-the-way', `${folder} exists and is not empty.`, 'Give --worktree a new folder.');
}

/** Runs `use` in a new checkout at a free `folder`: a git worktree, or an empty folder where there is no commit to share. */
export async function inNewWorktree<Result>(
  root: string,
  folder: string,
  { keep }: { keep: boolean },
  use: () => Promise<Result>,
): Promise<Result> {
  const repository = repositoryAt(root);
  const git = repository && (await resolveCommit(repository.git, 'HEAD')) ? repository.git : null;
  const existed = existsSync(folder);
  if (git) await git.run(['worktree', 'add', '--quiet', '--detach', '--', folder, 'HEAD'], { finishAlone: true });
  else mkdirSync(folder, { recursive: true });
  let isKept = false;
  try {
    const result = await use();
    isKept = keep;
    return result;
  } finally {
    if (!isKept) {
      await git?.attempt(['worktree', 'remove', '--force', '--', folder], { finishAlone: true });
      rmSync(folder, { recursive: true, force: true });
      if (existed) mkdirSync(folder);
    }
  }
}
