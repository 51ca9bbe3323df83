import { closeSync, existsSync, fsyncSync, mkdirSync, openSync, renameSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { writeBlocks } from './blocks.js';

/** Makes a rename in the folder last through a power cut. Windows has no such call. */
export function syncFolder(folder: string): void {
  if (process.platform === 'win32') return;
  const fd = openSync(folder, 'r');
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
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
  } finally {
    rmSync(partial, { force: true });
  }
}
