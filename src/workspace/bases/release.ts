// Which base commits a set of saves needs, for `pull` to keep and `gc` to let go of.
import { join } from 'node:path';
import type { SweepContext } from '../../model/bucket.js';
import { resolveCommit } from '../git/commits.js';
import { worktreeFolders } from '../git/folders.js';
import { lineList } from '../git/git.js';
import { type Repository, repositoryAt } from '../git/repository.js';
import { repositoryIn, type WorkspaceManifest } from '../manifest.js';
import { BaseStore } from './base-store.js';

/** Whether the save's commit is on no branch or tag, as after a rebase or a reset. */
export async function holdsLooseCommit(manifest: WorkspaceManifest, root: string): Promise<boolean> {
  const [git, commit] = [repositoryAt(root)?.git, repositoryIn(manifest, '')?.commit];
  if (!git || !commit) return false;
  return (await git.lookUp(['rev-list', '-n', '1', commit, '--not', '--branches', '--remotes', '--tags'])) !== '';
}

/** The commits that the saves build on, by the path of their repository. */
export function basesOf(manifests: Iterable<WorkspaceManifest>): Map<string, Set<string>> {
  const bases = new Map<string, Set<string>>();
  for (const { repositories } of manifests) {
    for (const { path, commit, carried } of repositories)
      for (const one of [commit ?? [], carried?.needs ?? []].flat())
        bases.set(path, (bases.get(path) ?? new Set()).add(one));
  }
  return bases;
}

/** The repository at `path` in each of the project's worktrees, this one first. */
export function repositoriesAt(root: string, path: string): Repository[] {
  return [...new Set([root, ...worktreeFolders(root)])].flatMap((top) => repositoryAt(join(top, path)) ?? []);
}

/** For saves from elsewhere. A commit that has not been fetched yet is kept when its save is loaded. */
export async function keepBasesAtHand(root: string, manifests: Iterable<WorkspaceManifest>): Promise<void> {
  for (const [path, needed] of basesOf(manifests)) {
    const repository = repositoryAt(join(root, path));
    const input = lineList([...needed]);
    const found = await repository?.git
      .with({ GIT_NO_LAZY_FETCH: '1' })
      .attempt(['rev-list', '--no-walk', '--ignore-missing', '--stdin'], { input });
    const commits = found?.stdout.toString().match(/\w+/g);
    if (repository && commits) await BaseStore.of(root, path, commits[0]).keep(repository, commits);
  }
}

export async function releaseBases({ root, kept }: SweepContext<WorkspaceManifest>): Promise<void> {
  const uses = new Map<string, { source: Repository | null; needed: Set<string> }>();
  const began = Date.now();
  for (const [path, needed] of basesOf(Array.from(kept(), ({ manifest }) => manifest))) {
    const repositories = repositoriesAt(root, path);
    // A save that another worktree is making now builds on that worktree's HEAD.
    const heads = await Promise.all(repositories.map(({ git }) => resolveCommit(git, 'HEAD')));
    for (const head of heads) if (head) needed.add(head);
    for (const commit of new Map(Array.from(needed, (one) => [one.length, one])).values()) {
      const source = repositories.find((_, index) => heads[index]?.length === commit.length) ?? null;
      uses.set(BaseStore.of(root, path, commit).folder, { source, needed });
    }
  }
  for (const bases of BaseStore.allOf(root)) {
    const { source = null, needed = new Set<string>() } = uses.get(bases.folder) ?? {};
    await bases.keepOnly(source, needed, began);
  }
}
