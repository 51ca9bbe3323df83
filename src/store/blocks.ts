// Bytes move as iterables of buffers, so that no file is ever held whole.
import { createHash } from 'node:crypto';
import { closeSync, fstatSync, openSync, readSync, writeFileSync } from 'node:fs';
import { MIB } from '../model/limits.js';

export const BLOCK_BYTES = MIB;

export function* readRange(fd: number, start: number, end: number, blockBytes = BLOCK_BYTES): Generator<Buffer> {
  for (let position = start; position < end; ) {
    const block = Buffer.allocUnsafe(Math.min(blockBytes, end - position));
    const length = readSync(fd, block, 0, block.length, position);
    if (length === 0) return;
    position += length;
    yield block.subarray(0, length);
  }
}

export function* readBlocks(path: string | Buffer, blockBytes = BLOCK_BYTES): Generator<Buffer> {
  const fd = openSync(path, 'r');
  try {
    yield* readRange(fd, 0, fstatSync(fd).size, blockBytes);
  } finally {
    closeSync(fd);
  }
}

/** Writes a new private file. `finish` runs while it is still open. */
export function writeBlocks(path: string | Buffer, blocks: Iterable<Buffer>, finish?: (fd: number) => void): void {
  const fd = openSync(path, 'wx', 0o600);
  try {
    for (const block of blocks) writeFileSync(fd, block);
    finish?.(fd);
  } finally {
    closeSync(fd);
  }
}

export function sha256(blocks: Iterable<Buffer | string>): string {
  const hash = createHash('sha256');
  for (const block of blocks) hash.update(block);
  return hash.digest('hex');
}

/** Passes blocks on, reporting how many bytes have gone by. */
export function* metered(blocks: Iterable<Buffer>, report: (bytes: number) => void): Generator<Buffer> {
  let bytes = 0;
  for (const block of blocks) {
    yield block;
    bytes += block.length;
    report(bytes);
  }
}

/** Joins small pieces into blocks, to save system calls. */
export function* gathered(pieces: Iterable<Buffer>): Generator<Buffer> {
  let held: Buffer[] = [];
  let bytes = 0;
  for (const piece of pieces) {
    if (bytes > 0 && bytes + piece.length > BLOCK_BYTES) {
      yield Buffer.concat(held);
      held = [];
      bytes = 0;
    }
    if (piece.length >= BLOCK_BYTES) yield piece;
    else {
      held.push(piece);
      bytes += piece.length;
    }
  }
  if (bytes > 0) yield Buffer.concat(held);
}
