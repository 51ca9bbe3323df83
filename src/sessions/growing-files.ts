import { closeSync, fstatSync, openSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import type { BucketContext, CaptureChoices } from '../model/bucket.js';
import type { ObjectRef, Objects } from '../model/storage.js';
import { BLOCK_BYTES, metered, readRange, sha256 } from '../store/blocks.js';
import { isSettled, readCache, stampOf, writeCache } from '../store/cache-file.js';

/** How a file stood when it was last saved. */
interface Cursor {
  stored: ObjectRef;
  inode: number;
  modifiedMs: number;
  /** Null if the file was too fresh for its times to be trusted. */
  stamp: string | null;
  /** A hash of its first and last chunks. */
  edges: string;
  /** Whether all of the file was read, or compared, when it had that stamp. */
  isExact?: boolean;
}

export interface GrownFile {
  fd: number;
  stats: Stats;
  stored: ObjectRef;
  /** The stored object that the file was found to start with. */
  previous: ObjectRef | null;
  edges: string;
}

export function edgesOf(fd: number, size: number): string {
  const firstEnd = Math.min(size, BLOCK_BYTES);
  return sha256([...readRange(fd, 0, firstEnd), ...readRange(fd, Math.max(firstEnd, size - BLOCK_BYTES), size)]);
}

/** Reads the file alone: the store has the hash of each chunk. */
export function startsWithObject(fd: number, object: string, objects: Objects): boolean {
  return objects.piecesOf(object).every(({ hash, start, end }) => sha256(readRange(fd, start, end)) === hash);
}

/** A hook's quick look. It misses an edit between the edges, so whatever leaves the machine is checked again. */
function seemsOnlyGrown(cursor: Cursor, fd: number, stats: Stats): boolean {
  const { size } = cursor.stored;
  // Written to but no longer: whatever changed may lie between the edges.
  const changedInPlace = stats.size === size && stats.mtimeMs !== cursor.modifiedMs && size > 2 * BLOCK_BYTES;
  return stats.ino === cursor.inode && stats.size >= size && !changedInPlace && edgesOf(fd, size) === cursor.edges;
}

/** Stores the files of one session, each at the cost of storing its new tail alone. */
export class GrowingFiles {
  private readonly cacheFile: string | null;
  private readonly cursors: Map<string, Cursor>;

  constructor(
    private readonly context: BucketContext & CaptureChoices,
    transcriptPath: string,
  ) {
    this.cacheFile =
      context.cacheFolder && join(context.cacheFolder, `session-${sha256([transcriptPath]).slice(0, 16)}.json`);
    this.cursors = new Map(this.cacheFile ? readCache<[string, Cursor][]>(this.cacheFile) : null);
  }

  /** `use` runs while the file is still open, so that it sees the bytes that were stored. */
  store<Result>(path: string, use: (file: GrownFile) => Result): Result {
    const { draft, onProgress, hook } = this.context;
    const fd = openSync(path, 'r');
    try {
      const stats = fstatSync(fd);
      const stamp = isSettled(stats) ? stampOf(stats) : null;
      const cursor = this.cursors.get(path);
      const isUntouched = cursor?.stamp === stampOf(stats);
      const onlyGrew = (earlier: Cursor): boolean =>
        hook
          ? isUntouched || seemsOnlyGrown(earlier, fd, stats)
          : (isUntouched && earlier.isExact) || startsWithObject(fd, earlier.stored.object, draft.objects);
      const previous =
        cursor && cursor.stored.size > 0 && draft.objects.has(cursor.stored.object) && onlyGrew(cursor)
          ? cursor.stored
          : null;
      const isExact = !hook || !previous || (isUntouched && cursor.isExact);
      const start = previous?.size ?? 0;
      const tail = metered(readRange(fd, start, stats.size), (done) =>
        onProgress({ task: 'Saving the conversation', done, total: stats.size - start }),
      );
      const stored = draft.objects.put(tail, { after: previous ?? undefined, mend: true });
      const edges = cursor && stored.object === previous?.object ? cursor.edges : edgesOf(fd, stored.size);
      this.cursors.set(path, { stored, inode: stats.ino, modifiedMs: stats.mtimeMs, stamp, edges, isExact });
      return use({ fd, stats, stored, previous, edges });
    } finally {
      closeSync(fd);
    }
  }

  /** Call only for a save that is kept: a cursor is of no use without its object. */
  remember(): void {
    if (this.cacheFile) writeCache(this.cacheFile, [...this.cursors]);
  }
}
