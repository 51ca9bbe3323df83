import { QuicksaveError } from '../model/errors.js';
import { formatBytes } from '../model/text.js';
import { MAX_NOTE_BYTES } from './folder/folder.js';
import type { Freshness } from './freshness.js';
import { openingOf, readMarkdown } from './read-markdown.js';
import { type Entry, type NextEntry, type Shelf, subjectOf } from './shelf.js';
import { type Fields, fileNameFor, toMarkdown } from './write-markdown.js';

export interface Composed {
  next: NextEntry;
  text: string;
  /** Whether it was given a title, and does not just start with a heading. */
  namesSubject: boolean;
}

export function requireRoom(text: string): void {
  if (Buffer.byteLength(text) <= MAX_NOTE_BYTES) return;
  const message = `A memory can have at most ${formatBytes(MAX_NOTE_BYTES)}.`;
  throw new QuicksaveError('too-large', message, 'Put the text in a file of the project, and remember where that is.');
}

/** The entry is read back from the file's text, so that the two cannot differ. */
export function compose(fields: Fields, freshness: Freshness): Composed {
  const { id, title, body, scope, source, createdAt } = fields;
  const text = toMarkdown(fields);
  requireRoom(text);
  const name = fileNameFor(title ?? openingOf(body), id);
  const note = readMarkdown(text, name);
  const files = freshness.fingerprints(note.files);
  return {
    text,
    namesSubject: title !== null,
    next: { ...note, id, state: 'active', scope, name, files, source, createdAt, updatedAt: createdAt, related: null },
  };
}

/** "The staging port is 8080" gives one thing one value, so its first words are as good as a title. */
function settingIn(body: string): string | undefined {
  const setting = /^(\S+(?: \S+){1,8} (?:is|are))(?: now)? v?\d[\d.]*$/.exec(body)?.[1];
  return setting && subjectOf(setting);
}

function withOtherValue(shelf: Shelf, { body, scope }: NextEntry): Entry[] {
  const setting = settingIn(body);
  if (!setting) return [];
  const condition = `subject BETWEEN ? AND ? AND scope = ? AND state = 'active' AND NOT has_title`;
  return shelf.where(condition, `${setting} `, `${setting}!`, scope).filter((one) => settingIn(one.body) === setting);
}

/**
 * A title names a subject, so a memory that has one supersedes those with the same. Without one, only a new number for
 * the same thing supersedes: two texts that start alike are as often about different things.
 */
export function addEntry(
  shelf: Shelf,
  { next, text, namesSubject }: Composed,
  replaced: readonly Entry[],
): { entry: Entry; superseded: Entry[] } {
  const onSubject = namesSubject
    ? shelf.onSubject(next.title, next.scope)
    : shelf.where(
        `subject = ? AND scope = ? AND state = 'active' AND body = ?`,
        subjectOf(next.title),
        next.scope,
        next.body,
      );
  const meaning = ({ body, type, expires, files }: NextEntry): string =>
    JSON.stringify([body, type, expires, Object.keys(files)]);
  // The lowest id, so that two machines which each have twins keep the same one.
  const [same] = onSubject.filter((entry) => meaning(entry) === meaning(next)).sort((a, b) => (a.id < b.id ? -1 : 1));
  const entry = same ? shelf.confirm(same, next.files, next.updatedAt) : shelf.put(next, text);
  const older = new Map(
    [...onSubject, ...(namesSubject ? [] : withOtherValue(shelf, next)), ...replaced].map((one) => [one.id, one]),
  );
  older.delete(entry.id);
  return {
    entry,
    superseded: Array.from(older.values(), (one) => shelf.setState(one, 'superseded', { related: entry.id })),
  };
}
