import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { posix } from 'node:path';
import { joinPath } from '../../model/paths.js';
import { stampOf } from '../../store/cache-file.js';
import { refusalIn } from './access.js';
import { INDEX_FILE } from './folder.js';

const MAX_DEPTH = 8;

export function isIndex(name: string): boolean {
  return posix.basename(name).toLowerCase() === INDEX_FILE.toLowerCase();
}

/** Editors and macOS leave hidden files beside a note. */
export function isNoteName(name: string): boolean {
  return /\.(md|markdown)$/i.test(name) && !/(^|\/)\./.test(name);
}

/**
 * The Markdown files in a folder and below it. Links are not followed, since a repository can point one at any file.
 * A subfolder that may not be read is an error, unless there is a list of the `unreadable` to add it to.
 */
export function* notesIn(
  top: string,
  unreadable?: string[],
  folder = '',
  depth = 0,
): Generator<[name: string, stats: Stats]> {
  for (const entry of readdirSync(`${top}/${folder}`, { withFileTypes: true })) {
    const name = joinPath(folder, entry.name);
    if (entry.isDirectory()) {
      if (depth >= MAX_DEPTH || /^(\.|node_modules$)/.test(entry.name)) continue;
      try {
        yield* notesIn(top, unreadable, name, depth + 1);
      } catch (error) {
        if (!unreadable) throw error;
        refusalIn(error);
        unreadable.push(name);
      }
    } else if (isNoteName(entry.name)) {
      const stats = lstatSync(`${top}/${name}`, { throwIfNoEntry: false });
      if (stats) yield [name, stats];
    }
  }
}

export interface Differences {
  /** Files that are new, or not as they were recorded. */
  changed: [name: string, stats: Stats][];
  gone: string[];
  /** Every Markdown file that is there, the index included, or that was last seen in an unreadable subfolder. */
  present: Set<string>;
  /** The files that have been there ever since the last look, and were not made anew under the same name. */
  survivors: Set<string>;
  unreadable: string[];
}

/** NaN for a stamp that is not a file's. */
function changeTimeIn(stamp: string): number {
  return Number(stamp.split(':')[4]);
}

/** A new file is often given the inode of one that has just been deleted. */
function isSameFile({ ino, birthtimeMs }: Stats, stamp: string): boolean {
  return stamp.startsWith(`${ino}:`) && birthtimeMs > 0 && birthtimeMs <= changeTimeIn(stamp);
}

/** Opens no file. `folderStamp` is the folder's own at the last look. */
export function differencesIn(path: string, recorded: ReadonlyMap<string, string>, folderStamp: string): Differences {
  const found: Differences = { changed: [], gone: [], present: new Set(), survivors: new Set(), unreadable: [] };
  const listedAt = changeTimeIn(folderStamp);
  for (const [name, stats] of lstatSync(path, { throwIfNoEntry: false }) ? notesIn(path, found.unreadable) : []) {
    const stamp = recorded.get(name);
    const isUnchanged = stamp === stampOf(stats);
    found.present.add(name);
    if (name !== INDEX_FILE && !isUnchanged) found.changed.push([name, stats]);
    if (stamp === undefined && name !== INDEX_FILE) continue;
    // The index has no stamp to go by, nor has a file that was read just as it was written.
    if (isUnchanged || stats.ctimeMs <= listedAt || isSameFile(stats, stamp ?? '')) found.survivors.add(name);
  }
  for (const name of recorded.keys()) {
    if (found.present.has(name)) continue;
    if (found.unreadable.some((folder) => name.startsWith(`${folder}/`))) found.present.add(name);
    else found.gone.push(name);
  }
  return found;
}
