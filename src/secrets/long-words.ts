const MIN_LENGTH = 20;
/** Base64 is wrapped at this many characters or more. */
const WRAPPED_LENGTH = 60;
const LAST_LINE = /\r?\n[ \t]{0,20}([A-Za-z0-9+/]{1,19}={0,2})(?![^\s"'])/y;

const IN_WORD = Uint8Array.from({ length: 128 }, (_, code) => Number(/[\w+/.~:=-]/.test(String.fromCharCode(code))));

/**
 * The words that are long enough to be keys or base64, one a line. Most of a text is skipped unread,
 * and what is left is a small part of it for the patterns to search.
 */
export function longWordsIn(text: string): string {
  const words: string[] = [];
  const isInWord = (at: number): boolean =>
    at < text.length && text.charCodeAt(at) < 128 && IN_WORD[text.charCodeAt(at)] === 1;
  for (let start = 0; start + MIN_LENGTH <= text.length; ) {
    let at = start + MIN_LENGTH - 1;
    while (at >= start && isInWord(at)) at--;
    if (at < start) {
      for (at = start + MIN_LENGTH; isInWord(at); ) at++;
      words.push(text.slice(start, at));
      LAST_LINE.lastIndex = at;
      const last = at - start >= WRAPPED_LENGTH ? LAST_LINE.exec(text)?.[1] : undefined;
      if (last) words.push(last);
    }
    start = at + 1;
  }
  return words.join('\n');
}
