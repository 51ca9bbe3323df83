// Tables as text: CSV, what a database's client prints, and SQL dumps. A value there is named by its column alone.
import type { Secret } from '../model/secrets.js';
import { BLOCK_BYTES } from '../store/blocks.js';
import { anyCase } from './assignments.js';
import { isPasswordHash, kindOfColumn, secretInCell } from './databases.js';

type Reader = (row: string[]) => Secret[];

const TABLE_FILE = /\.([ctp]sv|sql|dump)$/i;
/** The search for a header starts at a keyword, since most lines have none. */
const HEADER_END = new RegExp(`(?:${anyCase('password', 'passwd', 'secret', 'token', 'key')}).*`, 'g');
const MAX_HEADER_LENGTH = 4000;
const CODE = /[={}<>]|[,;:(]\s*$|\([^)]*,/;
/** The first that the header has is the table's. Spaces count only above a rule. */
const SEPARATORS = ['|', '│', '\t', ',', ';'];
const RULE = /^[-+|:= \u2500-\u257f]+$/;
/** A quoted field may have line breaks. */
const RECORD = /\r?\n((?:[^"\r\n]{0,9999}(?<![^,;\t\n])"[^"]{0,9999}(?:""[^"]{0,9999}){0,999}"){0,999}.*)/y;
const LINE_NUMBER = /^ *\d+[→\t]/;
/** A cell may hold the separator, or be empty where spaces separate. */
const MOST_ODD_ROWS = 20;
const TABLE_NAME = String.raw`(?<table>[\w."\x60[\]]{1,200})`;
/** White space, in which a tool may have numbered a line. */
const GAP = String.raw`[\s\d→]{0,40}`;
const STATEMENT = new RegExp(
  [
    '(?:(?<copy>COPY)|INSERT(?: [A-Z]{2,8}){0,2} INTO|insert(?: [a-z]{2,8}){0,2} into) ',
    String.raw`${TABLE_NAME}(?=[\s(])${GAP}(?:\((?<names>[\w\s"\x60[\],→]{1,4000})\)${GAP})?(?:FROM stdin;|VALUES|values)`,
  ].join(''),
  'g',
);
/** Most dumps name a table's columns only here. */
const DEFINITION = new RegExp(
  String.raw`(?:CREATE TABLE|create table) (?:IF NOT EXISTS |if not exists )?${TABLE_NAME}\s?\((?<columns>(?:(?!CREATE TABLE|create table)[^;]){1,20000});`,
  'g',
);
const MOST_DEFINITIONS = 50;
const SQL_TOKEN = /'[^'\\]*(?:\\[\s\S][^'\\]*){0,9999}'|--.*|[()[\],;]|[^'()[\],;-]+|-/y;
/** In a warehouse, a `customer_key` is an id. */
const OPENS_SOMETHING = /api|secret|access|private|licen[cs]e|auth|sign|crypt|session|master/i;
const COLOUR = /(^|\[)#[\da-f]+\]?$/i;

const unquoted = (field: string): string => field.trim().replace(/^(["'`])(.*)\1$/s, '$2');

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

/** Null if no column has a telling name. Unless it `isExact`, a row with too many or too few fields is read from both ends. */
function readerOf(header: string[], isExact = false): Reader | null {
  const columns = header.flatMap((written, at) => {
    const name = unquoted(written).replaceAll(' ', '_');
    const kind = /^[\w.-]{1,60}$/.test(name) ? kindOfColumn(name) : null;
    return kind === null || kind === 'mention' || (kind === 'key' && !OPENS_SOMETHING.test(name))
      ? []
      : { name, kind, at };
  });
  if (columns.length === 0) return null;
  return (row) =>
    columns
      .flatMap(({ at, ...column }) =>
        [...new Set([at, isExact ? at : at + row.length - header.length])].flatMap(
          (field) => secretInCell({ ...column, text: unquoted(row[field] ?? '') }) ?? [],
        ),
      )
      .filter((secret) => !isPasswordHash(secret) && !COLOUR.test(secret.value));
}

/** The records after the line that ends at `start`, less the numbers that a tool gave them. */
function* recordsFrom(text: string, start: number, isNumbered: boolean): Generator<{ line: string; end: number }> {
  for (let end = start; ; ) {
    RECORD.lastIndex = end;
    const line = RECORD.exec(text)?.[1];
    if (line === undefined) return;
    end = RECORD.lastIndex;
    yield { line: isNumbered ? line.replace(LINE_NUMBER, '') : line, end };
  }
}

function* inPrintedTables(text: string): Generator<Secret> {
  let readTo = 0;
  for (const { 0: rest, index } of text.matchAll(HEADER_END)) {
    if (index < readTo || rest.length > MAX_HEADER_LENGTH || CODE.test(rest)) continue;
    readTo = index + rest.length;
    const written = text.slice(text.lastIndexOf('\n', index) + 1, readTo);
    const [names, isNumbered] = [written.replace(LINE_NUMBER, ''), LINE_NUMBER.test(written)];
    if (names.length > MAX_HEADER_LENGTH || CODE.test(names)) continue;
    const [first] = recordsFrom(text, readTo, isNumbered);
    const separator = SEPARATORS.find((one) => names.trim().includes(one)) ?? null;
    let isTable = RULE.test(first?.line ?? '');
    const isOneColumn = written.length === readTo && !/\s/.test(names);
    const header = fieldsOf(names, separator);
    const read = (separator !== null || isTable || isOneColumn) && readerOf(header);
    if (!read) continue;
    let odd = 0;
    for (const { line, end } of recordsFrom(text, readTo, isNumbered)) {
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

/** Of each field it keeps the first string, so that `N'a'` and `'a'::text` are `'a'`. Gives where the rows end. */
function* valuesFrom(text: string, start: number, read: Reader): Generator<Secret, number> {
  let [row, depth, at] = [[''], 0, start];
  for (;;) {
    SQL_TOKEN.lastIndex = at;
    const token = SQL_TOKEN.exec(text)?.[0];
    if (token === undefined || token === ';' || (depth === 0 && !/^([\s\d→]+$|[(,]|--)/.test(token))) return at;
    at += token.length;
    if (token === '(' || token === '[') row = depth++ === 0 ? [''] : row;
    else if ((token === ')' || token === ']') && --depth === 0) yield* read(row);
    else if (token === ',' && depth === 1) row.push('');
    else if (token.startsWith("'") && depth === 1) row[row.length - 1] ||= token;
  }
}

/** From a list of columns, which may have their types after them. */
function readerOfColumns(columns = ''): Reader | null {
  const parts = columns.replace(/\([^()]*\)/g, '').split(',');
  return readerOf(
    parts.map((part) => /[A-Za-z_]\w*/.exec(part)?.[0] ?? ''),
    true,
  );
}

const bareName = (table = ''): string => table.replace(/["`[\]]/g, '');

function* inStatements(text: string): Generator<Secret> {
  const defined = new Map(
    Array.from(text.matchAll(DEFINITION), ({ groups }) => [bareName(groups?.table), readerOfColumns(groups?.columns)]),
  );
  let readTo = 0;
  for (const { 0: statement, index, groups: { copy, table, names } = {} } of text.matchAll(STATEMENT)) {
    const read = index >= readTo && (names ? readerOfColumns(names) : defined.get(bareName(table)));
    const start = index + statement.length;
    if (!read) continue;
    if (!copy) {
      readTo = yield* valuesFrom(text, start, read);
      continue;
    }
    const isNumbered = /\d[→\t]$/.test(text.slice(Math.max(index - 2, 0), index));
    for (const { line, end } of recordsFrom(text, start, isNumbered)) {
      if (line === '\\.') break;
      readTo = end;
      yield* read(line.split('\t'));
    }
  }
}

export const findInTables = (text: string): Secret[] => [...inPrintedTables(text), ...inStatements(text)];

/**
 * A large file is searched in blocks, and only the first of a table's has its header. For a file of tables, this takes
 * each block in turn, and gives its rows under the header that an earlier one had, if that has a telling name.
 */
export function headerCarrier(path: string): ((block: string) => string) | null {
  if (!TABLE_FILE.test(path)) return null;
  let [header, rest]: [string | undefined, string] = [undefined, ''];
  let definitions: string[] = [];
  return (block) => {
    const text = rest + block;
    const above = [...definitions, header].filter(Boolean).join('\n');
    const rows = above && `${above}\n${text}`;
    if (header === undefined) {
      const [names = ''] = text.slice(0, MAX_HEADER_LENGTH).split(/\r?\n/, 1);
      header = readerOf(names.split(/[,;|\t]/)) ? names : '';
    }
    const telling = [...text.matchAll(DEFINITION)].filter(({ groups }) => readerOfColumns(groups?.columns));
    definitions = [...definitions, ...telling.map(([definition]) => definition)].slice(-MOST_DEFINITIONS);
    const last = [...text.matchAll(STATEMENT)].at(-1);
    if (last) header = readerOfColumns(last.groups?.names) || definitions.length > 0 ? last[0] : '';
    rest = text.slice(text.lastIndexOf('\n') + 1).slice(-BLOCK_BYTES);
    return rows;
  };
}
