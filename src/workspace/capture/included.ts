// The ignored files that the plan has every save hold.
import { posix } from 'node:path';
import { repositoryAt } from '../git/repository.js';
import { ignoredPaths } from '../ignored-paths.js';
import { mayBeDerived } from '../local/derived.js';
import { pathMatcher } from '../path-matcher.js';
import type { Collector } from './collector.js';

export async function addIncludedFiles(collector: Collector, patterns: readonly string[]): Promise<void> {
  const { disk } = collector;
  const isIncluded = pathMatcher(patterns);
  const named = new Set(patterns.flatMap((pattern) => pattern.split('/')));
  // Otherwise `*.local` would have every save search all of node_modules.
  const isWorthSearching = (folder: string, name = posix.basename(folder)): boolean =>
    isIncluded(folder, true) !== null || named.has(name) || !mayBeDerived(name);

  const pending = new Set(await ignoredPaths(disk.root, collector.gits()));
  for (const path of pending) {
    if (collector.files.get(path)?.content || !collector.holdsIgnored(path)) continue;
    collector.guarded(path, () => {
      if (!disk.stat(path)?.isDirectory()) {
        if (isIncluded(path, false) && collector.admits(path, false)) collector.addFile(path, 'ignored', false);
      } else if (repositoryAt(disk.absolute(path))) {
        if (isIncluded(path, true))
          collector.excluded.push({ path, reason: 'an ignored repository; save it from inside' });
      } else if (isWorthSearching(path)) {
        for (const { path: inner, entry } of disk.list(path)) {
          if (entry.isDirectory() || isIncluded(inner, false)) pending.add(inner);
        }
      }
    });
  }
}
