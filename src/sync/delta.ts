// One chunk in terms of another, as a list of steps: so many new bytes, then so many copied from the base.
// Lengths and offsets are 32-bit numbers, which the pack's compression shrinks.
import { BLOCK_BYTES } from '../store/blocks.js';

const WINDOW = 32;
const STEP_BYTES = 12;
const FACTOR = 0x01000193;
const TABLE_BITS = 17;

let LEAVING = 1;
for (let power = 0; power < WINDOW; power++) LEAVING = Math.imul(LEAVING, FACTOR);

function hashAt(bytes: Buffer, start: number): number {
  let hash = 0;
  for (let at = start; at < start + WINDOW; at++) hash = (Math.imul(hash, FACTOR) + (bytes[at] ?? 0)) | 0;
  return hash;
}

const slotOf = (hash: number): number => Math.imul(hash, 0x9e3779b1) >>> (32 - TABLE_BITS);

function matchLength(base: Buffer, from: number, bytes: Buffer, at: number): number {
  let length = 0;
  while (at + length < bytes.length && base[from + length] === bytes[at + length]) length++;
  return length;
}

export function makeDelta(base: Buffer, bytes: Buffer): Buffer {
  const windows = new Int32Array(1 << TABLE_BITS).fill(-1);
  for (let start = base.length - WINDOW; start >= 0; start -= WINDOW) windows[slotOf(hashAt(base, start))] = start;
  const pieces: Buffer[] = [];
  let [done, shift] = [0, 0];
  const step = (at: number, from: number, length: number): void => {
    const header = Buffer.alloc(STEP_BYTES);
    header.writeInt32BE(at - done, 0);
    // As a change from the last step, which repeats where every record has the same edit.
    header.writeInt32BE(from - at - shift, 4);
    header.writeInt32BE(length, 8);
    pieces.push(header, bytes.subarray(done, at));
    [done, shift] = [at + length, from - at];
  };

  for (let at = 0, hash = hashAt(bytes, 0); at + WINDOW <= bytes.length; ) {
    // Carrying on in step with the base comes first: in text that repeats itself, the table may name a shorter match.
    const isInStep = matchLength(base, at + shift, bytes, at) >= WINDOW;
    let from = isInStep ? at + shift : (windows[slotOf(hash)] ?? -1);
    let length = from < 0 ? 0 : matchLength(base, from, bytes, at);
    if (length < WINDOW) {
      hash = (Math.imul(hash, FACTOR) - Math.imul(bytes[at] ?? 0, LEAVING) + (bytes[at + WINDOW] ?? 0)) | 0;
      at++;
      continue;
    }
    for (; at > done && base[from - 1] === bytes[at - 1]; length++) [at, from] = [at - 1, from - 1];
    step(at, from, length);
    at = done;
    hash = hashAt(bytes, at);
  }
  if (done < bytes.length) step(bytes.length, bytes.length + shift, 0);
  return Buffer.concat(pieces);
}

/** A delta that makes no sense gives bytes that fail their hash. */
export function applyDelta(base: Buffer, delta: Buffer): Buffer {
  const pieces: Buffer[] = [];
  for (let read = 0, size = 0, shift = 0; read + STEP_BYTES <= delta.length && size <= BLOCK_BYTES; ) {
    const fresh = delta.subarray(read + STEP_BYTES, read + STEP_BYTES + delta.readUInt32BE(read));
    shift += delta.readInt32BE(read + 4);
    const from = size + fresh.length + shift;
    const copied = base.subarray(from, from + delta.readUInt32BE(read + 8));
    pieces.push(fresh, copied);
    size += fresh.length + copied.length;
    read += STEP_BYTES + fresh.length;
  }
  return Buffer.concat(pieces);
}
