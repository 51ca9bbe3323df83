// How one printed table is cut into cells, and which lines are no rows of it. In doubt a line is a row, or a key could leave.
import { isRandom } from './values.js';

const NUMBER = /^"?\d+"?$/;
/** As a call or a list in code has before its first comma. */
const OPEN_BRACKET = /^[^,"]{0,200}[({[][^,)}\]]{0,200},/;
const INDENT_OR_PHRASE = /^(\s|([^,\s"]+ ){3})/;
/** Chinese, Japanese and Korean characters take two places. */
const WIDE = /[\u2e80-\ua4cf\uac00-\ud7a3\uff00-\uff60]/g;

const isName = (field: string): boolean => /^"?[A-Za-z_][\w -]*"?$/.test(field) && !isRandom(field);
const isNameOfIds = (field: string): boolean => /^"?(id|uuid|sha|hash)"?$/i.test(field);
/** Whether each cell has a name, however the line is cut. */
export const mayBeHeader = (line: string): boolean =>
  !/(^|[\s,;|│"])[^\s,;|│"A-Za-z_]/.test(line) && !line.split(/[\s,;|│"]+/).some(isRandom);
const isSpaced = (line: string): boolean => !/,\S/.test(line);

/** A separator between quotes is text. */
function fieldsOf(line: string, separator: string, quote: string): string[] {
  const fields: string[] = [];
  let isOpen = false;
  for (const part of line.split(separator)) {
    fields.push(isOpen ? `${fields.pop()}${separator}${part}` : part);
    if ((isOpen || part.startsWith(quote)) && part.split(quote).length % 2 === 0) isOpen = !isOpen;
  }
  return fields;
}

/** A table's header, and what its rows so far show. */
export class TableLayout {
  readonly names: string[];
  private readonly starts: number[];
  private readonly gap: number;
  /** pandas aligns its cells to the right, and starts each row with an index that has no name. */
  private readonly hasIndex: boolean;
  /** Whether each row so far starts with a number. Unset before the first. */
  private isNumbered?: boolean;
  private hasSpacedRows: boolean;
  /** Whether a line break in a cell cuts its row. Only CSV puts such a cell in double quotes. */
  private readonly mayBeCut: boolean;
  /** Of a row that has been cut. */
  private cellsSoFar = 0;

  constructor(
    private readonly header: string,
    private readonly separator: string | null,
    below: string,
  ) {
    // With no border, `psql` leaves a single space between columns, and only its rule shows where.
    const isTight = /^[-─]+( [-─]+)+$/.test(below);
    this.starts = Array.from(isTight ? below.matchAll(/\S+/g) : header.matchAll(/\S+( \S+)*/g), ({ index }) => index);
    this.gap = isTight ? 1 : 2;
    this.hasIndex = separator === null && /^ +\S+ {2,}\S/.test(header) && /^\w/.test(below);
    this.names = this.fieldsOf(header);
    this.hasSpacedRows = isSpaced(header);
    this.mayBeCut = separator !== null && (!',;'.includes(separator) || header.startsWith("'"));
  }

  fieldsOf(line: string): string[] {
    if (this.separator !== null) return fieldsOf(line, this.separator, this.header.startsWith("'") ? "'" : '"');
    if (this.hasIndex) return line.trimEnd().split(/ {2,}/);
    return this.alignedFieldsOf(line) ?? this.alignedFieldsOf(line.replace(WIDE, '__')) ?? line.trim().split(/ {2,}/);
  }

  /** An empty cell leaves only spaces, so a row whose cells start where the header's do is cut at those places. */
  private alignedFieldsOf(line: string): string[] | null {
    const { starts, header, gap } = this;
    // `psql` puts a plus there where a cell goes on in the next line.
    const isBlankBefore = (start: number): boolean => /^\s*$|^\+$/.test(line.slice(Math.max(start - gap, 0), start));
    if (!line || !starts.every(isBlankBefore)) return null;
    const fields = starts.map((start, at) => line.slice(start, (starts[at + 1] ?? Infinity) - gap).trim());
    // One cell alone may be any short or indented line, unless its padding shows it to be in a column.
    const isPadded = line.length === header.length || (starts.includes(line.length) && line.endsWith(' '));
    const isPlaced = gap === 1 && starts.indexOf(line.search(/\S/)) > 0;
    return isPadded || isPlaced || fields.filter(Boolean).length > 1 ? fields : null;
  }

  /** Where spaces separate, a row with empty cells may be too short to be cut. */
  isShortRow(row: string[]): boolean {
    return this.separator === null && row.length < this.names.length && (row.length > 1 || NUMBER.test(row[0] ?? ''));
  }

  /** Many programs write a quote as it is. It then seems to open a field, which takes in the next cells and rows. */
  rowsWithoutQuoting(record: string, fits: boolean): string[][] {
    const { separator, names } = this;
    if (separator === null || !record.includes('"') || (fits && !record.includes('\n'))) return [];
    return record.split(/\r*\n/).flatMap((line) => {
      const row = line.split(separator);
      return row.length === names.length ? [row] : [];
    });
  }

  mayStartRow(line: string): boolean {
    return this.fieldsOf(line).length >= (this.mayBeCut ? 2 : this.names.length);
  }

  /** Hears of each line, whether or not it is a whole row. */
  count(row: string[]): void {
    const cells = Math.max(this.cellsSoFar - 1, 0) + row.length;
    this.cellsSoFar = this.mayBeCut && cells > 1 && cells < this.names.length ? cells : 0;
  }

  note(line: string, row: string[]): void {
    this.isNumbered = this.isNumbered !== false && NUMBER.test(row[0] ?? '');
    this.hasSpacedRows ||= isSpaced(line) && row.every(Boolean);
  }

  /** Whether the table goes on with the lines after a gap. They may start with the rest of a cell. */
  goesOnWith(lines: string[]): boolean {
    return this.cellsSoFar > 0 || lines.slice(0, this.mayBeCut ? undefined : 1).some((line) => this.isLikeRows(line));
  }

  private isLikeRows(line: string): boolean {
    const { separator, names, header } = this;
    // With no border, `psql` prints an empty line for a null, below a name that it has centred.
    if (separator === null && names.length === 1) return header.startsWith(' ') && line.length <= header.length;
    // `sqlite3` sets its rows apart once a cell is wrapped.
    if (separator === null) return this.alignedFieldsOf(line) !== null;
    const row = this.fieldsOf(line);
    if (row.length !== this.names.length || this.isSpacedUnlikeRows(line)) return false;
    return !this.isNumbered || NUMBER.test(row[0] ?? '') || row.every(isName);
  }

  /** A row of plain words may well be data, so it must also read as a header does, after a gap, in place of a number, or with an `id`. */
  isNextHeader(row: string[], isAfterGap: boolean, namesOtherColumns: boolean): boolean {
    if (row.length < 2 || !row.every(isName) || String(row) === String(this.names).replace(/^\ufeff/, '')) return false;
    const isHeaderLike = namesOtherColumns || row[0] === this.names[0] || /^"?id"?$/i.test(row[0] ?? '');
    return isAfterGap || this.isNumbered === true ? isHeaderLike : namesOtherColumns && row.some(isNameOfIds);
  }

  isOtherText(line: string, fits: boolean): boolean {
    return this.isSpacedUnlikeRows(line) && (OPEN_BRACKET.test(line) || (!fits && INDENT_OR_PHRASE.test(line)));
  }

  /** Code and prose have a space after each comma. */
  private isSpacedUnlikeRows(line: string): boolean {
    return this.separator === ',' && !this.hasSpacedRows && isSpaced(line);
  }
}
