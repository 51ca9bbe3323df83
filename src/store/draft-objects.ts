import { QuicksaveError } from '../model/errors.js';
import type { ObjectId, ObjectRef, Objects, PutOptions } from '../model/storage.js';
import { ChainBuilder, type Chunk, damagedObject, decodeChunk, encodeChunk, type Link, linkId } from './chunks.js';
import type { Database } from './database.js';
import type { Spool } from './spool.js';
import { sweepCount } from './sweep.js';

/** New objects, laid over those in a store. */
export class DraftObjects implements Objects {
  private readonly chunks = new Map<string, { size: number; codec: string; data: () => Buffer }>();
  private readonly links = new Map<ObjectId, Link>();
  private readonly sweepsBefore: number;

  constructor(
    private readonly store: Database,
    private readonly spool: Spool,
  ) {
    this.sweepsBefore = sweepCount(store);
  }

  has(id: ObjectId): boolean {
    return this.hasChunk(id) || this.link(id) !== undefined;
  }

  lacking(ids: readonly ObjectId[]): ObjectId[] {
    const query = 'SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM chunks WHERE hash = value)';
    return this.store
      .all<{ value: string }>(query, JSON.stringify(ids))
      .map(({ value }) => value)
      .filter((id) => !this.has(id));
  }

  size(id: ObjectId): number {
    const found =
      this.chunks.get(id) ??
      this.store.get<{ size: number }>('SELECT size FROM chunks WHERE hash = ?', id) ??
      this.link(id);
    if (!found) throw damagedObject(id);
    return found.size;
  }

  *read(id: ObjectId): Generator<Buffer> {
    // Most objects are one chunk, and so cost one query.
    const only = this.chunk(id);
    for (const hash of only ? [id] : this.chunksOf(id)) {
      const bytes = decodeChunk(hash, only ?? this.chunk(hash));
      if (!bytes) throw damagedObject(id);
      yield bytes;
    }
  }

  readAll(id: ObjectId): Buffer {
    return Buffer.concat([...this.read(id)]);
  }

  create(options: PutOptions = {}): ChainBuilder {
    const sink = {
      chunk: (hash: string, bytes: Buffer): void => {
        if (options.mend ? decodeChunk(hash, this.chunk(hash)) : this.hasChunk(hash)) return;
        const { size, codec, data } = encodeChunk(bytes, !options.transient);
        this.chunks.set(hash, { size, codec, data: this.spool.hold(data) });
      },
      link: (id: ObjectId, link: Link): void => void this.links.set(id, link),
    };
    return new ChainBuilder(sink, options.after);
  }

  put(blocks: Iterable<Buffer>, options?: PutOptions): ObjectRef {
    const builder = this.create(options);
    for (const block of blocks) builder.write(block);
    return builder.finish();
  }

  /** Copies an object from another store, chunk for chunk, so that it keeps its id. */
  adopt(source: Objects, id: ObjectId): void {
    if (!this.has(id)) this.copy(source, id);
  }

  /** The same, where the object may be here only in part. */
  copy(source: Objects, id: ObjectId, options?: PutOptions): void {
    const builder = this.create(options);
    for (const chunk of source.read(id)) {
      builder.write(chunk);
      builder.cut();
    }
  }

  /**
   * Whether the object reads back whole. `sound` gathers the ids found good,
   * so that the shared start of many objects is read only once.
   */
  isSound(id: ObjectId, sound: Set<string>): boolean {
    const walked: string[] = [];
    for (let at: ObjectId | undefined = id; at !== undefined && !sound.has(at); ) {
      const first = this.chunk(at);
      const link: Link | undefined = first ? undefined : this.link(at);
      const hash = link?.chunk ?? at;
      if (!sound.has(hash) && !decodeChunk(hash, first ?? this.chunk(hash))) return false;
      sound.add(hash);
      walked.push(at);
      at = link?.previous;
    }
    for (const name of walked) sound.add(name);
    return true;
  }

  /** Where each chunk lies in the object, by the sizes that its links and its first chunk give. */
  piecesOf(id: ObjectId): { hash: string; start: number; end: number }[] {
    const links = this.linksOf(id);
    const [second] = links;
    const sizeOf = (hash: string): number | null => (this.hasChunk(hash) ? this.size(hash) : null);
    const first = second?.previous ?? id;
    const firstSize = sizeOf(first) ?? (second ? second.size - (sizeOf(second.chunk) ?? 0) : 0);
    const ends = [{ chunk: first, size: firstSize }, ...links];
    return ends.map(({ chunk, size }, at) => ({ hash: chunk, start: ends[at - 1]?.size ?? 0, end: size }));
  }

  /** Writes the new parts of these objects. Whatever else the draft holds is dropped with it. */
  writeTo(store: Database, ids: Iterable<ObjectId>): void {
    const written = new Set<string>();
    // What the store already had was not copied into the draft, and `gc` may have taken it since.
    const wasSwept = store === this.store && sweepCount(store) !== this.sweepsBefore;
    for (const id of ids) {
      for (let at: ObjectId | undefined = id; at !== undefined && !written.has(at); ) {
        const link = this.links.get(at);
        const hash = link?.chunk ?? at;
        const chunk = written.has(hash) ? undefined : this.chunks.get(hash);
        if (wasSwept && !chunk && !this.has(hash))
          throw new QuicksaveError('collected', 'The store was cleaned up during this command.', 'Run it again.');
        if (chunk)
          store.run('INSERT OR REPLACE INTO chunks VALUES (?, ?, ?, ?)', hash, chunk.size, chunk.codec, chunk.data());
        if (link)
          store.run('INSERT OR REPLACE INTO links VALUES (?, ?, ?, ?)', at, link.previous, link.chunk, link.size);
        written.add(hash).add(at);
        at = link?.previous;
      }
    }
  }

  /** First to last. The first chunk has no link. */
  private linksOf(id: ObjectId): Link[] {
    const links: Link[] = [];
    for (let link = this.link(id); link; link = this.link(link.previous)) links.push(link);
    return links.reverse();
  }

  private chunksOf(id: ObjectId): string[] {
    const links = this.linksOf(id);
    return [links[0]?.previous ?? id, ...links.map(({ chunk }) => chunk)];
  }

  private hasChunk(hash: string): boolean {
    return this.chunks.has(hash) || this.store.get('SELECT 1 FROM chunks WHERE hash = ?', hash) !== undefined;
  }

  private chunk(hash: string): Chunk | undefined {
    const held = this.chunks.get(hash);
    if (held) return { ...held, data: held.data() };
    return this.store.get<Chunk>('SELECT size, codec, data FROM chunks WHERE hash = ?', hash);
  }

  /** A link that does not match its id counts as missing, which also rules out loops. */
  private link(id: ObjectId): Link | undefined {
    const link = this.links.get(id) ?? this.store.get<Link>('SELECT previous, chunk, size FROM links WHERE id = ?', id);
    return link && linkId(link.previous, link.chunk) === id ? link : undefined;
  }
}
