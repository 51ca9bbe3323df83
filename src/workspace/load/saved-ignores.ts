import { posix } from 'node:path';
import { joinPath, parentsOf } from '../../model/paths.js';
import type { Objects } from '../../model/storage.js';
import { DEPENDENCY_FOLDERS } from '../capture/walk.js';
import { ignoredBy } from '../ignore-rules.js';
import { excludesOf, repositoryIn } from '../manifest.js';
import type { SavedTree } from '../saved-tree.js';

/** Those of `paths` that the save's own rules ignore. The save says nothing about whether they existed. */
export async function ignoredBySave(saved: SavedTree, paths: string[], objects: Objects): Promise<Set<string>> {
  const folders = [...new Set(paths.flatMap((path) => ['', ...parentsOf(path)]))];
  const ruleFiles = await saved.resolve(folders.map((folder) => joinPath(folder, '.gitignore')));
  const isIgnored = ignoredBy((folder) => {
    const file = ruleFiles.get(joinPath(folder, '.gitignore'));
    return file?.type === 'file' ? objects.readAll(file.object).toString() : null;
  }, excludesOf(saved.manifest));
  const isPlain = !repositoryIn(saved.manifest, '');
  const isDependency = (path: string): boolean =>
    isPlain && parentsOf(path).some((folder) => DEPENDENCY_FOLDERS.has(posix.basename(folder)));
  return new Set(paths.filter((path) => isIgnored(path, false) || isDependency(path)));
}
