// Tables as text: CSV, what a database's client prints, and SQL dumps.
import { MAX_SECRET_BYTES } from '../model/limits.js';
import type { Secret } from '../model/secrets.js';
import { anyCase } from './assignments.js';
import { LINE_NUMBER, MAX_ROW_LENGTH, readerOf, recordsFrom } from './columns.js';
import { findInStatements } from './sql-dumps.js';
import { isRandom } from './values.js';

/** The search for a header starts at a keyword, since most lines have none. */
const HEADER_END = new RegExp(`(?:${anyCase('password', 'passwd', 'secret', 'token', 'key')}).*`, 'g');
const MAX_HEADER_LENGTH = 4000;
const CODE = /[={}<>]|[;:(]\s*$|\([^)]*,/;
/** The first that the header has is the table's. Spaces count only above a rule. */
const SEPARATORS = ['|', '│', '\t', ',', ';'];
const RULE = /^[-+|:= \u2500-\u257f]+$/;
/** A quoted field may have line breaks. */
const RECORD = /\r{0,2}\n((?:[^"\r\n]{0,9999}(?<![^,;\t\n])"[^"]{0,999999}(?:""[^"]{0,999999}){0,999}"){0,999}.*)/y;
/** A cell may hold the separator, or be empty where spaces separate. */
const MOST_ODD_ROWS = 20;

/** A separator between double quotes is text. */
function fieldsOf(line: string, separator: string | null): string[] {
  if (separator === null) return line.trim().split(/ {2,}/);
  const fields: string[] = [];
  let isOpen = false;
  for (const part of line.split(separator)) {
    fields.push(isOpen ? `${fields.pop()}${separator}${part}` : part);
    if ((isOpen || part.startsWith('"')) && part.split('"').length % 2 === 0) isOpen = !isOpen;
  }
  return fields;
}

/** Its line breaks cannot be told from a record's end until its closing quote has been read. */
const hasOpenField = (line: string): boolean => /(^|[,;\t])"/.test(line) && line.split('"').length % 2 === 0;

/** A row of plain words may well be data, so it must also start as a header does. */
function isNextHeader(row: string[], [firstName]: string[]): boolean {
  const isName = (field: string): boolean => /^"?[A-Za-z_][\w -]*"?$/.test(field) && !isRandom(field);
  return row.every(isName) && (row[0] === firstName || /^"?id"?$/i.test(row[0] ?? ''));
}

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
    const header = fieldsOf(names, separator);
    const read = (separator !== null || isTable) && readerOf(header);
    if (!read) continue;
    // A spreadsheet goes on past empty and short rows, though another table may start after them.
    const isSheet = isFirstLine && separator !== null && !/^[|│]|[|│] /.test(names);
    let [odd, rowAt, isBroken, isAfterGap] = [0, readTo, false, false];
    for (const { line, end } of recordsFrom(text, readTo, isNumbered, RECORD)) {
      const row = fieldsOf(line, separator);
      const fits = RULE.test(line) || row.length === header.length;
      if (isAfterGap && line !== names.replace(/^\ufeff/, '') && row.length > 1 && isNextHeader(row, header)) break;
      isAfterGap = line === '';
      const isLast = end >= text.length - 1 || hasOpenField(line);
      if (isLast && (isTable || fits) && text.length - rowAt <= MAX_ROW_LENGTH)
        open ||= `${written}\n-${text.slice(rowAt)}`;
      rowAt = end;
      odd = fits ? 0 : odd + 1;
      isBroken ||= line === '' || (!fits && (!isTable || odd > MOST_ODD_ROWS));
      if (isBroken && !(isSheet && isTable)) break;
      isTable = true;
      if (fits && !isBroken) readTo = end;
      if (fits || row.length > 1) yield* read(row);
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
