// A forked or reverted rollout holds only its new records, and points into another for the rest. A save must hold them all.
import { closeSync, constants, fstatSync, openSync, statSync, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import { readBlocks, readRange } from '../../store/blocks.js';
import { splitLines } from '../../store/lines.js';
import { type Fields, fieldsOf, parseRecord } from '../records.js';
import { copyPath, makeRoomFor } from '../transcript-copy.js';
import { plainFile } from './compressed.js';
import { findById, metaOf } from './find.js';
import { allRollouts, rolloutsUnder } from './layout.js';

/** The records of one file, less its first line. */
interface Part {
  path: string;
  start: number;
  end: number;
}

const HEAD_BLOCK_BYTES = 32 * 1024;

function firstLine(path: string): Buffer {
  const [line] = splitLines(readBlocks(path, HEAD_BLOCK_BYTES));
  return line?.bytes ?? Buffer.alloc(0);
}

/** A rollout's first record, as it would be had the thread never been forked. */
export function standingAlone(record: Fields): Fields {
  const kept = Object.entries(fieldsOf(record.payload)).filter(([key]) => !/^(history_base|forked_from_)/.test(key));
  return { ...record, ...('ordinal' in record && { ordinal: 0 }), payload: Object.fromEntries(kept) };
}

/** The oldest first. Null where one is gone or has been cut short. */
function partsOf(ownPath: string): Part[] | null {
  // One that was copied here by hand may have its parents beside it.
  const rollouts = [...allRollouts(), ...rolloutsUnder(dirname(ownPath), Number.POSITIVE_INFINITY)];
  const parts: Part[] = [];
  const own = plainFile(ownPath);
  for (let [path, end] = [own, statSync(own).size]; ; ) {
    parts.unshift({ path, start: firstLine(path).length, end });
    const base = metaOf(path)?.history_base;
    if (!base) return parts;
    const { thread_id: id, end_byte_offset: cut } = fieldsOf(base);
    const found = rollouts.find(({ fileId }) => fileId === id);
    const parent = found && plainFile(found.path);
    if (!parent || typeof cut !== 'number' || statSync(parent).size < cut) return null;
    if (parts.some((part) => part.path === parent)) return null;
    [path, end] = [parent, cut];
  }
}

/** Each byte has one place in the copy, so hooks that run at once write the same thing, and a killed one is carried on. */
function extend(copy: number, head: Buffer, parts: Part[]): void {
  let size = fstatSync(copy).size;
  const append = (block: Buffer): void => {
    for (let done = 0; done < block.length; ) done += writeSync(copy, block, done, block.length - done, size + done);
    size += block.length;
  };
  append(head.subarray(size));
  let place = head.length;
  for (const { path, start, end } of parts) {
    const source = openSync(path, 'r');
    try {
      for (const block of readRange(source, start + size - place, end)) append(block);
    } finally {
      closeSync(source);
    }
    place += Math.max(end - start, 0);
  }
}

/** A copy that is a whole rollout by itself. Null for a rollout that is one already, or whose earlier part is lost. */
function flattened(path: string): string | null {
  const parts = metaOf(path)?.history_base ? partsOf(path) : null;
  if (!parts) return null;
  const head = `${JSON.stringify(standingAlone(parseRecord(firstLine(plainFile(path))) ?? {}))}\n`;
  const copy = copyPath('codex', `${path} ${statSync(plainFile(path)).ino} ${head}`);
  if (!statSync(copy, { throwIfNoEntry: false })) makeRoomFor(copy);
  const fd = openSync(copy, constants.O_WRONLY | constants.O_CREAT, 0o600);
  try {
    extend(fd, Buffer.from(head), parts);
  } finally {
    closeSync(fd);
  }
  return copy;
}

export function transcriptOf({ id, path }: { id: string; path: string }): string {
  // A subagent's hook names the user's thread, but the subagent's own file.
  const own = metaOf(path)?.id === id ? null : findById(id)?.path;
  return flattened(own ?? path) ?? plainFile(own ?? path);
}
