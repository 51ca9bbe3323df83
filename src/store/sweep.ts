import type { ObjectId } from '../model/storage.js';
import type { Database } from './database.js';
import { emptyLog, rebuild } from './erase.js';

export function sweepCount(store: Database): number {
  return store.get<{ count: number | null }>('SELECT max(number) AS count FROM sweeps')?.count ?? 0;
}

export function lastSweepAt(store: Database): string | null {
  return store.get<{ at: string }>('SELECT at FROM sweeps ORDER BY number DESC')?.at ?? null;
}

export function noteSweep(store: Database): void {
  store.run('INSERT INTO sweeps (at) VALUES (?)', new Date().toISOString());
  store.run('DELETE FROM sweeps WHERE number < ?', sweepCount(store));
}

/** The bytes of the database that are in use. */
export function usedBytes(store: Database): number {
  const query = `SELECT (page_count - freelist_count) * page_size AS bytes
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size`;
  return store.get<{ bytes: number }>(query)?.bytes ?? 0;
}

/** What the database would take with no rows: a page for each table and index. */
export function emptyBytes(store: Database): number {
  const query = 'SELECT count(*) * page_size AS bytes FROM sqlite_schema, pragma_page_size WHERE rootpage > 0';
  return store.get<{ bytes: number }>(query)?.bytes ?? 0;
}

/** Gives free pages back to the disk. A store from before it could do that in place is rebuilt, if `mayRebuild`. */
export function shrink(store: Database, mayRebuild: boolean): void {
  const inPlace = store.get<{ auto_vacuum: number }>('PRAGMA auto_vacuum')?.auto_vacuum !== 0;
  if (inPlace) store.exec('PRAGMA incremental_vacuum');
  else if (mayRebuild) rebuild(store);
  // While another process has the store open, the change would otherwise stay in the log, and take more room than before.
  emptyLog(store);
}

/** Every chunk and link in a store, and which of them are to stay. */
export class Marks {
  private readonly chunkBytes: Map<string, number>;
  private readonly links: Map<ObjectId, { previous: ObjectId; chunk: string }>;
  private readonly marked = new Set<string>();

  constructor(private readonly store: Database) {
    const chunks = store.all<{ hash: string; bytes: number }>('SELECT hash, length(data) AS bytes FROM chunks');
    const links = store.all<{ id: string; previous: string; chunk: string }>('SELECT id, previous, chunk FROM links');
    this.chunkBytes = new Map(chunks.map(({ hash, bytes }) => [hash, bytes]));
    this.links = new Map(links.map((link) => [link.id, link]));
  }

  get contentBytes(): number {
    return this.bytesOf(this.chunkBytes.keys());
  }

  has(id: ObjectId): boolean {
    return this.marked.has(id);
  }

  /** The chunks and links of these objects that are not marked yet. */
  unmarked(ids: Iterable<ObjectId>): Set<string> {
    const found = new Set<string>();
    const isNew = (name: string): boolean => !this.marked.has(name) && !found.has(name);
    for (const id of ids) {
      for (let at: ObjectId | undefined = id; at !== undefined && isNew(at); at = this.links.get(at)?.previous) {
        found.add(at);
        const chunk = this.links.get(at)?.chunk;
        if (chunk !== undefined && isNew(chunk)) found.add(chunk);
      }
    }
    return found;
  }

  /** Whether the store has each of these. Where a link is lost, there is no telling which chunks came before it. */
  hasAll(names: Iterable<string>): boolean {
    return [...names].every((name) => this.chunkBytes.has(name) || this.links.has(name));
  }

  bytesOf(names: Iterable<string>): number {
    let bytes = 0;
    for (const name of names) bytes += this.chunkBytes.get(name) ?? 0;
    return bytes;
  }

  mark(names: Iterable<string>): void {
    for (const name of names) this.marked.add(name);
  }

  unmarkedBytes(): number {
    return this.contentBytes - this.bytesOf(this.marked);
  }

  /** Call in the transaction that the marks were made in. */
  sweep(): void {
    // Zeroing these pages would take as much room in the log as they free, and `shrink` cuts them off.
    this.store.exec('PRAGMA secure_delete = FAST');
    try {
      for (const hash of this.chunkBytes.keys())
        if (!this.marked.has(hash)) this.store.run('DELETE FROM chunks WHERE hash = ?', hash);
    } finally {
      this.store.exec('PRAGMA secure_delete = ON');
    }
    for (const id of this.links.keys()) if (!this.marked.has(id)) this.store.run('DELETE FROM links WHERE id = ?', id);
    noteSweep(this.store);
  }
}
