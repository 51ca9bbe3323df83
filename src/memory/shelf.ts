import type { MemoryExpiry, MemoryScope, MemorySource, MemoryState, MemoryType } from '../model/memory.js';
import type { SqlValue } from '../model/storage.js';
import { sha256 } from '../store/blocks.js';
import type { Database } from '../store/database.js';

/** What a memory's file says. */
export interface Content {
  title: string;
  /** False where the title is only the start of the body. */
  hasTitle: boolean;
  type: MemoryType;
  expires: MemoryExpiry;
  /** Words that it is found by, besides its title and body. */
  keywords: string;
  body: string;
}

/** A memory as it stands. */
export interface Entry extends Content {
  number: number;
  id: string;
  revision: string;
  /** Rises with each revision of any memory, so that folders and the index can tell what they lack. */
  change: number;
  state: MemoryState;
  scope: MemoryScope;
  /** The name that its file should have. */
  name: string;
  /** The files that it is about, each with the fingerprint that it had then. */
  files: Record<string, string>;
  source: MemorySource;
  createdAt: string;
  updatedAt: string;
  /** The memory that superseded it or, if it is active, the one that it conflicts with. */
  related: string | null;
}

export type NextEntry = Omit<Entry, 'number' | 'revision' | 'change'>;

/** All but the id is null for one that was made elsewhere and never came here. */
export interface Revision {
  id: string;
  at: string | null;
  state: MemoryState | null;
  via: MemorySource['via'] | null;
  digest: string | null;
  text: string | null;
}

/** The driver takes longer over each column than JSON.parse takes over them all. */
const AS_JSON = `json_object('number', number, 'id', id, 'revision', revision, 'change', change, 'state', state, 'scope', scope,
  'name', name, 'title', title, 'hasTitle', json(iif(has_title, 'true', 'false')), 'type', type, 'expires', expires,
  'files', json(files), 'source', json(source), 'createdAt', created_at, 'updatedAt', updated_at, 'related', related,
  'keywords', keywords, 'body', body)`;

export function idFrom(...parts: string[]): string {
  return sha256([JSON.stringify(parts)]).slice(0, 24);
}

/** The id under which one side of a conflict is kept. It is the same on every machine. */
export function copyId(id: string, digest: string): string {
  return idFrom(id, digest);
}

/** The same however an editor or git has saved the text. */
export function digestOf(text: string): string {
  return idFrom(text.replace(/\r\n?/g, '\n').trim());
}

/** The digests of the texts that a memory has had here, without those that are only on record. */
export function textsHeld(revisions: readonly Revision[]): string[] {
  return revisions.flatMap(({ digest, via }) => (via && digest) ?? []);
}

/** Titles that differ only in case, spacing or closing punctuation name one subject. */
export function subjectOf(title: string): string {
  return title
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_`-]+/g, ' ')
    .replace(/[ .:!?。]{1,9}$/, '')
    .trim();
}

/** The memories in one database: the project's, or the user's. No memory in it is ever deleted. */
export class Shelf {
  constructor(readonly store: Database) {}

  where(condition: string, ...values: SqlValue[]): Entry[] {
    const query = `SELECT ${AS_JSON} AS json FROM memory_entries WHERE ${condition}`;
    return this.store.all<{ json: string }>(query, ...values).map(({ json }) => JSON.parse(json) as Entry);
  }

  find(id: string): Entry | undefined {
    return this.where('id = ?', id)[0];
  }

  onSubject(title: string, scope: MemoryScope): Entry[] {
    return this.where(`subject = ? AND scope = ? AND state = 'active'`, subjectOf(title), scope);
  }

  /** The active memory on the other side of a conflict. */
  rivalOf({ id, state, related }: Entry): string | null {
    const query = `SELECT id FROM memory_entries WHERE (id = ? OR related = ?) AND state = 'active'`;
    return state === 'active' ? (this.store.get<{ id: string }>(query, related, id)?.id ?? null) : null;
  }

  lastChange(): number {
    return this.store.get<{ last: number | null }>('SELECT max(change) AS last FROM memory_entries')?.last ?? 0;
  }

  /** In the order that this store learnt of them. */
  revisionsOf(id: string): Revision[] {
    const query = 'SELECT id, at, state, via, digest, text FROM memory_revisions WHERE memory_id = ? ORDER BY rowid';
    return this.store.all<Revision>(query, id);
  }

  /** The memory that has, or once had, this text. */
  withDigest(digest: string): string | undefined {
    return this.store.get<{ id: string }>('SELECT memory_id AS id FROM memory_revisions WHERE digest = ?', digest)?.id;
  }

  /** When its text or state last changed here, which confirming does not. */
  revisedAt({ id, revision }: Entry): string {
    return (
      this.store.get<{ at: string | null }>(
        'SELECT at FROM memory_revisions WHERE memory_id = ? AND id = ?',
        id,
        revision,
      )?.at ?? ''
    );
  }

  /** Its file's exact text. Empty for a memory that came here already forgotten. */
  textOf({ id, revision }: Pick<Entry, 'id' | 'revision'>): string {
    const query = 'SELECT text FROM memory_revisions WHERE memory_id = ? AND id = ?';
    return this.store.get<{ text: string | null }>(query, id, revision)?.text ?? '';
  }

  /** Adds to a memory's history, and leaves the memory as it stands. */
  record(memory: string, revision: Pick<Revision, 'id'> & Partial<Revision>): void {
    const { id, at = null, state = null, via = null, text = null } = revision;
    this.store.run(
      'INSERT OR IGNORE INTO memory_revisions VALUES (?, ?, ?, ?, ?, ?, ?)',
      ...[memory, id, at, state, via, text === null ? null : digestOf(text), text],
    );
  }

  /** Gives a memory its next revision. The same step from the same revision gets the same id on every machine. */
  put(next: NextEntry, text: string, given: { revision?: string; via?: Revision['via'] } = {}): Entry {
    const { id, state, scope, name, title, hasTitle, type, expires, files, source, keywords, body } = next;
    const revision = given.revision ?? idFrom(id, this.find(id)?.revision ?? '', state, scope, digestOf(text));
    this.record(id, { id: revision, at: new Date().toISOString(), state, via: given.via ?? source.via, text });
    this.store.run(
      `INSERT OR REPLACE INTO memory_entries
       VALUES ((SELECT number FROM memory_entries WHERE id = ?1), ?1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      ...[id, revision, this.lastChange() + 1, state, scope, name, subjectOf(title), title, Number(hasTitle), type],
      ...[expires, JSON.stringify(files), JSON.stringify(source), next.createdAt, next.updatedAt, next.related],
      ...[keywords, body],
    );
    return this.find(id) as Entry;
  }

  /** Changes a memory's state, and keeps its text. */
  setState(
    entry: Entry,
    state: MemoryState,
    { related = null, via = 'command' }: Partial<Pick<Entry, 'related'> & Pick<Revision, 'via'>> = {},
  ): Entry {
    return this.put({ ...entry, state, related }, this.textOf(entry), { via });
  }

  /** Notes that it was found to be still true. That is no revision, so it conflicts with no edit made elsewhere. */
  confirm(entry: Entry, files: Entry['files'], updatedAt: string): Entry {
    const update = 'UPDATE memory_entries SET files = ?, updated_at = ? WHERE id = ?';
    this.store.run(update, JSON.stringify(files), updatedAt, entry.id);
    return { ...entry, files, updatedAt };
  }

  /** For entries that were never memories, and are now kept elsewhere. The next writing of each folder removes their files. */
  erase(ids: readonly string[]): void {
    if (ids.length === 0) return;
    const among = 'IN (SELECT value FROM json_each(?))';
    this.store.run(`DELETE FROM memory_entries WHERE id ${among}`, JSON.stringify(ids));
    this.store.run(`DELETE FROM memory_revisions WHERE memory_id ${among}`, JSON.stringify(ids));
    // The numbers of their changes may be used again.
    this.store.exec(`DELETE FROM memory_index; DELETE FROM memory_terms; DROP TABLE IF EXISTS memory_words;
      UPDATE memory_folders SET written = -1`);
  }

  setRival(id: string, rival: string): void {
    this.store.run('UPDATE memory_entries SET related = ? WHERE id = ?', rival, id);
  }

  rename(id: string, name: string): void {
    this.store.run('UPDATE memory_entries SET name = ? WHERE id = ?', name, id);
  }
}
