// Finds all that is on disk and not in the index, ignored or not. `git status --ignored` would give up git's untracked
// cache and read every folder, so git is asked only about the folders whose entries have changed.
import { lstatSync } from 'node:fs';
import { nativePath } from '../../model/byte-names.js';
import { parentsOf } from '../../model/paths.js';
import { isSettled, readCache, stampAt, writeCache } from '../../store/cache-file.js';
import { Disk } from '../disk.js';
import { indexPath, type Repository } from './repository.js';
import { fitsPathspec } from './trees.js';

export interface Others {
  /** The folders that hold tracked files. The top is ''. */
  folders: string[];
  /** Their entries that are not tracked. */
  paths: string[];
  /** Tracked files that are named as a database's logs are. */
  trackedLogs: string[];
}

interface Cached extends Others {
  indexStamp: string;
  /** When each folder last changed, or -1 if that was too lately to go by. */
  times: number[];
}

const FEW_FOLDERS = 50;

async function readIndex({ git }: Repository, indexStamp: string): Promise<Cached> {
  const tracked = await git.fields(['ls-files', '-z']);
  const folders = new Set(['']);
  for (const path of tracked) {
    if (!folders.has(path.slice(0, Math.max(path.lastIndexOf('/'), 0))))
      for (const parent of parentsOf(path)) folders.add(parent);
  }
  const trackedLogs = tracked.filter((path) => path.endsWith('-wal') || path.endsWith('-journal'));
  return { indexStamp, folders: [...folders], times: [], paths: [], trackedLogs };
}

function timeOf(top: string, folder: string, onFolder: (folder: string) => void): number {
  try {
    const stats = lstatSync(nativePath(`${top}/${folder}`), { throwIfNoEntry: false });
    if (stats?.isDirectory()) onFolder(folder);
    return stats && !isSettled(stats) ? -1 : (stats?.ctimeMs ?? 0);
  } catch {
    // The capture names a folder that it cannot read.
    return -1;
  }
}

/** Given these, git reads no folder below. Null if they cannot be listed. */
function entriesOf({ folder: top }: Repository, folders: string[], tracked: ReadonlySet<string>): string[] | null {
  const disk = new Disk(top);
  try {
    return folders
      .flatMap((folder) => disk.list(folder))
      .filter(({ path, name }) => name !== '.git' && !tracked.has(path))
      .map(({ path }) => path);
  } catch {
    return null;
  }
}

/** `onFolder` hears of each tracked folder that is a real one. */
export async function listOthers(
  repository: Repository,
  cacheFile: string,
  onFolder: (folder: string) => void,
): Promise<Others> {
  const indexStamp = stampAt(indexPath(repository));
  const cached = readCache<Cached>(cacheFile);
  const known = cached?.indexStamp === indexStamp ? cached : await readIndex(repository, indexStamp);
  const times = known.folders.map((folder) => timeOf(repository.folder, folder, onFolder));
  const changed = known.folders.filter((_, at) => times[at] === -1 || times[at] !== known.times[at]);
  if (changed.length === 0) return known;

  const names = changed.length <= FEW_FOLDERS ? entriesOf(repository, changed, new Set(known.folders)) : null;
  const scope = names && fitsPathspec(names) ? names : null;
  const ask = ['ls-files', '-z', '--others', '--directory', '--', ...(scope ?? [])];
  const listed = scope?.length === 0 ? [] : await repository.git.fields(ask);
  const unchanged = scope ? known.paths.filter((path) => !changed.includes(parentsOf(path).at(-1) ?? '')) : [];
  const paths = [...unchanged, ...listed.map((path) => path.replace(/\/$/, ''))];
  const fresh = { ...known, times, paths };
  writeCache(cacheFile, fresh);
  return fresh;
}
