import {
  closeSync,
  constants,
  type Dirent,
  fstatSync,
  lstatSync,
  opendirSync,
  openSync,
  readdirSync,
  readlinkSync,
  rmSync,
  type Stats,
} from 'node:fs';
import { join } from 'node:path';
import { decodeNames, nativePath } from '../model/byte-names.js';
import { joinPath, parentsOf } from '../model/paths.js';
import type { ObjectRef } from '../model/storage.js';
import { readBlocks, readRange } from '../store/blocks.js';
import { isSettled } from '../store/cache-file.js';
import { identify } from '../store/chunks.js';
import { createScratchFolder } from '../store/scratch.js';
import { type Content, FOLDER } from './manifest.js';
import {
  hasDatabaseHeader,
  hasDatabaseSize,
  isOpenHere,
  logsOf,
  readHeader,
  sidecarOwner,
  usesWal,
} from './sqlite/files.js';
import { copyDatabase } from './sqlite/jobs.js';

export type Keep = (bytes: Iterable<Buffer>) => ObjectRef;

export interface Listed {
  path: string;
  name: string;
  entry: Pick<Dirent, 'isDirectory' | 'isFile'>;
}

const READ_ATTEMPTS = 5;
/** A write within one tick of the kernel's clock, which is 10 ms at most, leaves a file's time as it was. */
const TICK_MS = 12;

/** The code of the error for a file that gave no consistent copy. */
export const KEPT_CHANGING = 'EBUSY';

function keptChanging(path: string): Error {
  return Object.assign(new Error(`${path} kept changing while it was read`), { code: KEPT_CHANGING });
}

function withFile<Result>(file: string, use: (fd: number) => Result): Result {
  const fd = openSync(nativePath(file), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    return use(fd);
  } finally {
    closeSync(fd);
  }
}

/** Null if the file changed meanwhile. With `mayGrow`, bytes added at its end, as to a log, are no change. */
function readUnchanged(fd: number, keep: Keep, mayGrow: boolean): ObjectRef | null {
  const before = fstatSync(fd);
  const age = Date.now() - before.mtimeMs;
  if (Math.abs(age) < TICK_MS) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, TICK_MS - age);
  const kept = keep(readRange(fd, 0, before.size));
  const after = fstatSync(fd);
  if (after.mtimeMs === before.mtimeMs && after.size === before.size) return kept;
  if (!mayGrow || before.size === 0 || after.size <= before.size) return null;
  const again = identify(readRange(fd, 0, before.size));
  return again.object === kept.object && fstatSync(fd).size >= after.size ? kept : null;
}

/** Null where SQLite can make nothing of it. */
function readThroughSqlite(file: string, keep: Keep): ObjectRef | null {
  const scratch = createScratchFolder();
  try {
    const copy = join(scratch, 'copy');
    const outcome = copyDatabase(file, copy);
    if (outcome === 'busy') throw keptChanging(file);
    return outcome === 'done' ? keep(readBlocks(copy)) : null;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** The file as it was at one moment. Of a database, that is all that was committed, in its logs too. */
function readConsistent(file: string, keep: Keep, stats: Stats): ObjectRef {
  const ownCopy = hasDatabaseSize(stats.size) && isOpenHere(stats) && readThroughSqlite(file, keep);
  if (ownCopy) return ownCopy;
  for (let attempt = 1; attempt <= READ_ATTEMPTS; attempt++) {
    const kept = withFile(file, (fd) => {
      const header = hasDatabaseSize(stats.size) ? readHeader(fd) : undefined;
      if (!header || !hasDatabaseHeader(header)) return readUnchanged(fd, keep, attempt > 1);
      // Without a write-ahead log, a file that was written lately may be in the middle of a transaction.
      const isAtRest = logsOf(file).length === 0 && (usesWal(header) || isSettled(fstatSync(fd)));
      return (isAtRest ? null : readThroughSqlite(file, keep)) ?? readUnchanged(fd, keep, false);
    });
    if (kept) return kept;
  }
  throw keptChanging(file);
}

function listed(folder: string, bytes: Buffer, entry: Listed['entry']): Listed {
  const name = decodeNames(bytes);
  return { path: joinPath(folder, name), name, entry };
}

/** A view of a folder that never looks through a link. It remembers parents, so take a new one after writing. */
export class Disk {
  private readonly parents = new Map<string, Stats | undefined>();
  /** Paths that the caller has just seen to be real folders. */
  readonly knownFolders = new Set<string>();

  constructor(readonly root: string) {}

  absolute(path: string): string {
    return join(this.root, path);
  }

  /** For `node:fs`, which takes a name that is not UTF-8 only as bytes. */
  native(path: string): string | Buffer {
    return nativePath(this.absolute(path));
  }

  /** The first of the path's parents that is not a real folder, with what is there instead. */
  firstGap(path: string): { path: string; stats: Stats | undefined } | null {
    for (const parent of parentsOf(path)) {
      if (this.knownFolders.has(parent)) continue;
      if (!this.parents.has(parent))
        this.parents.set(parent, lstatSync(this.native(parent), { throwIfNoEntry: false }));
      const stats = this.parents.get(parent);
      if (!stats?.isDirectory()) return { path: parent, stats };
    }
    return null;
  }

  stat(path: string): Stats | undefined {
    return this.firstGap(path) ? undefined : lstatSync(this.native(path), { throwIfNoEntry: false });
  }

  list(folder: string): Listed[] {
    const entries = readdirSync(this.native(folder), { withFileTypes: true, encoding: 'buffer' });
    return entries.map((entry) => listed(folder, entry.name, entry));
  }

  /** Null if it has more than `most` entries, which are then not all read. */
  listIfSmall(folder: string, most: number): Listed[] | null {
    const entries: Listed[] = [];
    const handle = opendirSync(this.native(folder), { encoding: 'latin1', bufferSize: 256 });
    try {
      for (let entry = handle.readSync(); entry; entry = handle.readSync())
        if (entries.push(listed(folder, Buffer.from(entry.name, 'latin1'), entry)) > most) return null;
      return entries;
    } finally {
      handle.closeSync();
    }
  }

  /** Whether it is a SQLite database, whatever its name. */
  isDatabase(path: string, stats = this.stat(path)): boolean {
    if (!stats?.isFile() || !hasDatabaseSize(stats.size)) return false;
    return isOpenHere(stats) || hasDatabaseHeader(withFile(this.absolute(path), readHeader));
  }

  /** The first bytes of a file that is no database. */
  startOf(path: string, bytes: number): Buffer {
    return withFile(this.absolute(path), (fd) => Buffer.concat([...readRange(fd, 0, bytes)]));
  }

  /** False for a database that this process has open. */
  isSafeToOpen(path: string): boolean {
    const stats = this.stat(path);
    return stats?.isFile() === true && !isOpenHere(stats);
  }

  /** The database that the path is a part of, as `app.db-wal` is of `app.db`. */
  databaseOf(path: string): string | null {
    const owner = sidecarOwner(path);
    return owner !== null && this.isDatabase(owner) ? owner : null;
  }

  /** What is at the path, with its bytes passed to `keep`. Null for nothing, and for sockets, pipes and devices. */
  read(path: string, keep: Keep, stats = this.stat(path)): Content | null {
    if (stats?.isDirectory()) return FOLDER;
    if (stats?.isSymbolicLink()) return { type: 'link', ...keep([readlinkSync(this.native(path), 'buffer')]) };
    if (!stats?.isFile()) return null;
    const mode = process.platform === 'win32' ? 0o644 : stats.mode & 0o777;
    return { type: 'file', mode, ...this.readFile(this.absolute(path), keep, stats) };
  }

  protected readFile(file: string, keep: Keep, stats: Stats): ObjectRef {
    return readConsistent(file, keep, stats);
  }
}

/** For files that only this process writes. They are read once, as they are. */
export class ScratchDisk extends Disk {
  protected override readFile(file: string, keep: Keep, { size }: Stats): ObjectRef {
    return withFile(file, (fd) => keep(readRange(fd, 0, size)));
  }
}
