import { randomUUID } from 'node:crypto';
import {
  closeSync,
  existsSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { QuicksaveError, systemCode } from '../model/errors.js';
import { writeBlocks } from './blocks.js';

/** What SMB, sshfs and other network drives answer, which cannot sync a folder. */
const NO_FOLDER_SYNC = ['EINVAL', 'ENOTSUP', 'ENOENT', 'ENOTTY', 'ENOSYS'];

/** Makes a rename in the folder last through a power cut. Windows has no such call. */
export function syncFolder(folder: string | Buffer): void {
  if (process.platform === 'win32') return;
  const fd = openSync(folder, 'r');
  try {
    fsyncSync(fd);
  } catch (error) {
    if (!NO_FOLDER_SYNC.includes(systemCode(error) ?? '')) throw error;
  } finally {
    closeSync(fd);
  }
}

const FLUSHED_AT_ONCE = 64;

/** Makes the files' content last through a power cut. Side by side, so that the disk commits many at a time. */
export async function flush(files: readonly (string | Buffer)[]): Promise<void> {
  const flushOne = async (file: string | Buffer): Promise<void> => {
    // One that has gone, or that even its owner may not open, was not this process's to keep.
    const handle = await open(file, process.platform === 'win32' ? 'r+' : 'r').catch(() => null);
    await handle?.sync().finally(() => handle.close());
  };
  for (let start = 0; start < files.length; start += FLUSHED_AT_ONCE)
    await Promise.all(files.slice(start, start + FLUSHED_AT_ONCE).map(flushOne));
}

/** For a path that was given to `-o`. */
export function requireOutputFolder(path: string): void {
  if (existsSync(dirname(path))) return;
  throw new QuicksaveError('not-found', `There is no folder ${dirname(path)}.`, 'Create it, or give -o another path.');
}

/** Writes a private file that appears whole or not at all, and never takes the place of another. */
export function writeNewFile(path: string, blocks: Iterable<Buffer>): void {
  const partial = `${path}.quicksave-partial`;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  rmSync(partial, { force: true });
  try {
    writeBlocks(partial, blocks, fsyncSync);
    if (existsSync(path)) throw new Error(`${path} appeared while it was being written`);
    renameSync(partial, path);
    syncFolder(dirname(path));
  } finally {
    rmSync(partial, { force: true });
  }
}

/** Of several processes that write one path, one gets true. With `isShared`, the umask decides who may read it. */
export function writeIfAbsent(path: string, bytes: Buffer, { isShared = false } = {}): boolean {
  const partial = join(dirname(path), `.${randomUUID()}.partial`);
  mkdirSync(dirname(path), { recursive: true, mode: isShared ? 0o777 : 0o700 });
  try {
    writeFileSync(partial, bytes, { flag: 'wx', mode: isShared ? 0o666 : 0o600, flush: true });
    try {
      linkSync(partial, path);
    } catch (error) {
      if (systemCode(error) === 'EEXIST' || existsSync(path)) return false;
      // FAT and some network drives have no hard links.
      renameSync(partial, path);
    }
    syncFolder(dirname(path));
    return true;
  } finally {
    rmSync(partial, { force: true });
  }
}
