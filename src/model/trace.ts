// A run's trace.log: one entry a line, only ever added to.

/** All that Python takes for the end of a line, since the durable-state skill's tool reads these files too. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for.
const LINE_ENDS = /[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+/;

export const TRACE = 'trace.log';
/** Beside it, and like it never taken back: what a supervised run did outside. */
export const JOURNAL = 'effects.jsonl';
/** The kind of the entry that a load adds. */
export const LOAD_KIND = 'load';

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
    linesOf(text)
      .map((part) => part.trim())
      .join(' ')
      .replace(/(?!\t)\p{Cc}/gu, ' ');
  return [at, flat(kind).replaceAll('|', '/'), flat(actor).replaceAll('|', '/'), flat(summary)].join(' | ');
}

/** What to write after `text` to add these lines to it. */
export function continuation(text: string, lines: readonly string[]): string {
  const end = text.includes('\r\n') ? '\r\n' : '\n';
  return (text === '' || text.endsWith('\n') ? '' : end) + lines.map((line) => line + end).join('');
}

export function startsWithLines(lines: readonly string[], earlier: readonly string[]): boolean {
  return earlier.every((line, index) => line === lines[index]);
}

/** Whether the text of a state.json says that its run is over. */
export function saysCompleted(state: string): boolean {
  try {
    return /^(completed?|done)$/i.test(String(JSON.parse(state).status).trim());
  } catch {
    return false;
  }
}
