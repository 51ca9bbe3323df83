// Tables as text: CSV, what a database's client prints, and SQL dumps.
import { MAX_SECRET_BYTES } from '../model/limits.js';
import type { Secret } from '../model/secrets.js';
import { anyCase } from './assignments.js';
import { LINE_NUMBER, MAX_ROW_LENGTH, readerOf, recordsFrom } from './columns.js';
import { findInStatements } from './sql-dumps.js';
import { TableLayout } from './table-layout.js';

/** The search for a header starts at a keyword, since most lines have none. */
const HEADER_END = new RegExp(`(?:${anyCase('password', 'passwd', 'secret', 'token', 'key')}).*`, 'g');
const MAX_HEADER_LENGTH = 4000;
const CODE = /[={}<>]|[;:(]\s*$|\([^)]*,/;
/** The first that the header has is the table's. Spaces count only above a rule. */
const SEPARATORS = ['|', '│', '\t', ',', ';'];
const RULE = /^[-+|:= \u2500-\u257f]+$/;
/** A quoted field may have line breaks. */
const RECORD = /\r{0,2}\n((?:[^"\r\n]{0,9999}(?<![^,;\t\n])"[^"]{0,999999}(?:""[^"]{0,999999}){0,999}"){0,999}.*)/y;
/** A cell may hold the separator. */
const MOST_ODD_ROWS = 20;

/** Its line breaks cannot be told from a record's end until its closing quote has been read. */
const hasOpenField = (line: string): boolean => /(^|[,;\t])"/.test(line) && line.split('"').length % 2 === 0;

/** Ends with the header and the last row of the table that is still open, if one is. */
function* inPrintedTables(text: string): Generator<Secret, string> {
  let [readTo, open] = [0, ''];
  for (const { 0: rest, index } of text.matchAll(HEADER_END)) {
    if (index < readTo || rest.length > MAX_HEADER_LENGTH || CODE.test(rest)) continue;
    readTo = index + rest.length;
    const written = text.slice(text.lastIndexOf('\n', index) + 1, readTo);
    const [names, isNumbered] = [written.replace(LINE_NUMBER, ''), LINE_NUMBER.test(written)];
    // A spreadsheet's first line may end in a comma too.
    const isFirstLine = written.length === readTo && /^\S/.test(names);
    if (names.length > MAX_HEADER_LENGTH || CODE.test(names) || (!isFirstLine && /,\s*$/.test(names))) continue;
    const [first] = recordsFrom(text, readTo, isNumbered, RECORD);
    const separator = SEPARATORS.find((one) => names.trim().includes(one)) ?? null;
    let isTable = RULE.test(first?.line ?? '') || (isFirstLine && !/[ (]/.test(names));
    const layout = new TableLayout(names, separator);
    const read = (separator !== null || isTable) && readerOf(layout.names);
    if (!read) continue;
    // A spreadsheet goes on past empty and short rows, though another table may start after them.
    const isSheet = isFirstLine && separator !== null && !/^[|│]|[|│] /.test(names);
    let [odd, rowAt, isBroken, isAfterGap] = [0, readTo, false, false];
    for (const { line, end } of recordsFrom(text, readTo, isNumbered, RECORD)) {
      const row = layout.fieldsOf(line);
      const fits = RULE.test(line) || row.length === layout.names.length;
      if (layout.isNextHeader(row, isAfterGap)) break;
      isAfterGap = line === '';
      const isLast = end >= text.length - 1 || hasOpenField(line);
      if (isLast && (isTable || fits) && text.length - rowAt <= MAX_ROW_LENGTH)
        open ||= `${written}\n-${text.slice(rowAt)}`;
      rowAt = end;
      const unquoted = layout.rowsWithoutQuoting(line, fits);
      const isRow = fits || unquoted.length > 0 || (separator === null && row.length > 1);
      odd = isRow ? 0 : odd + 1;
      isBroken ||= line === '' || (!isRow && (!isTable || odd > MOST_ODD_ROWS));
      if (isBroken && !(isSheet && isTable)) break;
      isTable = true;
      // Where spaces separate, any short line fits, even the header of another table.
      const isSurelyRow = separator === null ? RULE.test(line) || (fits && row.slice(1).some(Boolean)) : isRow;
      if (isSurelyRow && !isBroken) readTo = end;
      if (RULE.test(line) || layout.isOtherText(line, fits)) continue;
      if (fits) layout.note(line, row);
      for (const one of fits || row.length > 1 ? [row, ...unquoted] : unquoted) yield* read(one);
    }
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
