// Lets a hook tell, from a few file times, that local state has changed since the last save. It is then saved before
// the next command can overwrite it, whatever that command is.
import { lstatSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { joinPath } from '../../model/paths.js';
import { readCache, stampOf, writeCache } from '../../store/cache-file.js';

interface Watch {
  files: [path: string, stamp: string][];
  /** Servers write these all the time, so a change counts only before a command that names one. */
  databases: [path: string, stamp: string][];
  folders: [path: string, stamp: string, names: string][];
  /** Each repository's ignore rules from outside the tree. */
  excludes: [repository: string, rules: string][];
}

/** Of files, and of folders. Those nearest the top are watched, and the rest wait for the next autosave. */
const MOST_WATCHED = 200;
/** Programs write these all the time, so each command would wait for a save. */
const LOG = /\.(log|out)$|(^|\/)logs?\//;

function orEmpty(read: () => string): string {
  try {
    return read();
  } catch {
    return '';
  }
}

const stampIn = (root: string, path: string): string => orEmpty(() => stampOf(lstatSync(join(root, path))));
const databaseStampIn = (root: string, path: string): string => stampIn(root, path) + stampIn(root, `${path}-wal`);
const namesIn = (root: string, path: string): string => orEmpty(() => readdirSync(join(root, path)).join('/'));

function nearest(paths: readonly string[]): string[] {
  const depths = Array.from(new Set(paths), (path) => ({ path, depth: path === '' ? 0 : path.split('/').length }));
  return depths
    .sort((a, b) => a.depth - b.depth)
    .slice(0, MOST_WATCHED)
    .map(({ path }) => path);
}

export function startWatch(
  root: string,
  watchFile: string,
  {
    files,
    databases,
    folders,
    excludes,
  }: { files: string[]; databases: string[]; folders: string[]; excludes: Watch['excludes'] },
): void {
  const earlier = new Map(readCache<Watch>(watchFile)?.folders.map((folder) => [folder[0], folder]));
  const watch: Watch = {
    files: nearest(files.filter((path) => !LOG.test(path))).map((path) => [path, stampIn(root, path)]),
    databases: nearest(databases).map((path) => [path, databaseStampIn(root, path)]),
    folders: nearest(folders).map((path) => {
      const [stamp, known] = [stampIn(root, path), earlier.get(path)];
      return known?.[1] === stamp ? known : [path, stamp, namesIn(root, path)];
    }),
    excludes,
  };
  mkdirSync(dirname(watchFile), { recursive: true, mode: 0o700 });
  writeCache(watchFile, watch);
}

/** Says so once, so that a save that keeps failing does not hold up every command. The next one starts the watch again. */
export async function hasUnsavedLocalState(root: string, watchFile: string, command = ''): Promise<boolean> {
  const watch = readCache<Watch>(watchFile);
  if (!watch) return false;
  const added: string[] = [];
  let isStale = false;
  for (const folder of watch.folders) {
    const [path, stamp, names] = folder;
    folder[1] = stampIn(root, path);
    if (folder[1] === stamp) continue;
    isStale = true;
    folder[2] = namesIn(root, path);
    const known = new Set(['', ...names.split('/')]);
    for (const name of folder[2].split('/')) if (!known.has(name)) added.push(joinPath(path, name));
  }
  const hasChanged =
    watch.files.some(([path, stamp]) => ![stamp, ''].includes(stampIn(root, path))) ||
    watch.databases.some(
      ([path, stamp]) => command.includes(basename(path)) && databaseStampIn(root, path) !== stamp,
    ) ||
    (added.length > 0 && added.some((await import('../ignore-rules.js')).ignoredOnDisk(root, new Map(watch.excludes))));
  if (hasChanged) rmSync(watchFile, { force: true });
  else if (isStale) writeCache(watchFile, watch);
  return hasChanged;
}
