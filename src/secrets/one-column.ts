// A query for one column prints a name and then values, with no separator or rule. Words such as `revoked` may stand
// among them, so it goes on up to a line that is plainly something else.
import type { Secret } from '../model/secrets.js';
import { LINE_NUMBER, type Reader, readerOf, recordsFrom } from './columns.js';
import { isPlaceholder } from './values.js';

const LINE = /\r{0,2}\n(.*)/y;
const NULL = /^(|""|''|\(?null\)?|none|\\N)$/i;
/** A call, or a line that `grep` has numbered. */
const OTHER_TEXT = /^[\w.]+\(.*\)|^\d+[:-]\D+[=(]/;
const FILE_NAME =
  /^[\w./-]+\.([cm]?[jt]sx?|css|map|html|json|md|txt|log|csv|sql|sh|tf|ya?ml|toml|xml|crt|py|rb|go|png|jpe?g|svg|woff2?|gz|zip)$/;
/** Several cells, a sentence, a command, or the end of a string. */
const NO_CELL = /[\t,;|\0]|( \S+){4}|^(?![A-Za-z ]+$).* .* /;
/** Names that a list of files or words is unlikely to have. */
const OF_A_COLUMN = /[a-z]_[a-z]|password/i;
/** As `revoked`, `waiting` and `unset` are. */
const STATE = /(ed|ing)$|^un|valid$|active$|^(tbd|todo|test|x+)$/i;
const MIN_KEY_LENGTH = 16;

const readerFor = (name: string): Reader | null => (/^["']?(\w{1,2}\.)?\w+["']?$/.test(name) ? readerOf([name]) : null);

/** `written` is the line that ends at `start`. Ends with where the search for headers goes on. */
export function* inOneColumn(text: string, written: string, start: number): Generator<Secret, number> {
  const name = written.replace(LINE_NUMBER, '');
  const read = readerFor(name);
  if (!read) return start;
  const isPlainlyColumn = OF_A_COLUMN.test(name);
  // A listing of files is sorted, and a column is only by chance. Values wait for as long as it may be one.
  const [waiting, lengths] = [[] as Secret[], new Set<number>()];
  let [readTo, above, hasWords, isSorted] = [start, name, false, !isPlainlyColumn];
  /** Past what may be the next column's name, a value counts only if it is as long as a key before. */
  let isPast = false;
  const isTelling = ({ value: { length } }: Secret): boolean =>
    isPast ? lengths.has(length) : length >= MIN_KEY_LENGTH || isPlainlyColumn;
  for (const { line, end } of recordsFrom(text, start, name !== written, LINE)) {
    if (NULL.test(line)) continue;
    const isFile = FILE_NAME.test(line);
    const found = isFile || OTHER_TEXT.test(line) ? [] : read([line]).filter(isTelling);
    const isName = found.length === 0 && readerFor(line) !== null;
    // Someone's password is `secret`.
    if (isName && !(isPlainlyColumn && isPlaceholder(line) && !isPast)) break;
    if (found.length === 0 && NO_CELL.test(line)) break;
    isPast ||= (isFile && lengths.size === 0) || read.isOtherHeader([line]);
    if (isPast && lengths.size === 0) break;
    if (isName || found.length > 0) readTo = end;
    hasWords ||= found.length === 0;
    isSorted &&= line.toLowerCase() > above.toLowerCase() && !STATE.test(line);
    above = line;
    for (const secret of found) if (waiting.push(secret)) lengths.add(secret.value.length);
    if (!isSorted || !hasWords) yield* waiting.splice(0);
  }
  return readTo;
}
