import { posix } from 'node:path';
import { joinPath, parentsOf } from '../../model/paths.js';
import type { Objects } from '../../model/storage.js';
import { DEPENDENCY_FOLDERS } from '../capture/walk.js';
import { IgnoreRules } from '../ignore-rules.js';
import { repositoryIn } from '../manifest.js';
import type { SavedTree } from '../saved-tree.js';

/** Those of `paths` that the save's own rules ignore. The save says nothing about whether they existed. */
export async function ignoredBySave(saved: SavedTree, paths: string[], objects: Objects): Promise<Set<string>> {
  const folders = [...new Set(paths.flatMap((path) => ['', ...parentsOf(path)]))];
  const ruleFiles = await saved.resolve(folders.map((folder) => joinPath(folder, '.gitignore')));
  const rulesByFolder = new Map<string, IgnoreRules>();
  const rulesIn = (folder: string, above: IgnoreRules): IgnoreRules => {
    const known = rulesByFolder.get(folder);
    if (known) return known;
    const repository = repositoryIn(saved.manifest, folder);
    const inherited = repository ? new IgnoreRules().with(folder, repository.excludes) : above;
    const file = ruleFiles.get(joinPath(folder, '.gitignore'));
    const rules = inherited.with(folder, file?.type === 'file' ? objects.readAll(file.object).toString() : null);
    rulesByFolder.set(folder, rules);
    return rules;
  };

  const isPlain = !repositoryIn(saved.manifest, '');
  const isIgnored = (path: string): boolean => {
    let rules = rulesIn('', new IgnoreRules());
    for (const folder of parentsOf(path)) {
      if (rules.ignores(folder, true) || (isPlain && DEPENDENCY_FOLDERS.has(posix.basename(folder)))) return true;
      rules = rulesIn(folder, rules);
    }
    return rules.ignores(path, false);
  };
  return new Set(paths.filter(isIgnored));
}
