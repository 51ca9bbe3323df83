// A query for one column prints a name and then values, with no separator or rule. Any list of words looks like that,
// so only the values can show it to be a table.
import type { Secret } from '../model/secrets.js';
import { LINE_NUMBER, readerOf, recordsFrom } from './columns.js';

const LINE = /\r{0,2}\n(.*)/y;
const NULL = /^(|""|NULL|None|\\N)$/;
/** A call, or a line that `grep` has numbered. */
const OTHER_TEXT = /^[\w.]+\(.*\)|^\d+[:-]\D+[=(]/;
const MIN_KEY_LENGTH = 16;
/** A word such as `revoked` may stand for a key. More in a row are other text. */
const MOST_WORDS = 2;

/** `written` is the line that ends at `start`. Ends with where the last value does. */
export function* inOneColumn(text: string, written: string, start: number): Generator<Secret, number> {
  const name = written.replace(LINE_NUMBER, '');
  const read = /^"?\w+"?$/.test(name) && readerOf([name]);
  if (!read) return start;
  const isTelling = ({ value }: Secret): boolean =>
    !OTHER_TEXT.test(value) && (value.length >= MIN_KEY_LENGTH || /pass/i.test(name));
  // Past a word, a value counts only if another is as long, as the keys of one column are.
  const [lengths, waiting] = [new Set<number>(), new Map<number, Secret>()];
  let [readTo, words, isInDoubt] = [start, 0, false];
  for (const { line, end } of recordsFrom(text, start, name !== written, LINE)) {
    if (NULL.test(line)) continue;
    const [secret] = read([line]).filter(isTelling);
    words = secret ? 0 : words + 1;
    const mayBeNextHeader = !secret && (/[\s,;|]/.test(line) || readerOf([line]) !== null);
    if (words > MOST_WORDS || mayBeNextHeader) break;
    isInDoubt ||= !secret;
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
