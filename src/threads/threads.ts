import { randomBytes } from 'node:crypto';
import { QuicksaveError } from '../model/errors.js';
import type { Database } from '../store/database.js';
import type { Piece } from './pieces.js';
import { type ThreadReader, threadsWhere } from './reader.js';
import { type CheckpointRecord, mapState, type WriteRecord } from './records.js';
import { ThreadWriter } from './writer.js';

export type NewWrite = Pick<WriteRecord<Piece>, 'position' | 'channel' | 'type' | 'piece'>;

/** The threads in one store, as a running graph uses them. Each change is one transaction. */
export class Threads {
  constructor(
    private readonly store: Database,
    /** Whether a change waits for the disk. Either way it outlasts the process. */
    private readonly isFlushed = true,
  ) {}

  /** Gives undefined if there is no such thread. Other processes' changes do not show meanwhile. */
  read<Result>(name: string, use: (reader: ThreadReader) => Result): Result | undefined {
    return this.store.snapshot(() => {
      const reader = this.named(name);
      return reader && use(reader);
    });
  }

  /** A value is a new piece, or the id of one that an earlier checkpoint has. */
  put(name: string, record: CheckpointRecord<Piece | string>): void {
    this.change(name, (reader, writer) => {
      const state = mapState(record.state, (piece) => {
        if (typeof piece !== 'string') return writer.addPiece(piece);
        if (reader.hasPiece(piece)) return piece;
        const message = `The thread "${name}" was deleted while a checkpoint was being stored.`;
        throw new QuicksaveError('not-found', message, 'Start it again.');
      });
      writer.addCheckpoint({ ...record, state });
    });
  }

  /** A task's first result stands. Only a write at a negative position is replaced. */
  putWrites(
    name: string,
    place: Pick<WriteRecord, 'namespace' | 'checkpoint' | 'task' | 'path'>,
    writes: readonly NewWrite[],
  ): void {
    this.change(name, (reader, writer) => {
      const clause = 'AND namespace = ? AND checkpoint = ? AND task = ?';
      const stored = reader.writes(clause, place.namespace, place.checkpoint, place.task);
      const earlier = new Map(stored.map((write) => [write.position, write]));
      for (const write of writes) {
        const before = earlier.get(write.position);
        if (before && (write.position >= 0 || (before.piece === write.piece.id && before.type === write.type)))
          continue;
        const record = {
          ...place,
          ...write,
          piece: writer.addPiece(write.piece),
          revision: (before?.revision ?? -1) + 1,
        };
        writer.addWrite(record);
        earlier.set(write.position, record);
      }
    });
  }

  /** Notes that the files are now those of the checkpoint. */
  markRewound(name: string, { namespace, id }: Pick<CheckpointRecord, 'namespace' | 'id'>): void {
    const update = `UPDATE thread_checkpoints SET rewinds = 0
      WHERE thread = (SELECT number FROM threads WHERE name = ?) AND namespace = ? AND id = ?`;
    this.store.run(update, name, namespace, id);
  }

  /** Only its id stays, so that no save file brings it back. */
  delete(name: string): void {
    this.store.transaction(() => {
      const thread = this.named(name)?.thread;
      if (!thread) return;
      for (const table of ['thread_pieces', 'thread_checkpoints', 'thread_writes'])
        this.store.run(`DELETE FROM ${table} WHERE thread = ?`, thread.number);
      this.store.run('DELETE FROM threads WHERE number = ?', thread.number);
      this.store.run('INSERT OR IGNORE INTO deleted_threads VALUES (?)', thread.id);
    });
  }

  private named(name: string): ThreadReader | undefined {
    return threadsWhere(this.store, 'name = ?', name)[0];
  }

  private begin(name: string): ThreadReader {
    this.store.run('INSERT INTO threads (id, name) VALUES (?, ?)', randomBytes(12).toString('hex'), name);
    return this.named(name) as ThreadReader;
  }

  private change(name: string, work: (reader: ThreadReader, writer: ThreadWriter) => void): void {
    const { store } = this;
    const run = store.run.bind(store);
    const change = (): void =>
      store.transaction(() => {
        const reader = this.named(name) ?? this.begin(name);
        const statements = { run, runWithBytes: run, hasPiece: (id: string) => reader.hasPiece(id) };
        work(reader, new ThreadWriter(statements, reader.thread.id));
      });
    if (this.isFlushed) change();
    else store.unflushed(change);
  }
}
