// Changes a memory's words as an editor would, so that the rest of its file stays as it was written.
import { QuicksaveError } from '../model/errors.js';
import { requireRoom } from './add.js';
import type { Freshness } from './freshness.js';
import { splitFrontMatter } from './front-matter.js';
import { readMarkdown } from './read-markdown.js';
import type { Entry, Shelf } from './shelf.js';
import { scalar } from './write-markdown.js';

const TITLE_LINES = /^["']?title["']?[ \t]*:.*\n(?:[ \t]+.*\n)*/gim;

/** `title` is undefined to leave it, and null to have none. */
function reworded(original: string, title: string | null | undefined, body: string): string {
  const text = original.replace(/\r\n?/g, '\n').trim();
  let head = text.slice(0, text.length - splitFrontMatter(text).body.length).trim();
  // Without fences of its own, a text that starts with a rule could be taken for front matter.
  if (head === '' && (title || body.startsWith('---'))) head = '---\n---';
  if (title !== undefined)
    head = head
      .replace(TITLE_LINES, '')
      .replace(/\n.*$/, (fence) => (title ? `\ntitle: ${scalar(title)}` : '') + fence);
  const result = `${head && `${head}\n\n`}${body}\n`;
  return original.includes('\r\n') ? result.replaceAll('\n', '\r\n') : result;
}

export function reword(
  shelf: Shelf,
  entry: Entry,
  { title, body }: { title: string | null | undefined; body: string },
  freshness: Freshness,
): Entry {
  const text = reworded(shelf.textOf(entry), title === entry.title ? undefined : title, body);
  requireRoom(text);
  const note = readMarkdown(text, entry.name);
  const others = note.hasTitle && note.title !== entry.title ? shelf.onSubject(note.title, entry.scope) : [];
  if (others.some(({ id }) => id !== entry.id))
    throw new QuicksaveError(
      'in-the-way',
      `Another memory has the title "${note.title}".`,
      'Choose another title, or edit that one.',
    );
  const [files, updatedAt] = [freshness.fingerprints(Object.keys(entry.files)), new Date().toISOString()];
  return shelf.put({ ...entry, ...note, scope: entry.scope, files, updatedAt }, text, { via: 'command' });
}
