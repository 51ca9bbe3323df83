// Tables as text: CSV, what a database's client prints, and SQL dumps. A value there is named by its column alone.
import type { Secret } from '../model/secrets.js';
import { anyCase } from './assignments.js';
import { isPasswordHash, kindOfColumn, secretInCell } from './databases.js';

const KEYWORD = anyCase('password', 'passwd', 'secret', 'token', 'key');
const NAMES = String.raw`[\w "|,;\t.-]*`;
/** The search starts at a keyword, since most lines have none. */
const HEADER_END = new RegExp(`(?:${KEYWORD})${NAMES}`, 'g');
/** A tool may have numbered the line. */
const HEADER = new RegExp(String.raw`^(?<number> *\d+[→\t])?\ufeff?(?<names>${NAMES})$`);
const MAX_HEADER_LENGTH = 4000;
const STATEMENT =
  /(?:(?<copy>COPY)|INSERT INTO|insert into) [\w."`]{1,200} ?\((?<names>[\w "`,\n]{1,4000})\)\s{1,9}(?:FROM stdin;|VALUES|values)/g;
const SQL_VALUE = String.raw`'(?:[^'\\]|''|\\.){0,9999}'|[^\s,'()]{1,200}(?:\(\))?`;
const SQL_ROW = new RegExp(String.raw`,?\s{0,40}\(((?:\s{0,40}(?:${SQL_VALUE})\s{0,40}(?:,|(?=\)))){1,500})\)`, 'y');
const SQL_VALUES = new RegExp(SQL_VALUE, 'g');
const LINE = /\r?\n(.{1,100000})/y;
const LINE_NUMBER = /^ *\d+[→\t]/;
const RULE = /^[-+|:= ]+$/;
/** The first that the header has is the table's. */
const SEPARATORS = ['|', '\t', ',', ';', / {2,}/];

const unquoted = (field: string): string => field.trim().replace(/^(["'`])(.*)\1$/s, '$2');

/** A separator between double quotes is text. */
function fieldsOf(line: string, separator: string | RegExp): string[] {
  const fields: string[] = [];
  let isOpen = false;
  for (const part of (typeof separator === 'string' ? line : line.trim()).split(separator)) {
    fields.push(isOpen ? `${fields.pop()}${separator}${part}` : part);
    if ((isOpen || part.startsWith('"')) && part.split('"').length % 2 === 0) isOpen = !isOpen;
  }
  return fields;
}

/** Gives the secrets of each row, or null if no column has a telling name. */
function readerOf(header: string[]): ((row: string[]) => Secret[]) | null {
  const columns = header.map(unquoted).flatMap((written, at) => {
    const name = written.replaceAll(' ', '_');
    const kind = kindOfColumn(name);
    return kind === null ? [] : { name, kind, at };
  });
  if (columns.length === 0) return null;
  return (row) =>
    columns
      .flatMap(({ at, ...column }) => secretInCell({ ...column, text: unquoted(row[at] ?? '') }) ?? [])
      .filter((secret) => !isPasswordHash(secret));
}

function* matchesFrom(pattern: RegExp, text: string, start: number): Generator<{ body: string; end: number }> {
  for (let end = start; ; ) {
    pattern.lastIndex = end;
    const body = pattern.exec(text)?.[1];
    if (body === undefined) return;
    end = pattern.lastIndex;
    yield { body, end };
  }
}

function* inPrintedTables(text: string): Generator<Secret> {
  let readTo = 0;
  for (const { 0: rest, index } of text.matchAll(HEADER_END)) {
    if (index < readTo || !/^\r?\n/.test(text.slice(index + rest.length, index + rest.length + 2))) continue;
    readTo = index + rest.length;
    const start = text.lastIndexOf('\n', index) + 1;
    const { names = '', number } =
      (readTo - start <= MAX_HEADER_LENGTH && HEADER.exec(text.slice(start, readTo))?.groups) || {};
    const separator = SEPARATORS.find((one) => names.trim().split(one).length > 1) ?? ',';
    const header = fieldsOf(names, separator);
    // A word on a line of its own is a label, and a line that ends in a comma is code.
    const read = header.length > 1 && !/[,;]\s*$/.test(names) && readerOf(header);
    if (!read) continue;
    for (const { body, end } of matchesFrom(LINE, text, readTo)) {
      const line = number === undefined ? body : body.replace(LINE_NUMBER, '');
      const row = RULE.test(line) ? null : fieldsOf(line, separator);
      if (row && row.length !== header.length) break;
      readTo = end;
      if (row) yield* read(row);
    }
  }
}

function* inStatements(text: string): Generator<Secret> {
  for (const { 0: statement, index, groups: { copy, names = '' } = {} } of text.matchAll(STATEMENT)) {
    const read = readerOf(names.split(','));
    if (!read) continue;
    for (const { body } of matchesFrom(copy ? LINE : SQL_ROW, text, index + statement.length)) {
      if (copy && (body === '\\.' || body.includes('COPY '))) break;
      yield* read(copy ? body.split('\t') : (body.match(SQL_VALUES) ?? []));
    }
  }
}

export const findInTables = (text: string): Secret[] => [...inPrintedTables(text), ...inStatements(text)];
