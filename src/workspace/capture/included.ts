// The ignored files that the plan has every save hold.
import { readdirSync } from 'node:fs';
import { posix } from 'node:path';
import { joinPath } from '../../model/paths.js';
import { repositoryAt } from '../git/repository.js';
import { ignoredPaths, isRebuildable } from '../ignored-paths.js';
import { pathMatcher } from '../path-matcher.js';
import type { Collector } from './collector.js';

export async function addIncludedFiles(collector: Collector, patterns: readonly string[]): Promise<void> {
  const { disk } = collector;
  const isIncluded = pathMatcher(patterns);
  const named = new Set(patterns.flatMap((pattern) => pattern.split('/')));
  // Otherwise `*.local` would have every save search all of node_modules.
  const isWorthSearching = (folder: string, name = posix.basename(folder)): boolean =>
    isIncluded(folder, true) !== null || named.has(name) || !isRebuildable(name);

  const pending = new Set(await ignoredPaths(disk.root, collector.gits()));
  for (const path of pending) {
    if (collector.files.has(path) || !collector.holdsIgnored(path)) continue;
    collector.guarded(path, () => {
      if (!disk.stat(path)?.isDirectory()) {
        if (isIncluded(path, false) && collector.admits(path, false)) collector.addFile(path, 'ignored', false);
      } else if (repositoryAt(disk.absolute(path))) {
        if (isIncluded(path, true))
          collector.excluded.push({ path, reason: 'an ignored repository; save it from inside' });
      } else if (isWorthSearching(path)) {
        for (const entry of readdirSync(disk.absolute(path), { withFileTypes: true })) {
          const inner = joinPath(path, entry.name);
          if (entry.isDirectory() || isIncluded(inner, false)) pending.add(inner);
        }
      }
    });
  }
}
