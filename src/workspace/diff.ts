import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { BucketContext, FileDiff } from '../model/bucket.js';
import { QuicksaveError } from '../model/errors.js';
import { MIB } from '../model/limits.js';
import { byPath, covers } from '../model/paths.js';
import type { Objects } from '../model/storage.js';
import { shortId } from '../model/text.js';
import { localTree } from './local-tree.js';
import { type Content, changeBetween, repositoryIn, sameContent, type WorkspaceManifest } from './manifest.js';

const MAX_PATCH_BYTES = 2 * MIB;
const MAX_EDITED_LINES = 5000;

function textOf(content: Content | null, objects: Objects): string | null {
  if (content === null || content.type === 'folder') return '';
  if (content.size > MAX_PATCH_BYTES) return null;
  const bytes = objects.readAll(content.object);
  return bytes.includes(0) ? null : bytes.toString();
}

function patchOf(path: string, before: Content | null, after: Content | null, objects: Objects): string | null {
  const [old, current] = [textOf(before, objects), textOf(after, objects)];
  if (old === null || current === null) return null;
  const modes = before?.type === 'file' && after?.type === 'file' && before.mode !== after.mode;
  const modeLines = modes ? `old mode ${before.mode.toString(8)}\nnew mode ${after.mode.toString(8)}\n` : '';
  // Whole-file additions and deletions are cheap however long they are.
  const options = {
    context: 3,
    headerOptions: FILE_HEADERS_ONLY,
    maxEditLength: old && current ? MAX_EDITED_LINES : Infinity,
  };
  const patch = createTwoFilesPatch(
    before ? `a/${path}` : '/dev/null',
    after ? `b/${path}` : '/dev/null',
    old,
    current,
    undefined,
    undefined,
    options,
  );
  return patch === undefined ? null : modeLines + patch;
}

export async function diffWorkspaces(
  from: WorkspaceManifest,
  to: WorkspaceManifest,
  context: BucketContext & { patches: boolean },
): Promise<FileDiff[]> {
  const [older, newer] = await Promise.all([localTree(from, context), localTree(to, context)]);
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
  const ignoredInOne = [...from.files, ...to.files].filter(
    ({ path, change }) => change === 'ignored' && !(older.entries.has(path) && newer.entries.has(path)),
  );
  const unknown = new Set([...from.leftOut, ...to.leftOut, ...ignoredInOne].map(({ path }) => path));
  const paths = [...(overlay ? overlay.entries.keys() : await older.pathsToCompare(newer))].filter(
    (path) => !covers(unknown, path),
  );
  const [before, after] = [await older.resolve(paths), await newer.resolve(paths)];
  const diffs: FileDiff[] = [];
  for (const path of paths) {
    const [old, current] = [before.get(path), after.get(path)];
    if (old === undefined || current === undefined || sameContent(old, current)) continue;
    const change = changeBetween(old, current);
    if (change)
      diffs.push({ path, change, patch: context.patches ? patchOf(path, old, current, context.draft.objects) : null });
  }
  return diffs.sort(byPath);
}
