// Rows in SQL: `INSERT` and `COPY`, as dumps and seed files have them.
import type { Secret } from '../model/secrets.js';
import { BLOCK_BYTES } from '../store/blocks.js';
import { type Reader, readerOf, recordsFrom } from './columns.js';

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
/** Most dumps name a table's columns only here. */
const DEFINITION = new RegExp(
  String.raw`(?:CREATE TABLE|create table) (?:IF NOT EXISTS |if not exists )?${TABLE_NAME}\s?\((?<columns>(?:(?!CREATE TABLE|create table)[^;]){1,20000});`,
  'g',
);
const MOST_DEFINITIONS = 50;
const sqlToken = (string: string): RegExp => new RegExp(String.raw`${string}|--.*|[()[\],;]|[^'()[\],;-]+|-`, 'y');
const SQL_TOKEN = sqlToken("'[^']*'");
/** Only MySQL, which puts names in backticks, escapes with a backslash. */
const MYSQL_TOKEN = sqlToken(String.raw`'[^'\\]*(?:\\[\s\S][^'\\]*){0,500000}'`);
const COMMENT_OR_STRING = /--.*|\/\*[^*]{0,500}\*\/|'[^']*'/g;

/** Of each field it keeps the first string, so that `N'a'` and `'a'::text` are `'a'`. Gives where the rows end. */
function* valuesFrom(text: string, start: number, tokens: RegExp, read: Reader): Generator<Secret, number> {
  let [row, depth, at] = [[''], 0, start];
  for (;;) {
    tokens.lastIndex = at;
    const token = tokens.exec(text)?.[0];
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
  const parts = columns
    .replace(COMMENT_OR_STRING, '')
    .replace(/\([^()]*\)/g, '')
    .split(',');
  return readerOf(
    parts.map((part) => /[A-Za-z_]\w*/.exec(part)?.[0] ?? ''),
    true,
  );
}

const bareName = (table = ''): string => table.replace(/["`[\]]/g, '');

export function* findInStatements(text: string): Generator<Secret> {
  const defined = new Map(
    Array.from(text.matchAll(DEFINITION), ({ groups }) => [bareName(groups?.table), readerOfColumns(groups?.columns)]),
  );
  let readTo = 0;
  for (const { 0: statement, index, groups: { copy, table, names } = {} } of text.matchAll(STATEMENT)) {
    const read = index >= readTo && (names ? readerOfColumns(names) : defined.get(bareName(table)));
    const start = index + statement.length;
    if (!read) continue;
    if (!copy) {
      readTo = yield* valuesFrom(text, start, statement.includes('`') ? MYSQL_TOKEN : SQL_TOKEN, read);
      continue;
    }
    const isNumbered = /\d[→\t]$/.test(text.slice(Math.max(index - 2, 0), index));
    for (const { line, end } of recordsFrom(text, start, isNumbered, LINE)) {
      if (line === '\\.') break;
      readTo = end;
      yield* read(line.split('\t'));
    }
  }
}

/** Takes each block of a file in turn, and gives it under the definitions and the open statement of those before it. */
export function statementCarrier(): (block: string) => string {
  let [definitions, statement, rest] = [[] as string[], '', ''];
  return (block) => {
    const text = rest + block;
    const above = [...definitions, statement].filter(Boolean).join('\n');
    const telling = [...text.matchAll(DEFINITION)].filter(({ groups }) => readerOfColumns(groups?.columns));
    definitions = [...definitions, ...telling.map(([definition]) => definition)].slice(-MOST_DEFINITIONS);
    const last = [...text.matchAll(STATEMENT)].at(-1);
    if (last) statement = readerOfColumns(last.groups?.names) || definitions.length > 0 ? last[0] : '';
    rest = text.slice(text.lastIndexOf('\n') + 1).slice(-BLOCK_BYTES);
    return above && `${above}\n${text}`;
  };
}
