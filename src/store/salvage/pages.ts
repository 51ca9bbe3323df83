// Reads rows from an SQLite file's pages. SQLite itself gives up a whole table, or the file, at the first bad page.
// The layout is in https://www.sqlite.org/fileformat.html.
import { fstatSync, readSync } from 'node:fs';
import type { SqlValue } from '../../model/storage.js';

const DEFAULT_PAGE_BYTES = 4096;
const HEADER_BYTES = 100;
const [INDEX_BRANCH, TABLE_BRANCH, INDEX_LEAF, TABLE_LEAF] = [2, 5, 10, 13];
const KINDS = [INDEX_BRANCH, TABLE_BRANCH, INDEX_LEAF, TABLE_LEAF];
const INTEGER_BYTES = [0, 1, 2, 3, 4, 6, 8, 8, 0, 0];

export interface RawRow {
  /** Null in a table without rowids. */
  rowid: number | null;
  values: SqlValue[];
}

function varint(bytes: Buffer, start: number): [value: number, end: number] {
  for (let value = 0, at = start; ; at++) {
    const byte = bytes.readUInt8(at);
    if (at === start + 8) return [value * 256 + byte, at + 1];
    value = value * 128 + (byte & 127);
    if (byte < 128) return [value, at + 1];
  }
}

function decodeValue(type: number, bytes: Buffer): SqlValue {
  if (type >= 12) return type % 2 === 0 ? bytes : bytes.toString();
  if (type >= 8) return type - 8;
  if (type === 7) return bytes.readDoubleBE();
  if (type === 6) return Number(bytes.readBigInt64BE());
  return type === 0 ? null : bytes.readIntBE(0, bytes.length);
}

function decodeRecord(payload: Buffer): SqlValue[] {
  const values: SqlValue[] = [];
  const [headerEnd, firstType] = varint(payload, 0);
  let start = headerEnd;
  for (let at = firstType; at < headerEnd; ) {
    const [type, next] = varint(payload, at);
    const end = start + (INTEGER_BYTES[type] ?? Math.floor((type - 12) / 2));
    if (end < start || end > payload.length) throw new RangeError('A value lies outside its row.');
    values.push(decodeValue(type, payload.subarray(start, end)));
    [at, start] = [next, end];
  }
  if (start !== payload.length) throw new RangeError('A row is longer than its values.');
  return values;
}

/** Null where the bytes make no sense. */
function attempt<Result>(read: () => Result): Result | null {
  try {
    return read();
  } catch (error) {
    if (error instanceof RangeError) return null;
    throw error;
  }
}

/** Of a row's `size` bytes, `local` are on its page, from `start`. */
function layoutOf(page: Buffer, cell: number, kind: number) {
  const [size, afterSize] = varint(page, cell);
  const [rowid, start] = kind === TABLE_LEAF ? varint(page, afterSize) : [null, afterSize];
  const share = (part: number): number => Math.floor(((page.length - 12) * part) / 255) - 23;
  const [least, most] = [share(32), kind === TABLE_LEAF ? page.length - 35 : share(64)];
  const rest = least + ((size - least) % (page.length - 4));
  return { size, rowid, start, local: size <= most ? size : rest <= most ? rest : least };
}

function cellBytes(page: Buffer, cell: number, kind: number): number {
  if (kind === TABLE_BRANCH) return varint(page, cell + 4)[1] - cell;
  const { size, start, local } = layoutOf(page, kind === INDEX_BRANCH ? cell + 4 : cell, kind);
  return Math.max(4, start - cell + local + (local < size ? 4 : 0));
}

/** How many cells fill exactly the bytes that the page has in use. Unlike its own count, this cannot shrink unseen. */
function cellsThatFill(page: Buffer, top: number, kind: number): number {
  let left = page.length - page.readUInt16BE(top + 5) - page.readUInt8(top + 7);
  for (let last = 0, gap = page.readUInt16BE(top + 1); gap > last; [last, gap] = [gap, page.readUInt16BE(gap)])
    left -= page.readUInt16BE(gap + 2);
  let cells = 0;
  while (left > 0) left -= cellBytes(page, page.readUInt16BE(top + (kind < INDEX_LEAF ? 12 : 8) + 2 * cells++), kind);
  if (left < 0) throw new RangeError('The cells do not fill their page.');
  return cells;
}

export class Pages {
  private readonly ofNoKind = new Set<number>();

  private constructor(
    private readonly count: number,
    private readonly read: (index: number) => Buffer,
    /** Whether a row whose later pages have gone is given with zeros for them. */
    private readonly keepsTornRows = false,
  ) {}

  /** Every store has SQLite's default size of page, so the header need not be trusted for it. */
  static ofStore(fd: number): Pages {
    return new Pages(Math.floor(fstatSync(fd).size / DEFAULT_PAGE_BYTES), (index) => {
      const page = Buffer.alloc(DEFAULT_PAGE_BYTES);
      readSync(fd, page, 0, page.length, index * page.length);
      return page;
    });
  }

  static ofBytes(bytes: Buffer): Pages {
    const stated = attempt(() => bytes.readUInt16BE(16)) ?? 0;
    const isSound = stated === 1 || (stated >= 512 && Number.isInteger(Math.log2(stated)));
    const size = !isSound ? DEFAULT_PAGE_BYTES : stated === 1 ? 65536 : stated;
    const usable = size - ((isSound && bytes[20]) || 0);
    return new Pages(
      Math.floor(bytes.length / size),
      (index) => bytes.subarray(index * size, index * size + usable),
      true,
    );
  }

  /** The rows of the tree at this page, with null for each row or page that cannot be read. */
  *rowsUnder(number: number, reached = new Set<number>()): Generator<RawRow | null> {
    const page = reached.has(number) ? null : attempt(() => this.page(number));
    const top = number === 1 ? HEADER_BYTES : 0;
    const kind = page?.[top] ?? 0;
    if (page && !KINDS.includes(kind)) this.ofNoKind.add(number);
    if (!page || !KINDS.includes(kind)) return yield null;
    const filling = attempt(() => cellsThatFill(page, top, kind));
    const cells = Math.max(Math.min(page.readUInt16BE(top + 3), Math.floor(page.length / 4)), filling ?? 0);
    // Only the top page of a tree is ever empty.
    if (cells !== filling || (cells === 0 && reached.size > 0)) yield null;
    reached.add(number);
    const isBranch = kind < INDEX_LEAF;
    for (let index = 0; index < cells; index++) {
      const cell = page.readUInt16BE(top + (isBranch ? 12 : 8) + 2 * index);
      if (isBranch) yield* this.rowsUnder(attempt(() => page.readUInt32BE(cell)) ?? 0, reached);
      if (kind !== TABLE_BRANCH) yield attempt(() => this.row(page, isBranch ? cell + 4 : cell, kind));
    }
    if (isBranch) yield* this.rowsUnder(page.readUInt32BE(top + 8), reached);
  }

  /** All that looks like a row, on any page but those `read`. Deleted rows and nonsense are among them, so each has to prove itself. */
  *looseRows(read: ReadonlySet<number> = new Set()): Generator<RawRow> {
    for (let number = 1; number <= this.count; number++) {
      if (read.has(number)) continue;
      const [page, top] = [this.page(number), number === 1 ? HEADER_BYTES : 0];
      const kinds = KINDS.filter((kind) => kind !== TABLE_BRANCH && (kind === page[top] || this.ofNoKind.has(number)));
      for (const kind of kinds) {
        const skipped = kind === INDEX_BRANCH ? 4 : 0;
        const counted = top + 8 + skipped + 2 * page.readUInt16BE(top + 3);
        for (let at = top + 8 + skipped; at < page.length / 2; at += 2) {
          const row = attempt(() => this.row(page, page.readUInt16BE(at) + skipped, kind));
          if (row) yield row;
          else if (at >= counted) break;
        }
      }
    }
  }

  private page(number: number): Buffer {
    if (number < 1 || number > this.count) throw new RangeError('There is no such page.');
    return this.read(number - 1);
  }

  private row(page: Buffer, cell: number, kind: number): RawRow {
    const { size, rowid, start, local } = layoutOf(page, cell, kind);
    if (size > this.count * page.length) throw new RangeError('A row is larger than the file.');
    const parts = [page.subarray(start, start + local)];
    let next = local < size ? page.readUInt32BE(start + local) : 0;
    for (let left = size - local; left > 0; left -= page.length - 4) {
      const isLost = this.keepsTornRows && (next < 1 || next > this.count);
      const overflow = isLost ? Buffer.alloc(page.length) : this.page(next);
      parts.push(overflow.subarray(4, 4 + left));
      next = overflow.readUInt32BE(0);
    }
    return { rowid, values: decodeRecord(Buffer.concat(parts)) };
  }
}
