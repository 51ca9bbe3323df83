import { posix } from 'node:path';
import type { BucketContext } from '../../model/bucket.js';
import { joinPath, parentsOf } from '../../model/paths.js';
import { DEPENDENCY_FOLDERS } from '../capture/walk.js';
import { ignoredOnDisk, readerIn } from '../ignore-rules.js';
import { type Content, excludesOf, repositoryIn, type WorkspaceManifest } from '../manifest.js';
import type { ReadText } from '../mercurial-rules.js';
import type { SavedTree } from '../saved-tree.js';

const RULE_FILES = ['.gitignore', '.hgignore'];

export const textOf = (file: Content | null | undefined, { draft }: BucketContext): string | null =>
  file?.type === 'file' ? draft.objects.readAll(file.object).toString() : null;

/** Reads files as they would be, if these were written. */
export function readerWith(files: ReadonlyMap<string, Content | null>, context: BucketContext): ReadText {
  const fromDisk = readerIn(context.root);
  return (path) => (files.has(path) ? textOf(files.get(path), context) : fromDisk(path));
}

/** Whether a path would be ignored, if these files were written. */
export function ignoredWith(
  files: ReadonlyMap<string, Content | null>,
  manifest: WorkspaceManifest,
  context: BucketContext,
): (path: string) => boolean {
  return ignoredOnDisk(context.root, excludesOf(manifest), readerWith(files, context));
}

/** Those of `paths` that the save's own rules ignore. The save says nothing about whether they existed. */
export async function ignoredBySave(saved: SavedTree, paths: string[], context: BucketContext): Promise<Set<string>> {
  const folders = [...new Set(paths.flatMap((path) => ['', ...parentsOf(path)]))];
  const ruleFiles = await saved.resolve(folders.flatMap((folder) => RULE_FILES.map((name) => joinPath(folder, name))));
  const isIgnored = ignoredWith(ruleFiles, saved.manifest, context);
  const isPlain = !repositoryIn(saved.manifest, '');
  const isDependency = (path: string): boolean =>
    isPlain && parentsOf(path).some((folder) => DEPENDENCY_FOLDERS.has(posix.basename(folder)));
  return new Set(paths.filter((path) => isIgnored(path) || isDependency(path)));
}
