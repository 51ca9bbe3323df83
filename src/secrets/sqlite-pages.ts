// Reads rows straight from a database's pages, since SQLite gives up on a table, or on the file, at the first fault.
// The format is at https://www.sqlite.org/fileformat2.html.

const FILE_HEADER_BYTES = 100;
/** A table `WITHOUT ROWID` is kept as an index is, with rows on its inner pages too. */
const [INDEX_INTERIOR, TABLE_INTERIOR, INDEX_LEAF, TABLE_LEAF] = [2, 5, 10, 13];
const MOST_COLUMNS = 2000;
/** How long a field is, by its serial type. Text and blobs have the types past these. */
const NUMBER_BYTES = [0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0];

/** Its value, and where it ends. */
function varintAt(bytes: Buffer, start: number): [number, number] {
  let value = 0;
  for (let at = start; ; at++) {
    const byte = bytes.readUInt8(at);
    if (at - start === 8) return [value * 256 + byte, at + 1];
    value = value * 128 + (byte & 0x7f);
    if (byte < 0x80) return [value, at + 1];
  }
}

export type Row = (string | null)[];

/** A small whole number is given as text, since the schema has page numbers, and any other as null. */
function fieldsOf(record: Buffer): Row {
  const fields: Row = [];
  const [headerEnd, first] = varintAt(record, 0);
  for (let [at, start] = [first, headerEnd]; at < headerEnd && fields.length < MOST_COLUMNS; ) {
    const [type, next] = varintAt(record, at);
    const end = start + (NUMBER_BYTES[type] ?? Math.floor((type - NUMBER_BYTES.length) / 2));
    if (end > record.length) fields.push(null);
    else if (type >= NUMBER_BYTES.length) fields.push(record.toString('utf8', start, end));
    else fields.push(type >= 1 && type <= 4 ? String(record.readIntBE(start, end - start)) : null);
    [at, start] = [next, end];
  }
  return fields;
}

function unlessTorn<Result>(read: () => Result): Result | null {
  try {
    return read();
  } catch (error) {
    if (error instanceof RangeError) return null;
    throw error;
  }
}

export class Pages {
  /** How often a tree has led to a page that is none of a tree's. */
  gaps = 0;
  private readonly size: number;
  private readonly usable: number;
  /** Each page is read once, so that damage which links many places to one costs no more than the file. */
  private readonly met = new Set<number>();

  constructor(private readonly bytes: Buffer) {
    const stated = unlessTorn(() => bytes.readUInt16BE(16)) ?? 0;
    const isSound = stated === 1 || (stated >= 512 && Number.isInteger(Math.log2(stated)));
    this.size = !isSound ? 4096 : stated === 1 ? 65536 : stated;
    this.usable = this.size - ((isSound && bytes[20]) || 0);
  }

  /** The rows of the table whose tree starts at this page, as far as that can be followed. The schema's starts at 1. */
  *rowsUnder(root: number): Generator<Row> {
    const numbers = [root];
    for (const number of numbers) {
      const [page, header] = [this.at(number), number === 1 ? FILE_HEADER_BYTES : 0];
      const kind = page[header];
      const isInterior = kind === TABLE_INTERIOR || kind === INDEX_INTERIOR;
      if (!(isInterior || kind === TABLE_LEAF || kind === INDEX_LEAF) || this.met.has(number)) {
        this.gaps++;
        continue;
      }
      this.met.add(number);
      const cells = this.cellsOf(page, header + 3, header + (isInterior ? 12 : 8));
      for (const at of isInterior ? [...cells, header + 8] : [])
        numbers.push(unlessTorn(() => page.readUInt32BE(at)) ?? 0);
      const rows = kind === TABLE_INTERIOR ? [] : cells.map((cell) => cell + (isInterior ? 4 : 0));
      yield* this.rowsAt(page, rows, kind === TABLE_LEAF);
    }
  }

  /** The rows on the pages that have not been read yet, and so are of no table that is known. */
  *strayRows(): Generator<Row> {
    for (let number = 1; (number - 1) * this.size < this.bytes.length; number++)
      if (number === 1 || this.at(number)[0] === TABLE_LEAF) yield* this.rowsUnder(number);
  }

  private at(number: number): Buffer {
    const start = number >= 1 ? (number - 1) * this.size : this.bytes.length;
    return this.bytes.subarray(start, start + this.usable);
  }

  private cellsOf(page: Buffer, countAt: number, start: number): number[] {
    const length = Math.min(unlessTorn(() => page.readUInt16BE(countAt)) ?? 0, (page.length - start) / 2);
    return Array.from({ length }, (_, at) => page.readUInt16BE(start + 2 * at));
  }

  private *rowsAt(page: Buffer, cells: number[], haveIds: boolean): Generator<Row> {
    // A sound page's cells do not overlap, so together they are no longer than it is.
    let room = page.length;
    for (const cell of cells) {
      const read = room > 0 ? unlessTorn(() => this.rowAt(page, cell, haveIds)) : null;
      if (read) yield read.row;
      room -= read ? Math.min(read.end, page.length) - cell : 0;
    }
  }

  /** A long row goes on in a chain of other pages. */
  private rowAt(page: Buffer, cell: number, hasId: boolean): { row: Row; end: number } {
    const { usable, met } = this;
    const [length, idAt] = varintAt(page, cell);
    const start = hasId ? varintAt(page, idAt)[1] : idAt;
    const share = (parts: number): number => Math.floor(((usable - 12) * parts) / 255) - 23;
    const [most, least] = [hasId ? usable - 35 : share(64), share(32)];
    const spread = least + ((length - least) % (usable - 4));
    const end = start + (length <= most ? length : spread <= most ? spread : least);
    const parts = [page.subarray(start, end)];
    for (let next = length > most ? page.readUInt32BE(end) : 0; next > 0 && !met.has(next); ) {
      const more = this.at(next);
      met.add(next);
      parts.push(more.subarray(4));
      next = more.length > 4 ? more.readUInt32BE(0) : 0;
    }
    return { row: fieldsOf(Buffer.concat(parts).subarray(0, length)), end };
  }
}
