// trace.log: one entry a line, only ever added to.
import { appendText, decode, lineEndOf, readBytes, readText, TRACE, writeText } from './files.js';

/** All that Python takes for the end of a line, since the durable-state skill's tool reads these files too. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for.
const LINE_ENDS = /[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+/;

export interface TraceEntry {
  at: string;
  kind: string;
  actor: string;
  summary: string;
}

export type NewEntry = Omit<TraceEntry, 'at'>;

export const timestamp = (): string => `${new Date().toISOString().slice(0, 19)}Z`;

/** Comments included, blank lines not. */
export function linesOf(text: string): string[] {
  return text
    .split(LINE_ENDS)
    .map((line) => line.trimEnd())
    .filter(Boolean);
}

export const isComment = (line: string): boolean => line.trimStart().startsWith('#');

export function entryOf(line: string): TraceEntry | null {
  const [at = '', kind = '', actor = '', ...rest] = line.split('|');
  if (rest.length === 0 || isComment(line)) return null;
  return { at: at.trim(), kind: kind.trim(), actor: actor.trim(), summary: rest.join('|').trim() };
}

export function entriesIn(text: string): TraceEntry[] {
  return linesOf(text).flatMap((line) => entryOf(line) ?? []);
}

export function lineFor({ kind, actor, summary }: NewEntry, at = timestamp()): string {
  const flat = (text: string): string =>
    text
      .split(LINE_ENDS)
      .map((part) => part.trim())
      .join(' ')
      .replace(/(?!\t)\p{Cc}/gu, ' ')
      .trim();
  return [at, flat(kind).replaceAll('|', '/'), flat(actor).replaceAll('|', '/'), flat(summary)].join(' | ');
}

export function appendLines(folder: string, lines: readonly string[]): void {
  const bytes = readBytes(folder, TRACE) ?? Buffer.alloc(0);
  const text = decode(bytes);
  const end = lineEndOf(text);
  const added = (text === '' || text.endsWith('\n') ? '' : end) + lines.join(end) + end;
  const isUtf16 = bytes[0] === 0xff;
  if (isUtf16) writeText(folder, TRACE, text + added);
  else appendText(folder, TRACE, added);
}

/** Those of `lines` that `known` lacks. A line that is there once does not stand for two. */
export function linesNotIn(known: readonly string[], lines: readonly string[]): string[] {
  const left = new Map<string, number>();
  for (const line of known) left.set(line, (left.get(line) ?? 0) + 1);
  return lines.filter((line) => {
    const copies = left.get(line) ?? 0;
    left.set(line, copies - 1);
    return copies <= 0;
  });
}

export function continues(earlier: string, text: string): boolean {
  const lines = linesOf(text);
  return text.startsWith(earlier) || linesOf(earlier).every((line, index) => line === lines[index]);
}

export function keepHistory(folder: string, earlier: string): boolean {
  const text = readText(folder, TRACE) ?? '';
  if (continues(earlier, text)) return false;
  const end = lineEndOf(earlier);
  const added = linesNotIn(linesOf(earlier), linesOf(text)).map((line) => line + end);
  writeText(folder, TRACE, earlier + (earlier.endsWith('\n') ? '' : end) + added.join(''));
  return true;
}
