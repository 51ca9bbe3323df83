// A query for one column prints a name and then values, with no separator or rule. Words such as `revoked` may stand
// among them, so it goes on up to a line that is plainly something else.
import type { Secret } from '../model/secrets.js';
import { LINE_NUMBER, type Reader, readerOf, recordsFrom } from './columns.js';
import { isPath, isPlaceholder } from './values.js';

const LINE = /\r{0,2}\n(.*)/y;
const NULL = /^(|""|''|\(?null\)?|none|\\N)$/i;
/** A call, a line that `grep` has numbered, or a file's name. */
const OTHER_TEXT = /^[\w.]+\(.*\)|^\d+[:-]\D+[=(]|^[\w./-]+\.([a-z]{1,4}|woff2|mp[34])$/;
/** Several cells, a sentence, a command, or the end of a string. */
const NO_CELL = /[\t,;|\0]|( \S+){4}|^(?![A-Za-z ]+$).* .* /;
/** Names that a list of files or words is unlikely to have. */
const OF_A_COLUMN = /[a-z]_[a-z]|password/i;
/** As `revoked`, `waiting` and `unset` are. */
const STATE = /(ed|ing)$|^un|^(tbd|todo|test|x+)$/i;
const MIN_KEY_LENGTH = 16;

const readerFor = (name: string): Reader | null => (/^["']?(\w{1,2}\.)?\w+["']?$/.test(name) ? readerOf([name]) : null);

/** `written` is the line that ends at `start`. Ends with where the search for headers goes on. */
export function* inOneColumn(text: string, written: string, start: number): Generator<Secret, number> {
  const name = written.replace(LINE_NUMBER, '');
  const read = readerFor(name);
  if (!read) return start;
  const isPlainlyColumn = OF_A_COLUMN.test(name);
  // A listing of files is sorted, and a column is only by chance. Values wait for as long as it may be one.
  const waiting: Secret[] = [];
  let [readTo, above, hasWords, isSorted] = [start, name, false, !isPlainlyColumn];
  for (const { line, end } of recordsFrom(text, start, name !== written, LINE)) {
    if (NULL.test(line)) continue;
    if (OTHER_TEXT.test(line) || isPath(line)) break;
    const found = read([line]).filter(({ value }) => value.length >= MIN_KEY_LENGTH || isPlainlyColumn);
    const isName = found.length === 0 && readerFor(line) !== null;
    // Someone's password is `secret`.
    if (isName && !(isPlainlyColumn && isPlaceholder(line))) break;
    if (found.length === 0 && (NO_CELL.test(line) || read.isOtherHeader([line]))) break;
    if (isName || found.length > 0) readTo = end;
    hasWords ||= found.length === 0;
    isSorted &&= line.toLowerCase() > above.toLowerCase() && !STATE.test(line);
    above = line;
    waiting.push(...found);
    if (!isSorted || !hasWords) yield* waiting.splice(0);
  }
  return readTo;
}
