// Stores from before `bases/` kept their commits by refs in the user's repositories.

import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { relativeTo } from '../../model/paths.js';
import { hasStore } from '../../store/folder.js';
import { readIfPresent, storeAt } from '../git/folders.js';
import { lineList } from '../git/git.js';
import type { Repository } from '../git/repository.js';
import type { WorkspaceManifest } from '../manifest.js';
import { BaseStore } from './base-store.js';
import { basesOf, repositoriesAt } from './release.js';

const OLD_REFS = 'refs/quicksave/bases/';

/** Spares a new store's first save a process. */
function mayHaveOldRefs({ commonFolder }: Repository): boolean {
  return (
    [OLD_REFS, 'reftable'].some((name) => existsSync(join(commonFolder, name))) ||
    (readIfPresent(join(commonFolder, 'packed-refs')) ?? '').includes(OLD_REFS)
  );
}

async function moveRefs(repository: Repository): Promise<void> {
  if (!mayHaveOldRefs(repository)) return;
  const { git, folder } = repository;
  const refs = await git.lines(['for-each-ref', '--format=%(refname)', OLD_REFS]);
  const commits = await git.lines(['rev-list', '--no-walk', '--ignore-missing', `--glob=${OLD_REFS}*`]);
  // The repository's own saves and those of a project around it shared these refs, so each of their stores gets them all.
  for (let top = folder; commits[0] !== undefined && top !== dirname(top); top = dirname(top)) {
    if (!hasStore(storeAt(top)) || (top !== folder && storeAt(top) === storeAt(folder))) continue;
    await BaseStore.of(top, relativeTo(top, folder) ?? '', commits[0]).keep(repository, commits);
  }
  await git.run(['update-ref', '--stdin'], { input: lineList(refs.map((ref) => `delete ${ref}`)), finishAlone: true });
}

/** Moves the commits into the store, and only then deletes the refs. Safe to repeat. */
export async function migrateBases(root: string, manifests: Iterable<WorkspaceManifest>): Promise<void> {
  for (const path of new Set(['', ...basesOf(manifests).keys()]))
    for (const repository of repositoriesAt(root, path)) await moveRefs(repository);
}
