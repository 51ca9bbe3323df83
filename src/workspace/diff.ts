import type { BucketContext, DiffOptions, FileDiff } from '../model/bucket.js';
import { QuicksaveError } from '../model/errors.js';
import { byPath, covers } from '../model/paths.js';
import { shortId } from '../model/text.js';
import { Disk } from './disk.js';
import { excludedByAny } from './excluded.js';
import { localTree } from './local-tree.js';
import {
  type Content,
  changeBetween,
  objectOf,
  repositoryIn,
  sameContent,
  type WorkspaceManifest,
} from './manifest.js';
import { tracesIn } from './runs/known.js';
import type { SavedTree } from './saved-tree.js';

export async function diffWorkspaces(
  from: WorkspaceManifest,
  to: WorkspaceManifest,
  context: BucketContext & DiffOptions,
  isForSandbox?: boolean,
): Promise<FileDiff[]> {
  const [older, newer] = await Promise.all([
    localTree(from, context, isForSandbox),
    localTree(to, context, isForSandbox),
  ]);
  for (const tree of [older, newer]) {
    const commit = repositoryIn(tree.manifest, '')?.commit;
    if (commit && !tree.gits.has('')) {
      throw new QuicksaveError(
        'missing-base',
        `This repository lacks commit ${shortId(commit)}, which the save builds on.`,
        'Run `git fetch`, or load the save first.',
      );
    }
  }
  const overlay = [older, newer].find((tree) => tree.manifest.scope === 'overlay');
  // Most saves hold no ignored files, so one that only one side has is not known to have come or gone.
  const ignored = new Set(
    [...from.files, ...to.files].flatMap(({ path, change }) => (change === 'ignored' ? path : [])),
  );
  const isKnown = (path: string, content: Content | null, tree: SavedTree): boolean =>
    content !== null || tree.entries.has(path) || !ignored.has(path);
  const unknown = new Set([...from.leftOut, ...to.leftOut].map(({ path }) => path));
  const exclusionOf = excludedByAny([from.planned, to.planned], new Disk(context.root));
  // A trace only grows, and each load adds to it, so it is no part of how two saves differ.
  const traces = tracesIn(from, to);
  const paths = [...(overlay ? overlay.entries.keys() : await older.pathsToCompare(newer))].filter(
    (path) => !covers(unknown, path) && !exclusionOf(path) && !traces.has(path),
  );
  const [before, after] = [await older.resolve(paths), await newer.resolve(paths)];
  const patchOf = context.patches ? (await import('./patch.js')).patchOf : () => null;
  const diffs: FileDiff[] = [];
  for (const path of paths) {
    const [old, current] = [before.get(path), after.get(path)];
    if (old === undefined || current === undefined || sameContent(old, current)) continue;
    const change = changeBetween(old, current);
    if (!change || !isKnown(path, old, older) || !isKnown(path, current, newer)) continue;
    const isShown =
      context.mayShow?.(
        path,
        [old, current].flatMap((content) => objectOf(content) ?? []),
      ) ?? true;
    diffs.push({ path, change, patch: isShown ? patchOf(path, old, current, context.draft.objects) : null });
  }
  return diffs.sort(byPath);
}
