// Rows in SQL: `INSERT` and `COPY`, as dumps and seed files have them.
import type { Secret } from '../model/secrets.js';
import { MAX_ROW_LENGTH, type Reader, readerOf, recordsFrom } from './columns.js';
import { columnNames } from './sql-columns.js';

const LINE = /\r?\n(.*)/y;
const TABLE_NAME = String.raw`(?<table>[\w."\x60[\]]{1,200})`;
/** White space, in which a tool may have numbered a line. */
const GAP = String.raw`[\s\d→]{0,40}`;
const STATEMENT = new RegExp(
  [
    '(?:(?<copy>COPY)|(?:INSERT|[Ii]nsert)(?: [A-Za-z]{2,8}){0,3}?) ',
    String.raw`${TABLE_NAME}(?=[\s(])${GAP}(?:\((?<names>[\w\s"\x60[\],→]{1,4000})\)${GAP})?(?:FROM stdin;|(?:OVERRIDING SYSTEM VALUE )?VALUES|[Vv]alues)`,
  ].join(''),
  'g',
);
/** Python prints a result's columns as a list, and its rows as SQL would have them. */
const PRINTED_NAMES = /\[('\w+'(?:, '\w+'){0,200})\]\r?\n\[?(?=\()/g;
/** Most dumps name a table's columns only here. */
const DEFINITION = new RegExp(
  String.raw`(?:CREATE TABLE|create table) (?:IF NOT EXISTS |if not exists )?${TABLE_NAME}\s?\((?<columns>(?:(?!CREATE TABLE|create table)[^;]){1,20000});`,
  'g',
);
const MOST_DEFINITIONS = 500;
const sqlToken = (string: string): RegExp => new RegExp(String.raw`${string}|--.*|[()[\],;]|[^'()[\],;-]+|-`, 'y');
const SQL_TOKEN = sqlToken("'[^']*'");
/** Only MySQL, which puts names in backticks, escapes with a backslash. */
const MYSQL_TOKEN = sqlToken(String.raw`'[^'\\]*(?:\\[\s\S][^'\\]*){0,500000}'`);

/** Where rows end, and where the last one starts if they go on past the end of the text. */
interface Extent {
  end: number;
  openAt?: number;
}

/** Of each field it keeps the first string, so that `N'a'` and `'a'::text` are `'a'`. */
function* valuesFrom(text: string, start: number, tokens: RegExp, read: Reader): Generator<Secret, Extent> {
  let [row, depth, end, rowAt] = [[''], 0, start, start];
  for (;;) {
    tokens.lastIndex = end;
    const token = tokens.exec(text)?.[0];
    if (token === undefined) return { end, openAt: rowAt };
    if (token === ';' || (depth === 0 && !/^([\s\d→]+$|[(,]|--)/.test(token))) return { end };
    if (token === '(' && depth === 0) [row, rowAt] = [[''], end];
    end += token.length;
    if (token === '(' || token === '[') depth++;
    else if ((token === ')' || token === ']') && --depth === 0) yield* read(row);
    else if (token === ',' && depth === 1) row.push('');
    else if (token.startsWith("'") && depth === 1) row[row.length - 1] ||= token;
  }
}

function* copiedFrom(text: string, start: number, isNumbered: boolean, read: Reader): Generator<Secret, Extent> {
  let [end, rowAt] = [start, start];
  for (const record of recordsFrom(text, start, isNumbered, LINE)) {
    if (record.line === '\\.') return { end };
    [rowAt, end] = [end, record.end];
    yield* read(record.line.split('\t'));
  }
  return { end, openAt: rowAt };
}

const readerOfColumns = (list = ''): Reader | null => readerOf(columnNames(list), true);
const bareName = (table = ''): string => table.replace(/["`[\]]/g, '');

/** Ends with what more text would need above it: the statement that is still open with its last row, and the telling definitions. */
export function* findInStatements(text: string): Generator<Secret, { table: string; definitions: string[] }> {
  const defined = new Map<string, { read: Reader; definition: string }>();
  for (const { 0: definition, groups } of text.matchAll(DEFINITION)) {
    const read = readerOfColumns(groups?.columns);
    if (read) defined.set(bareName(groups?.table), { read, definition });
    else defined.delete(bareName(groups?.table));
  }
  for (const { 0: list, 1: names = '', index } of text.matchAll(PRINTED_NAMES)) {
    const read = readerOfColumns(names.replaceAll("'", ''));
    if (read) yield* valuesFrom(text, index + list.length, SQL_TOKEN, read);
  }
  let [readTo, table] = [0, ''];
  for (const { 0: statement, index, groups = {} } of text.matchAll(STATEMENT)) {
    const read =
      index >= readTo && (groups.names ? readerOfColumns(groups.names) : defined.get(bareName(groups.table))?.read);
    if (!read) continue;
    const start = index + statement.length;
    const number = /\d[→\t]$/.exec(text.slice(Math.max(index - 2, 0), index))?.[0] ?? '';
    const { end, openAt } = yield* groups.copy
      ? copiedFrom(text, start, number !== '', read)
      : valuesFrom(text, start, statement.includes('`') ? MYSQL_TOKEN : SQL_TOKEN, read);
    readTo = end;
    table =
      openAt === undefined || text.length - openAt > MAX_ROW_LENGTH ? '' : number + statement + text.slice(openAt);
  }
  return { table, definitions: Array.from(defined.values(), ({ definition }) => definition).slice(-MOST_DEFINITIONS) };
}
