import type { Piece } from './pieces.js';
import type { CheckpointRecord, WriteRecord } from './records.js';

/** A saver runs each statement at once, and a load queues it on its draft, which takes bytes only as hex. */
export interface Statements {
  run(sql: string, ...values: (string | number | null)[]): void;
  runWithBytes(sql: string, thread: string, id: string, bytes: Buffer): void;
  hasPiece(id: string): boolean;
}

/** Adds to the thread with this id. If it has been deleted, nothing happens. */
export class ThreadWriter {
  private readonly added = new Set<string>();

  constructor(
    private readonly statements: Statements,
    private readonly thread: string,
  ) {}

  /** Parts go first, so a piece that is stored needs no look at its parts. */
  addPiece({ id, data, parts }: Piece): string {
    if (this.added.has(id) || this.statements.hasPiece(id)) return id;
    for (const part of parts) this.addPiece(part);
    const insert = `INSERT OR IGNORE INTO thread_pieces
      SELECT number, ?2, coalesce(iif(typeof(?3) = 'text', unhex(?3), ?3), x'') FROM threads WHERE id = ?1`;
    this.statements.runWithBytes(insert, this.thread, id, data);
    this.added.add(id);
    return id;
  }

  /**
   * Checkpoints are ordered by their ids, which come from the clock. One that carries on from a stored checkpoint, and
   * would not be the latest, begins a new era: otherwise a thread would stand still on a machine whose clock is behind.
   */
  addCheckpoint({ namespace, id, parent, state, save, rewinds }: CheckpointRecord): void {
    const beside = 'SELECT 1 FROM thread_checkpoints other WHERE thread = number AND namespace = ?2';
    this.statements.run(
      `UPDATE threads SET era = era + 1 WHERE id = ?1 AND EXISTS (${beside} AND other.era = threads.era AND other.id > ?3)
       AND EXISTS (${beside} AND other.id = ?4) AND NOT EXISTS (${beside} AND other.id = ?3)`,
      ...[this.thread, namespace, id, parent],
    );
    this.statements.run(
      `INSERT INTO thread_checkpoints SELECT number, ?2, ?3, ?4, era, ?5, ?6, ?7 FROM threads WHERE id = ?1
       ON CONFLICT DO UPDATE SET parent = ?4, state = ?5, save_id = ?6, rewinds = ?7`,
      ...[this.thread, namespace, id, parent, JSON.stringify(state), save, Number(rewinds)],
    );
  }

  addWrite({ namespace, checkpoint, task, position, path, channel, type, piece, revision }: WriteRecord): void {
    this.statements.run(
      `INSERT INTO thread_writes SELECT number, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10 FROM threads WHERE id = ?1
       ON CONFLICT DO UPDATE SET path = ?6, channel = ?7, type = ?8, piece = ?9, revision = ?10 WHERE revision < ?10`,
      ...[this.thread, namespace, checkpoint, task, position, path, channel, type, piece, revision],
    );
  }
}
