import { below, joinPath } from '../../model/paths.js';
import type { Git } from '../git/git.js';
import { pathsThatDiffer, treeEntries } from '../git/trees.js';
import { ownerOf, type SavedRepository } from '../manifest.js';
import type { SavedTree } from '../saved-tree.js';
import type { Destination } from './destinations.js';
import { type FileStep, type IndexState, type IndexStep, sameIndexState } from './journal.js';

function pathsWithState(repository: SavedRepository | null): string[] {
  return repository
    ? [...repository.staged.map(({ path }) => path), ...repository.skipWorktree, ...repository.assumeUnchanged]
    : [];
}

/** Looks up any of `paths` in the index that a saved repository describes. */
async function indexOf(
  repository: SavedRepository | null,
  git: Git,
  paths: string[],
): Promise<(path: string) => IndexState> {
  const base = await treeEntries(git, repository?.commit ?? null, paths);
  const staged = new Map(repository?.staged.map((change) => [change.path, change]));
  const [skipped, assumed] = [new Set(repository?.skipWorktree), new Set(repository?.assumeUnchanged)];
  return (path) => {
    const committed = base.get(path);
    const entries = staged.get(path)?.entries ?? (committed ? [{ ...committed, stage: 0 }] : []);
    const takesFlags = entries[0]?.stage === 0;
    return {
      entries,
      intentToAdd: staged.get(path)?.intentToAdd ?? false,
      skipWorktree: takesFlags && skipped.has(path),
      assumeUnchanged: takesFlags && assumed.has(path),
    };
  };
}

export interface IndexInputs {
  saved: SavedTree;
  files: FileStep[];
  /** Paths that the save could not bring, so that what is staged for them here stays. */
  isLeftAlone(path: string): boolean;
  /** Paths with staged changes that no save holds, because the plan excludes them. */
  unsavedStaged: ReadonlySet<string>;
  /** Tracked paths outside a sparse checkout. */
  outsideCheckout: ReadonlySet<string>;
  /** In a merge: the repository as both sides last had it. What has been staged since then stays. */
  mergeBase?: SavedRepository | null;
  /** Hears of each staged change that a merge takes out of the index. */
  onUnstage(path: string): void;
}

export async function planIndex({ saved, present, git }: Destination, inputs: IndexInputs): Promise<IndexStep[]> {
  // Git takes a file of another size for modified without reading it, so a converted file needs a fresh entry.
  const rewritten = new Set(
    inputs.files
      .filter(({ path }) => ownerOf(inputs.saved.manifest, path) === saved)
      .filter(
        ({ path, after }) =>
          after && ['converted', 'unchanged', undefined].includes(inputs.saved.entries.get(path)?.change),
      )
      .map(({ path }) => below(saved.path, path)),
  );
  const differing = await pathsThatDiffer(git, present?.commit ?? null, saved.commit);
  const paths = [...new Set([...differing, ...pathsWithState(present), ...pathsWithState(saved), ...rewritten])];
  const [ours, theirs, base] = await Promise.all([
    indexOf(present, git, paths),
    indexOf(saved, git, paths),
    indexOf(inputs.mergeBase ?? null, git, paths),
  ]);
  const recommitted = new Set(differing);
  const stagedHere = new Set(pathsWithState(present));
  return paths.flatMap((path) => {
    const [before, after] = [ours(path), theirs(path)];
    const name = joinPath(saved.path, path);
    if (inputs.unsavedStaged.has(name)) return [];
    const isStagedSince = stagedHere.has(path) && inputs.mergeBase !== undefined && !sameIndexState(before, base(path));
    // What was staged over the old commit would, once committed, revert the new one.
    if (isStagedSince && recommitted.has(path) && !sameIndexState(before, after)) inputs.onUnstage(name);
    else if (isStagedSince || (stagedHere.has(path) && inputs.isLeftAlone(name))) return [];
    if (sameIndexState(before, after) && !(rewritten.has(path) && after.entries.length > 0)) return [];
    return [
      {
        path,
        before,
        after: inputs.outsideCheckout.has(name) && after.entries.length > 0 ? { ...after, skipWorktree: true } : after,
      },
    ];
  });
}

/** Where a merge stays on our commit, the index alone can show that a file which stays on disk has left git. */
export async function planUntracking({ saved, present, git }: Destination, names: string[]): Promise<IndexStep[]> {
  const paths = names.map((name) => below(saved.path, name));
  const ours = await indexOf(present, git, paths);
  const after: IndexState = { entries: [], intentToAdd: false, skipWorktree: false, assumeUnchanged: false };
  return paths.map((path) => ({ path, before: ours(path), after })).filter(({ before }) => before.entries.length > 0);
}
