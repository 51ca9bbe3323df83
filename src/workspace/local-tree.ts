import { join } from 'node:path';
import type { BucketContext } from '../model/bucket.js';
import { withBases } from './bases/base-store.js';
import { resolveCommit } from './git/commits.js';
import type { Git } from './git/git.js';
import { isUnsafeForGit, repositoryAt } from './git/repository.js';
import type { WorkspaceManifest } from './manifest.js';
import { SavedTree } from './saved-tree.js';

/** A save's tree, read through whichever of its repositories and commits are here now. */
export async function localTree(
  manifest: WorkspaceManifest,
  { root, draft }: BucketContext,
  isForSandbox = false,
): Promise<SavedTree> {
  const gits = new Map<string, Git>();
  for (const { path, commit } of manifest.repositories) {
    const repository = repositoryAt(join(root, path));
    if (isForSandbox && path !== '' && (!repository || isUnsafeForGit(repository, root))) continue;
    const git = (await withBases(root, { path, commit }, repository))?.git;
    if (git && (commit === null || (await resolveCommit(git, commit)))) gits.set(path, git);
  }
  return new SavedTree(manifest, gits, draft.objects);
}
