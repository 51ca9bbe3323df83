// In a table, a value is named by its column alone. These are the parts that printed tables and SQL dumps share.
import { MIB } from '../model/limits.js';
import type { Secret } from '../model/secrets.js';
import { isPasswordHash, kindOfColumn, secretInCell } from './databases.js';
import { namesOtherColumn, unquoted } from './headings.js';
import { upperName } from './setting-names.js';

export interface Reader {
  (row: string[]): Secret[];
  /** Whether the telling cells name other columns, as the next table's header does. No stand-in for a key would. */
  isOtherHeader(row: string[]): boolean;
}

/** How much of a row is carried from one block of a file to the next. */
export const MAX_ROW_LENGTH = 4 * MIB;
/** What a tool puts before each line: its number or, in Compose's logs, its container. */
export const LINE_NUMBER = /^ *\d+[→\t:]|^[\w.-]{1,60}-\d+ +\| /;
/** In a warehouse, a `customer_key` is an id. */
const OPENS_SOMETHING = /(^|_)(API|SECRET|ACCESS|PRIVATE|LICEN[CS]E|AUTH|SIGNING|ENCRYPTION|SESSION|MASTER)(_|KEY)/;
const COLOUR = /(^|\[)#[\da-f]+\]?$/i;

/** Null if no column has a telling name. Unless it `isExact`, a row with too many or too few fields is read from both ends. */
export function readerOf(header: string[], isExact = false): Reader | null {
  const columns = header.flatMap((written, at) => {
    const name = unquoted(written).replaceAll(' ', '_');
    const kind = /^[\w.-]{1,60}$/.test(name) ? kindOfColumn(name) : null;
    return kind === null || kind === 'mention' || (kind === 'key' && !OPENS_SOMETHING.test(upperName(name)))
      ? []
      : { name, kind, at };
  });
  if (columns.length === 0) return null;
  const read = (row: string[]): Secret[] =>
    columns
      .flatMap(({ at, ...column }) =>
        [...new Set([at, isExact ? at : at + row.length - header.length])].flatMap(
          (field) => secretInCell({ ...column, text: unquoted(row[field] ?? '') }) ?? [],
        ),
      )
      .filter((secret) => !isPasswordHash(secret) && !COLOUR.test(secret.value));
  const isOtherHeader = (row: string[]): boolean =>
    columns.every(({ at, kind }) => namesOtherColumn(unquoted(row[at] ?? ''), kind));
  return Object.assign(read, { isOtherHeader });
}

/** The records after the line that ends at `start`, less the numbers that a tool gave them. */
export function* recordsFrom(
  text: string,
  start: number,
  isNumbered: boolean,
  record: RegExp,
): Generator<{ line: string; end: number }> {
  for (let end = start; ; ) {
    record.lastIndex = end;
    const line = record.exec(text)?.[1];
    if (line === undefined) return;
    end = record.lastIndex;
    yield { line: isNumbered ? line.replace(LINE_NUMBER, '') : line, end };
  }
}
