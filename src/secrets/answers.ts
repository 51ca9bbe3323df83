// A command may name a secret that it prints bare: `printenv API_KEY`, or a query whose result has no header.
import type { Secret } from '../model/secrets.js';
import { readerOf } from './columns.js';

/** Finds the secrets in what a command printed. */
export type Answer = (output: string) => Secret[];

const COLUMNS =
  /\b(?:select(?: distinct)?\s(?<selected>[^;]{1,1000}?)\sfrom\s|returning\s(?<returned>[\w\s,.]{1,1000}))/gi;
/** These pass on what the command before them printed. */
const PASSING_ON = /(\s2>\S+|\|\s?(base64 (-d|--decode)|(head|tail)[\w -]{0,9}|tr -d \S+)|;\s?echo)\s*$/;
/** Their last word is a branch, a file or an image, and what they print is an id. */
const PRINTS_IDS = /^\s*(git|ls|find|grep|rg|docker (run|ps|images))\s/;
const ECHOES = /(^\s*|\sexec .*|['"])(echo|printf)\s/;
const ENDS_IN_VARIABLE = /\$\{?\w+\W*$/;
/** One command of a list or a pipe. */
const COMMAND = /(?:'[^']*'|"[^"]*"|[^;&|\n])+/g;
const SEPARATORS = ['|', '\t', ','];
const LOOKED_AT = 400;

/** Gemini CLI puts a label before the first. */
const linesOf = (output: string): string[] => output.replace(/^Output: /m, '').split(/\r?\n/);
const lastWordOf = (text: string): string => /[A-Za-z][\w-]*(?=[^\w-]*$)/.exec(text.slice(-LOOKED_AT))?.[0] ?? '';

function answerToQuery(list: string): Answer[] {
  const names = list
    .replace(/\([^()]*\)/g, '')
    .split(',')
    .map(lastWordOf);
  const read = readerOf(names, true);
  if (!read) return [];
  // Python prints rows as tuples.
  const rowsIn = (output: string): string[] =>
    linesOf(output)
      .flatMap((line) => line.split('), ('))
      .map((row) => row.replace(/^\[?\((?=['\d])|(?<=['\de]),?\)\]?$/g, ''));
  const cellsOf = (row: string): string[] =>
    SEPARATORS.map((one) => row.split(one)).find(({ length }) => length === names.length) ?? [];
  // Under a header, the rules for tables know better where the result ends.
  const isHeader = (row: string): boolean => String(row.match(/\w+/g)) === String(names);
  return [
    (output) => {
      const rows = rowsIn(output);
      return names.length > 1 && rows.some(isHeader) ? [] : rows.flatMap((row) => read(cellsOf(row)));
    },
  ];
}

function answerToLastWord(command: string): Answer[] {
  let rest = command.trim().slice(-LOOKED_AT);
  while (PASSING_ON.test(rest)) rest = rest.replace(PASSING_ON, '');
  const last = rest.match(COMMAND)?.at(-1) ?? '';
  // `echo` prints a variable's value, and a word as it is. Any other program is given the value, to use it.
  const isAsked = !PRINTS_IDS.test(last) && ECHOES.test(last) === ENDS_IN_VARIABLE.test(last);
  const read = isAsked && readerOf([lastWordOf(rest)]);
  return read ? [(output) => linesOf(output).flatMap((line) => read([line]))] : [];
}

export function answersTo(command: string): Answer[] {
  const lists = Array.from(command.matchAll(COLUMNS), ({ groups }) => groups?.selected ?? groups?.returned ?? '');
  return lists.length > 0 ? lists.flatMap(answerToQuery) : answerToLastWord(command);
}
