// A SQLite database on disk: one file, and beside it the logs that may hold its latest commits.
import { fstatSync, lstatSync, readdirSync, readlinkSync, readSync, rmSync, type Stats, statSync } from 'node:fs';
import { basename } from 'node:path';
import { nativePath } from '../../model/byte-names.js';
import { systemCode } from '../../model/errors.js';
import { stampOf } from '../../store/cache-file.js';

const MAGIC = 'SQLite format 3\0';
const HEADER_BYTES = 100;
const MIN_PAGE_BYTES = 512;
const WRITE_VERSION_AT = 18;
/** The journal mode, the change counters and the library's version, which a copy by SQLite sets afresh. */
const VOLATILE_RANGES = [
  [18, 20],
  [24, 28],
  [40, 44],
  [92, 100],
] as const;

export const LOGS = ['-wal', '-journal'];
const SIDECARS = [...LOGS, '-shm'];

/** The path that this would be a sidecar of, going by its name. */
export function sidecarOwner(path: string): string | null {
  return /^(.*[^/])-(wal|shm|journal)$/s.exec(path)?.[1] ?? null;
}

/** Rules most files out without opening them. */
export function hasDatabaseSize(size: number): boolean {
  return size > 0 && size % MIN_PAGE_BYTES === 0;
}

export function hasDatabaseHeader(start: Buffer | undefined): boolean {
  return start?.toString('latin1', 0, MAGIC.length) === MAGIC;
}

export function readHeader(fd: number): Buffer {
  const header = Buffer.alloc(HEADER_BYTES);
  readSync(fd, header, 0, HEADER_BYTES, 0);
  return header;
}

export function usesWal(header: Buffer): boolean {
  return header[WRITE_VERSION_AT] === 2;
}

/** A database's bytes, less those that differ between two copies of the same data. */
export function* withoutVolatileBytes(blocks: Iterable<Buffer>): Generator<Buffer> {
  let isFirst = true;
  for (const block of blocks) {
    const copy = isFirst && block.length >= HEADER_BYTES && hasDatabaseHeader(block) ? Buffer.from(block) : null;
    for (const [start, end] of VOLATILE_RANGES) copy?.fill(0, start, end);
    isFirst = false;
    yield copy ?? block;
  }
}

/** A name too long to have a sidecar has none. */
function orNothing<Result>(look: () => Result): Result | undefined {
  try {
    return look();
  } catch (error) {
    if (!systemCode(error)) throw error;
    return undefined;
  }
}

export function sidecarsOf(file: string, suffixes = SIDECARS): { suffix: string; stats: Stats }[] {
  return suffixes.flatMap((suffix) => {
    const stats = orNothing(() => lstatSync(nativePath(file + suffix), { throwIfNoEntry: false }));
    return stats?.isFile() ? [{ suffix, stats }] : [];
  });
}

/** The logs without which the file may be behind, or half written. */
export function logsOf(file: string): { suffix: string; stats: Stats }[] {
  return sidecarsOf(file, LOGS).filter(({ stats }) => stats.size > 0);
}

export function stampOfLogs(file: string): string {
  return logsOf(file)
    .map(({ stats }) => stampOf(stats))
    .join();
}

export function removeSidecars(file: string): void {
  for (const { suffix } of sidecarsOf(file)) rmSync(nativePath(file + suffix), { force: true });
}

const identityOf = ({ dev, ino }: Stats): string => `${dev}:${ino}`;

let ownDatabases: Set<string> | null = null;

/**
 * Whether this process has the database open, as an application that uses the library may. Closing any descriptor of a
 * file drops all of the process's locks on it, so such a file must never be opened here.
 */
export function isOpenHere(stats: Stats): boolean {
  if (ownDatabases === null) {
    const descriptors = (orNothing(() => readdirSync('/dev/fd')) ?? []).map(Number);
    ownDatabases = new Set(
      descriptors.flatMap((fd) => {
        const open = orNothing(() => fstatSync(fd));
        return open?.isFile() && hasDatabaseHeader(orNothing(() => readHeader(fd))) ? [identityOf(open)] : [];
      }),
    );
    queueMicrotask(() => {
      ownDatabases = null;
    });
  }
  return ownDatabases.has(identityOf(stats));
}

/** False only where it is known that no program has it open. An idle one without a write-ahead log holds no lock. */
export function mayBeOpen(file: string): boolean {
  return process.platform !== 'linux' || sidecarsOf(file).length > 0 || isSeenOpen(file);
}

/** Linux says which files this user's programs have open. Elsewhere the only sign is SQLite's shared memory. */
export function isSeenOpen(file: string): boolean {
  if (process.platform !== 'linux') return sidecarsOf(file, ['-shm']).length > 0;
  const [identity, name] = [identityOf(lstatSync(nativePath(file))), `/${basename(file)}`];
  const isFile = (link: string): boolean =>
    readlinkSync(link).endsWith(name) && identityOf(statSync(link)) === identity;
  return readdirSync('/proc')
    .filter((pid) => /^\d+$/.test(pid))
    .some((pid) =>
      orNothing(() => readdirSync(`/proc/${pid}/fd`))?.some((fd) => orNothing(() => isFile(`/proc/${pid}/fd/${fd}`))),
    );
}
