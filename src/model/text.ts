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

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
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

export function shortId(id: string): string {
  return id.slice(0, 8);
}
