// Tables as text: CSV, what a database's client prints, and SQL dumps.
import { MAX_SECRET_BYTES } from '../model/limits.js';
import type { Secret } from '../model/secrets.js';
import { anyCase } from './assignments.js';
import { LINE_NUMBER, MAX_ROW_LENGTH, type Reader, readerOf, recordsFrom } from './columns.js';
import { isInColumnOfIds } from './headings.js';
import { inOneColumn } from './one-column.js';
import { findInStatements } from './sql-dumps.js';
import { mayBeHeader, TableLayout } from './table-layout.js';
import { isLongAndRandom } from './values.js';

/** The search for a header starts at a keyword, since most lines have none. */
const HEADER_END = new RegExp(`(?:${anyCase('password', 'passwd', 'secret', 'token', 'key')}).*`, 'g');
const MAX_HEADER_LENGTH = 4000;
const CODE = /[={}<>]|[;:(]\s*$|\([^)]*,|^\s*\|[^|]*$/;
/** As `kubectl`, `column -t` and pandas print them, with no rule. */
const ALIGNED_NAMES = /^ *\w+( {2,}\w+)+ *$/;
/** A name and its value: a row of `psql -x`, or of a table of settings in markdown. */
const NAMED_ROW = /^([\w ]{1,80})[|│]([^|│]+)$|^\|([^|]{1,80})\|([^|]+)\|/;
/** The first that the header has is the table's. */
const SEPARATORS = ['|', '│', '\t', ',', ';'];
const RULE = /^[-+|:= \u2500-\u257f]+$/;
/** As `sqlite3` draws them, so that all of one table's have one length. */
const FULL_RULE = /^(-+( +-+)+ *|\+[-+]+\+|├[─┼]+┤)$/;
/** People type these with any length, so one counts only if it is as long as the line above. */
const TYPED_RULE = /^(\|(-{3,}\|)+|-+)$/;
/** What `psql` ends a result with. */
const ROW_COUNT = /^\(\d+ rows?\)$/;
/** Stands below a header that is carried to the next block, so that it is sure to be taken for one. */
const CARRIED_RULE = '-';
/** A quoted field may have line breaks. */
const RECORD = /\r{0,2}\n((?:[^"\r\n]{0,9999}(?<![^,;\t\n])"[^"]{0,999999}(?:""[^"]{0,999999}){0,999}"){0,999}.*)/y;
/** A cell may hold the separator. */
const MOST_ODD_ROWS = 20;
/** How many lines after a gap may be the rest of a cell. */
const MOST_IN_CELL = 10;
/** How many lines below a header may show that it is one. */
const MOST_AHEAD = 3;

/** Its line breaks cannot be told from a record's end until its closing quote has been read. */
const hasOpenField = (line: string): boolean => /(^|[,;\t])"/.test(line) && line.split('"').length % 2 === 0;

interface Header {
  /** As the text has it, with any line number. */
  written: string;
  end: number;
  separator: string | null;
  layout: TableLayout;
  read: Reader;
  /** The length of the rule below it, if it has one. */
  width: number | null;
  /** Whether it is one whatever follows. */
  isSure: boolean;
  /** A spreadsheet goes on past empty and short rows, though another table may start after them. */
  isSheet: boolean;
}

/** A name in code can look random, but not for long. */
const mayBeInCode = (value: string): boolean => /^[A-Za-z_][\w.]*$/.test(value) && !isLongAndRandom(value);

const lineEndingAt = (text: string, end: number): string => text.slice(text.lastIndexOf('\n', end - 1) + 1, end);

function linesAfter(text: string, end: number, isNumbered: boolean, most: number): string[] {
  const lines: string[] = [];
  for (const { line } of recordsFrom(text, end, isNumbered, RECORD)) if (lines.push(line) === most) break;
  return lines;
}

/** Null unless the line that ends at `end` names a telling column. */
function headerAt(text: string, end: number): Header | null {
  const written = lineEndingAt(text, end);
  const names = written.replace(LINE_NUMBER, '');
  // A spreadsheet's first line may end in a comma too.
  const isFirstLine = written.length === end && /^\S/.test(names);
  if (names.length > MAX_HEADER_LENGTH || CODE.test(names) || (!isFirstLine && /,\s*$/.test(names))) return null;
  const ahead = (most: number): string[] => linesAfter(text, end, names !== written, most);
  const [below = ''] = ahead(1);
  const separator = SEPARATORS.find((one) => names.trim().includes(one)) ?? null;
  const isCompact = !/[ (]/.test(names);
  const isMarked = RULE.test(below) || (isFirstLine && isCompact);
  if (separator === null && !isMarked && !ALIGNED_NAMES.test(names)) return null;
  const layout = new TableLayout(names, separator, below);
  const read = readerOf(layout.names);
  if (!read) return null;
  const isSure = isMarked || (isCompact && ahead(MOST_AHEAD).some((line) => layout.mayStartRow(line)));
  const isSheet = isFirstLine && separator !== null && !/^[|│]|[|│] /.test(names);
  const width = RULE.test(below) && below !== CARRIED_RULE ? below.length : null;
  return { written, end, separator, layout, read, width, isSure, isSheet };
}

/** Ends with where the search for headers goes on, and with the header and the last row if the table is still open. */
function* inTable(text: string, header: Header): Generator<Secret, { readTo: number; open: string }> {
  const { written, separator, layout, read, width, isSheet } = header;
  const isNumbered = LINE_NUMBER.test(written);
  let [readTo, rowAt, odd, open] = [header.end, header.end, 0, ''];
  let [isTable, isBroken, isAfterGap] = [header.isSure, false, false];
  /** A row that may be the header of another table. The rows below it are read both ways. */
  let other: Header | null = null;
  for (const { line, end } of recordsFrom(text, header.end, isNumbered, RECORD)) {
    const [row, isRule] = [layout.fieldsOf(line), RULE.test(line)];
    const fits = isRule || row.length === layout.names.length;
    const isOfNames = line.length <= MAX_HEADER_LENGTH && /\w/.test(line) && mayBeHeader(line);
    const [below = ''] = isOfNames ? linesAfter(text, end, isNumbered, 1) : [];
    const isFullRule = FULL_RULE.test(below) || (TYPED_RULE.test(below) && below.length === line.length);
    const isAboveOtherRule = width !== null && isFullRule && below.length !== width;
    const asHeader = line.length <= MAX_HEADER_LENGTH && line.search(HEADER_END) !== -1 ? headerAt(text, end) : null;
    if (isAboveOtherRule || ROW_COUNT.test(line)) break;
    if (
      layout.isNextHeader(row, isAfterGap, isOfNames && read.isOtherHeader(row)) ||
      (isAfterGap && asHeader && !isSheet)
    )
      break;
    isAfterGap = line === '';
    const isLast = end >= text.length - 1 || hasOpenField(line);
    if (isLast && (isTable || fits) && text.length - rowAt <= MAX_ROW_LENGTH)
      open ||= `${written}\n${CARRIED_RULE}${text.slice(rowAt)}`;
    rowAt = end;
    layout.count(row);
    const unquoted = layout.rowsWithoutQuoting(line, fits);
    const isRow = fits || unquoted.length > 0;
    const otherRow = other?.layout.fieldsOf(line) ?? [];
    const isOthers = otherRow.length === other?.layout.names.length;
    odd = isRow || isOthers || layout.isShortRow(row) ? 0 : odd + 1;
    if (isAfterGap)
      isBroken ||=
        (separator !== null && width !== null) || !layout.goesOnWith(linesAfter(text, end, isNumbered, MOST_IN_CELL));
    else isBroken ||= !isRow && (!isTable || odd > MOST_ODD_ROWS);
    if (isBroken && !(isSheet && isTable)) break;
    isTable = true;
    if (isRow && !isBroken) readTo = end;
    if (isRule) continue;
    const isOtherText = layout.isOtherText(line, fits);
    if (fits && !isOtherText) layout.note(line, row);
    const rows = fits || (row.length > 1 && !isOthers) ? [row, ...unquoted] : unquoted;
    const found = rows.flatMap(read);
    if (other && isOthers) found.push(...other.read(otherRow));
    yield* isOtherText ? found.filter(({ value }) => !mayBeInCode(value)) : found;
    other = asHeader ?? other;
  }
  return { readTo, open };
}

/** Of the last line of `text`. */
function inNamedRow(text: string): Secret[] {
  const [name, value] =
    NAMED_ROW.exec(lineEndingAt(text, text.length).replace(LINE_NUMBER, ''))?.slice(1).filter(Boolean) ?? [];
  const found = name && value ? (readerOf([name])?.([value]) ?? []) : [];
  return found.length > 0 && isInColumnOfIds(text, text.lastIndexOf(value ?? '')) ? [] : found;
}

/** Ends with the header and the last row of the table that is still open, if one is. */
function* inPrintedTables(text: string): Generator<Secret, string> {
  let [readTo, open] = [0, ''];
  for (const { 0: rest, index } of text.matchAll(HEADER_END)) {
    if (rest.length > MAX_HEADER_LENGTH) continue;
    const end = index + rest.length;
    if (/[|│]/.test(rest)) yield* inNamedRow(text.slice(Math.max(index - MAX_HEADER_LENGTH, 0), end));
    if (index < readTo || CODE.test(rest)) continue;
    const header = headerAt(text, end);
    const table = header && (yield* inTable(text, header));
    readTo = table?.readTo ?? (yield* inOneColumn(text, lineEndingAt(text, end), end));
    open ||= table?.open ?? '';
  }
  return open;
}

export const findInTables = (text: string): Secret[] => [...inPrintedTables(text), ...findInStatements(text)];

/** Half a hash would pass for a password, so a short line that a block's end cuts is left to the next block. */
export function wholeLines(block: string, isLast: boolean): string {
  const end = block.lastIndexOf('\n') + 1;
  return isLast || Buffer.byteLength(block.slice(end)) > MAX_SECRET_BYTES / 2 ? block : block.slice(0, end);
}

/** A large file is searched in blocks, and only the first of a table's has its header. This carries that to the rest. */
export class TableSearch {
  private table = '';
  private definitions: string[] = [];
  private cut = '';

  /** `tail` is the end of the block before the first that this is given, in which a header may start. */
  constructor(private tail?: string) {}

  /** Whether the next block may have rows that only an earlier one names. */
  get isOpen(): boolean {
    return this.table !== '' || this.definitions.length > 0;
  }

  next(read: string, isLast: boolean): Secret[] {
    const block = wholeLines(this.cut + read, isLast);
    this.cut = (this.cut + read).slice(block.length);
    const above = this.table || (this.tail === undefined ? '' : `\n${this.tail}`);
    const text = [...this.definitions, above + block].join('\n');
    const found: Secret[] = [];
    const finish = <Rest>(search: Generator<Secret, Rest>): Rest => {
      for (let step = search.next(); ; step = search.next())
        if (step.done) return step.value;
        else found.push(step.value);
    };
    const [printed, { table, definitions }] = [finish(inPrintedTables(text)), finish(findInStatements(text))];
    [this.table, this.definitions, this.tail] = [table || printed, definitions, text.slice(-MAX_SECRET_BYTES)];
    return found;
  }
}
