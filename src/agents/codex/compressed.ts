// Codex can compress a rollout that has not changed for a week. It unpacks that again when the thread goes on.
import { existsSync, renameSync, rmSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { readBlocks, writeBlocks } from '../../store/blocks.js';
import { copyPath, makeRoomFor } from '../transcript-copy.js';
import { COMPRESSED } from './layout.js';

/** Small, so that the first line costs little. */
const BLOCK_BYTES = 16 * 1024;

/** Like a plain rollout that is torn, a damaged one gives what comes before the damage, and then a line that cannot be read. */
function* unpacked(path: string): Generator<Buffer> {
  // Most people have no such file, and every hook loads this module.
  const { Decompress } = createRequire(import.meta.url)('fzstd') as typeof import('fzstd');
  const ready: Buffer[] = [];
  const stream = new Decompress((bytes) => ready.push(Buffer.from(bytes)));
  const takes = (block: Buffer, isLast: boolean): boolean => {
    try {
      stream.push(block, isLast);
      return true;
    } catch {
      ready.push(Buffer.from('[The rest of the compressed rollout is damaged.]\n'));
      return false;
    }
  };
  for (const block of readBlocks(path, BLOCK_BYTES)) {
    const isSound = takes(block, false);
    yield* ready.splice(0);
    if (!isSound) return;
  }
  takes(Buffer.alloc(0), true);
  yield* ready;
}

/** For reading the start of a rollout of either kind. */
export function rolloutBlocks(path: string): Iterable<Buffer> {
  return path.endsWith(COMPRESSED) ? unpacked(path) : readBlocks(path, BLOCK_BYTES);
}

/** A file with the rollout's lines: itself, or a copy. */
export function plainFile(path: string): string {
  const stats = path.endsWith(COMPRESSED) ? statSync(path, { throwIfNoEntry: false }) : undefined;
  if (!stats) return path;
  // Not by its time, which a load sets.
  const copy = copyPath('codex', `${path} ${stats.ino} ${stats.size} ${stats.birthtimeMs}`);
  if (existsSync(copy)) return copy;
  const partial = `${copy}.${process.pid}`;
  makeRoomFor(copy);
  rmSync(partial, { force: true });
  writeBlocks(partial, unpacked(path));
  renameSync(partial, copy);
  return copy;
}

/** Where a rollout that was at this path is now. */
export function presentForm(path: string): string {
  const plain = path.endsWith(COMPRESSED) ? path.slice(0, -COMPRESSED.length) : path;
  return [path, plain, plain + COMPRESSED].find((one) => existsSync(one)) ?? path;
}
