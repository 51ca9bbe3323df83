// Tables as text: CSV, what a database's client prints, and SQL dumps.
import type { Secret } from '../model/secrets.js';
import { BLOCK_BYTES } from '../store/blocks.js';
import { anyCase } from './assignments.js';
import { LINE_NUMBER, readerOf, recordsFrom } from './columns.js';
import { findInStatements, statementCarrier } from './sql-dumps.js';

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

function* inPrintedTables(text: string): Generator<Secret> {
  let readTo = 0;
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
    let odd = 0;
    for (const { line, end } of recordsFrom(text, readTo, isNumbered, RECORD)) {
      const row = fieldsOf(line, separator);
      const fits = RULE.test(line) || row.length === header.length;
      odd = fits ? 0 : odd + 1;
      if (line === '' || (!fits && (!isTable || odd > MOST_ODD_ROWS))) break;
      isTable = true;
      if (fits) readTo = end;
      if (fits || row.length > 1) yield* read(row);
    }
  }
}

export const findInTables = (text: string): Secret[] => [...inPrintedTables(text), ...findInStatements(text)];

function lastRecordAt(text: string): number {
  let start = 0;
  for (const { line, end } of recordsFrom(`\n${text}`, 0, false, RECORD)) {
    start = end - line.length - 1;
    // A field that is still open goes on in the next block.
    if (/(^|[,;\t])"/.test(line) && line.split('"').length % 2 === 0 && text.length - start < BLOCK_BYTES) break;
  }
  return start;
}

function csvCarrier(): (block: string) => string {
  let [header, rest]: [string | undefined, string] = [undefined, ''];
  return (block) => {
    const text = rest + block;
    const rows = header ? `${header}\n${text}` : '';
    if (header === undefined) {
      const [names = ''] = text.slice(0, MAX_HEADER_LENGTH).split(/\r?\n/, 1);
      header = readerOf(names.split(/[,;|\t]/)) ? names : '';
    }
    if (header) rest = text.slice(lastRecordAt(text)).slice(-BLOCK_BYTES);
    return rows;
  };
}

/**
 * A large file is searched in blocks, and only the first of a table's has its header. For a file of tables, this takes
 * each block in turn, and gives its rows under the header that an earlier one had, if that has a telling name.
 */
export function headerCarrier(path: string): ((block: string) => string) | null {
  if (/\.[ctp]sv$/i.test(path)) return csvCarrier();
  return /\.(sql|dump)$/i.test(path) ? statementCarrier() : null;
}
