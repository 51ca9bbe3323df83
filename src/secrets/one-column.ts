// A query for one column prints a name and then values, with no separator or rule. Any list of words looks like that,
// so only the values can show it to be a table.
import type { Secret } from '../model/secrets.js';
import { LINE_NUMBER, type Reader, readerOf, recordsFrom } from './columns.js';

const LINE = /\r{0,2}\n(.*)/y;
const NULL = /^(|""|''|\(?null\)?|none|\\N)$/i;
/** A call, or a line that `grep` has numbered. */
const OTHER_TEXT = /^[\w.]+\(.*\)|^\d+[:-]\D+[=(]/;
/** Names that a list of files or words is unlikely to have. */
const OF_A_COLUMN = /[a-z]_[a-z]|password/i;
/** A record's strings come one a line, so this would name the value below it. */
const NAMES_AN_ID = /(id|hash|sha|signature)$/i;
const MIN_KEY_LENGTH = 16;
/** A word such as `revoked` may stand for a key. More in a row are other text. */
const MOST_WORDS = 2;

const readerFor = (name: string): Reader | null => (/^["']?(\w{1,2}\.)?\w+["']?$/.test(name) ? readerOf([name]) : null);

/** `written` is the line that ends at `start`. Ends with where the last value does. */
export function* inOneColumn(text: string, written: string, start: number): Generator<Secret, number> {
  const name = written.replace(LINE_NUMBER, '');
  const read = readerFor(name);
  if (!read) return start;
  const isPlainlyColumn = OF_A_COLUMN.test(name);
  const isTelling = ({ value }: Secret): boolean =>
    !OTHER_TEXT.test(value) && (value.length >= MIN_KEY_LENGTH || isPlainlyColumn);
  // Past what may be other text, a value counts only if another is as long, as the keys of one column are.
  const [lengths, waiting] = [new Set<number>(), new Map<number, Secret>()];
  let [readTo, words, isInDoubt] = [start, 0, false];
  for (const { line, end } of recordsFrom(text, start, name !== written, LINE)) {
    if (NULL.test(line)) continue;
    const [secret] = read([line]).filter(isTelling);
    words = secret ? 0 : words + 1;
    const mayBeNextHeader = !secret && (/[\t,;|]| .* /.test(line) || readerFor(line) !== null);
    if (words > MOST_WORDS || mayBeNextHeader) break;
    isInDoubt ||= !secret && (!isPlainlyColumn || words > 1 || line.includes(' ') || NAMES_AN_ID.test(line));
    if (!secret) continue;
    const { length } = secret.value;
    const earlier = waiting.get(length);
    readTo = end;
    if (isInDoubt && !lengths.has(length) && (earlier?.value ?? secret.value) === secret.value) {
      waiting.set(length, secret);
      continue;
    }
    if (earlier && waiting.delete(length)) yield earlier;
    lengths.add(length);
    yield secret;
  }
  return readTo;
}
