// This machine's copy of what is live on a remote, in the store's cache. Losing it costs only a download.
import { MIB } from '../model/limits.js';
import type { ObjectId, Schema } from '../model/storage.js';
import { BLOCK_BYTES, sha256 } from '../store/blocks.js';
import { type Chunk, damagedObject, decodeChunk, encodeChunk, type Link, linkId } from '../store/chunks.js';
import type { Database } from '../store/database.js';
import type { DraftObjects } from '../store/draft-objects.js';
import { openStore } from '../store/open-store.js';
import { StoreDraft } from '../store/store-draft.js';
import { Marks, shrink, usedBytes } from '../store/sweep.js';
import { applyDelta } from './delta.js';
import type { Pack } from './pack.js';
import { objectsOfStates } from './state.js';

const MIRROR_SCHEMA: Schema = {
  owner: 'mirror',
  migrations: [
    `CREATE TABLE deltas (hash TEXT NOT NULL, base TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (hash, base));
     CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
     CREATE TABLE sent (name TEXT PRIMARY KEY, after TEXT NOT NULL, pack INTEGER NOT NULL) WITHOUT ROWID;`,
  ],
};

const UNSWEPT_BYTES = 16 * MIB;

/** One step of an object's chain: its first chunk has no link. */
export interface Piece {
  id: ObjectId;
  chunk: string;
  link?: Link;
}

export class Mirror {
  readonly database: Database;
  private readonly reader: StoreDraft;
  /** For reading. */
  readonly objects: DraftObjects;

  constructor(folder: string) {
    this.database = openStore(folder, [MIRROR_SCHEMA], 0);
    this.database.exec('PRAGMA synchronous = NORMAL');
    this.reader = new StoreDraft(this.database);
    this.objects = this.reader.objects;
  }

  recall<Value>(name: string): Value | null {
    const row = this.database.get<{ value: string }>('SELECT value FROM notes WHERE name = ?', name);
    return JSON.parse(row?.value ?? 'null') as Value | null;
  }

  note(name: string, value: unknown): void {
    this.database.run('INSERT OR REPLACE INTO notes VALUES (?, ?)', name, JSON.stringify(value));
  }

  /** `fill` gives the ids of the objects that are to stay. */
  add(fill: (objects: DraftObjects) => ObjectId[]): ObjectId[] {
    const draft = new StoreDraft(this.database);
    try {
      const ids = fill(draft.objects);
      draft.commit(this.database, ids);
      return ids;
    } finally {
      draft.close();
    }
  }

  addJson(value: unknown): ObjectId {
    return this.add((objects) => [objects.put([Buffer.from(JSON.stringify(value))]).object])[0] ?? '';
  }

  /** Deltas are worked out only when they are needed, since most lead to content that has since been replaced. */
  takeIn({ links, chunks }: Pack): void {
    const { database } = this;
    database.transaction(() => {
      for (const { previous, chunk, size } of links)
        database.run(
          'INSERT OR REPLACE INTO links VALUES (?, ?, ?, ?)',
          linkId(previous, chunk),
          previous,
          chunk,
          size,
        );
      for (const { data, delta } of chunks) {
        if (delta) database.run('INSERT OR REPLACE INTO deltas VALUES (?, ?, ?)', delta.hash, delta.base, data);
        else this.keepChunk(sha256([data]), data);
      }
    });
  }

  /** First to last. */
  piecesOf(id: ObjectId): Piece[] {
    const pieces: Piece[] = [];
    for (let at: ObjectId | undefined = id; at !== undefined; at = pieces.at(-1)?.link?.previous) {
      const link: Link | undefined = this.database.get<Link>(
        'SELECT previous, chunk, size FROM links WHERE id = ?',
        at,
      );
      if (link && linkId(link.previous, link.chunk) !== at) throw damagedObject(id);
      pieces.push({ id: at, chunk: link?.chunk ?? at, link });
    }
    return pieces.reverse();
  }

  readChunk(hash: string): Buffer {
    const bytes = decodeChunk(
      hash,
      this.database.get<Chunk>('SELECT size, codec, data FROM chunks WHERE hash = ?', hash),
    );
    if (bytes) return bytes;
    throw damagedObject(hash);
  }

  /** Whether all of the object is here, or can be worked out from what is. */
  complete(id: ObjectId): boolean {
    let size = 0;
    return this.piecesOf(id).every(({ chunk, link }) => {
      const bytes = this.sizeOf(chunk) ?? this.workOut(chunk);
      size += bytes ?? 0;
      return bytes !== null && size === (link?.size ?? size);
    });
  }

  /** The names of the chunks and links that these states are made of. */
  namesIn(states: readonly ObjectId[]): Set<string> {
    return new Marks(this.database).unmarked(objectsOfStates(this.objects, states));
  }

  /** Lets go of what none of these states needs, each time that the mirror has doubled. */
  tidy(states: () => ObjectId[]): void {
    const { database } = this;
    if (usedBytes(database) < 2 * (this.recall<number>('swept') ?? 0) + UNSWEPT_BYTES) return;
    const live = this.namesIn(states());
    database.transaction(() => {
      const marks = new Marks(database);
      marks.mark(live);
      marks.sweep();
      database.exec('DELETE FROM deltas');
    });
    shrink(database, false);
    this.note('swept', usedBytes(database));
  }

  close(): void {
    this.reader.close();
    this.database.close();
  }

  private sizeOf(hash: string): number | null {
    return this.database.get<{ size: number }>('SELECT size FROM chunks WHERE hash = ?', hash)?.size ?? null;
  }

  private keepChunk(hash: string, bytes: Buffer): void {
    const { size, codec, data } = encodeChunk(bytes, true);
    this.database.run('INSERT OR REPLACE INTO chunks VALUES (?, ?, ?, ?)', hash, size, codec, data);
  }

  /** Follows deltas back to a chunk that is here, then forward again. Gives the size, or null. */
  private workOut(hash: string): number | null {
    const leadsTo = new Map<string, string | null>([[hash, null]]);
    for (const at of leadsTo.keys()) {
      if (this.sizeOf(at) === null) {
        for (const { base } of this.database.all<{ base: string }>('SELECT base FROM deltas WHERE hash = ?', at))
          if (!leadsTo.has(base)) leadsTo.set(base, at);
        continue;
      }
      let bytes = this.readChunk(at);
      for (let base = at, next = leadsTo.get(at); next; [base, next] = [next, leadsTo.get(next)]) {
        const row = this.database.get<{ data: Uint8Array }>(
          'SELECT data FROM deltas WHERE hash = ? AND base = ?',
          next,
          base,
        );
        bytes = applyDelta(bytes, Buffer.from(row?.data ?? []));
      }
      if (bytes.length > BLOCK_BYTES || sha256([bytes]) !== hash) return null;
      this.keepChunk(hash, bytes);
      return bytes.length;
    }
    return null;
  }
}
