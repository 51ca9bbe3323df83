// The ignored files, and the dot-files of a HOME, that the plan has every save hold.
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

  // Nor does `*.json` mean a tool's credentials.
  const isNamedDot = pathMatcher(patterns.flatMap((pattern) => /^\/?(\.[^/]+)/.exec(pattern)?.[1] ?? []));
  const isMeant = (path: string): boolean =>
    !collector.settings.rules.isOfHome(path) || isNamedDot(path.split('/')[0] ?? path, true) !== null;

  const pending = new Set([...(await ignoredPaths(disk.root, collector.gits())), ...collector.ofHome]);
  for (const path of pending) {
    if (collector.files.get(path)?.content || !collector.holdsIgnored(path) || !isMeant(path)) continue;
    collector.guarded(path, () => {
      if (!disk.stat(path)?.isDirectory()) {
        if (isIncluded(path, false) && collector.admits(path, false, { isIncluded: true }))
          collector.addFile(path, 'ignored', false);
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
