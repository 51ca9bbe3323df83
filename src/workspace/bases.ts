// The refs that keep saves' base commits alive.
import type { SweepContext } from '../model/bucket.js';
import { BASES } from './git/commits.js';
import { type Repository, repositoryAt } from './git/repository.js';
import { repositoryIn, type WorkspaceManifest } from './manifest.js';
import { isInsideSavedProject } from './outer-project.js';

/** Whether the save's commit is on no branch or tag, as after a rebase or a reset. */
export async function holdsLooseCommit(manifest: WorkspaceManifest, root: string): Promise<boolean> {
  const [git, commit] = [repositoryAt(root)?.git, repositoryIn(manifest, '')?.commit];
  if (!git || !commit) return false;
  return (await git.lookUp(['rev-list', '-n', '1', commit, '--not', '--branches', '--remotes', '--tags'])) !== '';
}

export async function deleteRefs(
  { git }: Repository,
  prefix: string,
  isNeeded: (ref: string) => boolean,
): Promise<void> {
  const refs = (await git.lines(['for-each-ref', '--format=%(refname)', prefix])).filter((ref) => !isNeeded(ref));
  const input = refs.map((ref) => `delete ${ref}\n`).join('');
  if (refs.length > 0) await git.run(['update-ref', '--stdin'], { input, finishAlone: true });
}

/** Only in the project's own repository, and not where a project around it may have pinned commits there too. */
export async function releaseBases({ root, kept }: SweepContext<WorkspaceManifest>): Promise<void> {
  const repository = repositoryAt(root);
  if (!repository || isInsideSavedProject(root)) return;
  // A save that another worktree is making now builds on that worktree's HEAD.
  const heads = await repository.git.lines(['worktree', 'list', '--porcelain']);
  const needed = new Set(heads.flatMap((line) => /^HEAD (\w+)/.exec(line)?.[1] ?? []));
  for (const { manifest } of kept()) needed.add(repositoryIn(manifest, '')?.commit ?? '');
  await deleteRefs(repository, BASES, (ref) => needed.has(ref.slice(BASES.length)));
}
