/** Shortens to at most `length` UTF-16 units without splitting a character. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  // Copied, because a slice would keep the whole of a huge string alive.
  return `${Buffer.from(text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')).toString()}…`;
}

export function oneLine(text: string, length: number): string {
  return clip(
    clip(text, length * 8)
      .replace(/\s+/g, ' ')
      .trim(),
    length,
  );
}

// A secret that is cut in two escapes redaction, so these two cut only between words, and never inside a key.
const KEY_BLOCK = /-----BEGIN [A-Z ]*PRIVATE KEY[\s\S]*?(-----END [A-Z ]*-----|$)/g;
/** Scripts written without spaces may be cut anywhere, so only ASCII counts as a word. */
const WORD_CHARACTER = /[!-~\ud800-\udfff]/;

export function withoutKeys(text: string): string {
  return text.includes('PRIVATE KEY') ? text.replace(KEY_BLOCK, '[a private key]') : text;
}

/** The start of the text, in at most `length` UTF-16 units. */
export function headOf(whole: string, length: number): string {
  if (whole.length <= length) return whole;
  const text = withoutKeys(whole);
  let end = Math.min(length - 1, text.length);
  while (end > 0 && WORD_CHARACTER.test(text[end] ?? '') && WORD_CHARACTER.test(text[end - 1] ?? '')) end--;
  return `${Buffer.from(text.slice(0, end).trimEnd()).toString()}…`;
}

/** The end of the text, in at most `length` UTF-16 units. */
export function tailOf(whole: string, length: number): string {
  if (whole.length <= length) return whole;
  const text = withoutKeys(whole);
  let start = Math.max(text.length - length + 1, 0);
  while (WORD_CHARACTER.test(text[start - 1] ?? '') && WORD_CHARACTER.test(text[start] ?? '')) start++;
  return `…${Buffer.from(text.slice(start).trimStart()).toString()}`;
}

/** Like `oneLine`, for text that is stored or sent on. */
export function wordsOf(text: string, length: number): string {
  return headOf(
    headOf(text, length * 8)
      .replace(/\s+/g, ' ')
      .trim(),
    length,
  );
}

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount} ${amount === 1 ? noun : plural}`;
}

export function formatBytes(bytes: number): string {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}

/** A command that can be pasted into a POSIX shell, with every word kept as text. */
export function shellCommand(...words: string[]): string {
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)).join(' ');
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
}

/** A prefix such as `ses_` tells no two ids apart, and the first 8 digits of a version 7 UUID are only its minute. */
export function shortId(id: string): string {
  if (/^\w{8}-\w{4}-7/.test(id)) return id.slice(0, 13);
  return id.slice(0, (/^[a-z]{1,4}_/.exec(id)?.[0].length ?? 0) + 8);
}

/** Marks text as quoted, so that it is not taken for the user's own words. */
export function fenced(text: string): string {
  return `\`\`\`\n${text.replace(/^(\s*)(```|~~~)/gm, '$1\\$2')}\n\`\`\``;
}

export function ago(timestamp: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(timestamp)) / 60_000);
  if (minutes < -1 || minutes >= 14 * 24 * 60) return timestamp.slice(0, 10);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 24 * 60
    ? `${Math.floor(minutes / 60)} h ago`
    : `${count(Math.floor(minutes / (24 * 60)), 'day')} ago`;
}

export function checkLine({ runner, passed }: { runner: string; passed: boolean }): string {
  return `${runner} ${passed ? 'passed' : 'failed'}`;
}

/** The text's words, in lower case and joined by hyphens. */
export function slugOf(text: string): string {
  const words = text
    .normalize('NFC')
    .toLowerCase()
    .match(/[\p{L}\p{N}\p{M}]+/gu);
  return words?.join('-') ?? '';
}

/** The first ten, and how many more there are. */
export function firstFew(names: readonly string[]): string {
  return names.slice(0, 10).join(', ') + (names.length > 10 ? `, and ${names.length - 10} more` : '');
}
