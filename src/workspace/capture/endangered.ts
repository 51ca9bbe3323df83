// Ignored files are in no ordinary save. Before a destructive command, the small ones that cannot be rebuilt are.
import { readdirSync } from 'node:fs';
import { MIB } from '../../model/limits.js';
import { isWithin, joinPath } from '../../model/paths.js';
import { formatBytes } from '../../model/text.js';
import { repositoryAt } from '../git/repository.js';
import { ignoredPaths, isRebuildable } from '../ignored-paths.js';
import type { Collector } from './collector.js';

const LIMITS = { fileBytes: 5 * MIB, totalBytes: 64 * MIB, visited: 5000 };
const MAX_NAMED = 20;

export async function addIgnoredFiles(collector: Collector, named: readonly string[]): Promise<void> {
  const { disk } = collector;
  const ignored = await ignoredPaths(disk.root, collector.gits());
  const aimedAt = [
    ...named.filter((path) => ignored.some((folder) => isWithin(folder, path))),
    ...ignored.filter((path) => named.some((folder) => isWithin(folder, path))),
  ];
  const seen = new Set<string>();
  let [bytes, misses] = [0, 0];
  const miss = (path: string, reason: string): void => {
    if (++misses <= MAX_NAMED) collector.excluded.push({ path, reason: `it is ignored, and ${reason}` });
  };
  const take = (path: string, pending: string[]): void => {
    const stats = disk.stat(path);
    if (stats?.isDirectory()) {
      if (!repositoryAt(disk.absolute(path)))
        for (const name of readdirSync(disk.absolute(path))) pending.push(joinPath(path, name));
    } else if (!stats?.isFile() && !stats?.isSymbolicLink()) return;
    else if (stats.size > LIMITS.fileBytes) miss(path, `over ${formatBytes(LIMITS.fileBytes)}`);
    else if (bytes + stats.size > LIMITS.totalBytes)
      miss(path, `past the ${formatBytes(LIMITS.totalBytes)} kept for such files`);
    else {
      bytes += stats.size;
      collector.addFile(path, 'ignored', false);
    }
  };

  // Level by level, so that one huge folder does not use up the allowance before `.env` is reached.
  for (const path of aimedAt) {
    if (seen.has(path) || collector.files.has(path) || isRebuildable(path) || !collector.holdsIgnored(path)) continue;
    if (seen.add(path).size > LIMITS.visited) return miss(path, `past the first ${LIMITS.visited} such paths`);
    collector.guarded(path, () => take(path, aimedAt));
  }
}
