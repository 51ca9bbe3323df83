// The only file that knows the SQLite driver.
import { backup, DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from '@photostructure/sqlite';
import { messageOf, QuicksaveError, REPAIR_HINT } from '../model/errors.js';
import type { SqlValue, Tables } from '../model/storage.js';

function explain(error: unknown, path: string): unknown {
  const cause = messageOf(error);
  if (error instanceof QuicksaveError) return error;
  if (/database (table )?is locked/.test(cause)) {
    return new QuicksaveError(
      'busy',
      `Another process is holding the store ${path}.`,
      'Try again when it has finished.',
    );
  }
  if (
    /malformed|not a database|no such (table|column)|has no column|already exists|duplicate column|unsupported file format/.test(
      cause,
    )
  ) {
    return new QuicksaveError('damaged', `The store ${path} is damaged: ${cause}.`, REPAIR_HINT);
  }
  if (/disk is full|disk I\/O|readonly|unable to open/i.test(cause)) {
    const hint = 'Earlier saves are intact. Free some disk space or fix the permissions, then try again.';
    return new QuicksaveError('store-unusable', `The store ${path} cannot be used: ${cause}.`, hint);
  }
  return error;
}

/** The driver would end a string at its first NUL. */
function bindable(values: SqlValue[]): SqlValue[] {
  return values.map((value) => (typeof value === 'string' ? value.replaceAll('\0', '␀') : value));
}

export type Driver = typeof DatabaseSync;

export class Database implements Tables {
  private readonly connection: DatabaseSyncInstance;
  private readonly statements = new Map<string, StatementSyncInstance>();
  private readonly afterwards = new Set<(database: Database) => void>();

  constructor(
    readonly path: string,
    busyTimeoutMs: number,
    { isReadOnly = false, Driver = DatabaseSync } = {},
  ) {
    this.connection = this.guarded(() => new Driver(path, { timeout: busyTimeoutMs, readOnly: isReadOnly }));
  }

  get<Row>(sql: string, ...values: SqlValue[]): Row | undefined {
    return this.guarded(() => this.statement(sql).get(...bindable(values)) as Row | undefined);
  }

  all<Row>(sql: string, ...values: SqlValue[]): Row[] {
    return this.guarded(() => this.statement(sql).all(...bindable(values)) as Row[]);
  }

  /** A row at a time, for more than would fit in memory. */
  *each<Row>(sql: string): Generator<Row> {
    try {
      yield* this.statement(sql).iterate() as Iterable<Row>;
    } catch (error) {
      throw explain(error, this.path);
    }
  }

  run(sql: string, ...values: SqlValue[]): void {
    this.guarded(() => this.statement(sql).run(...bindable(values)));
  }

  exec(script: string): void {
    this.guarded(() => this.connection.exec(script));
  }

  transaction<Result>(work: () => Result): Result {
    try {
      const result = this.between('BEGIN IMMEDIATE', work);
      for (const act of this.afterwards) act(this);
      return result;
    } finally {
      this.afterwards.clear();
    }
  }

  /** For what cannot be done inside the present transaction. It is done once, however often it is asked for. */
  afterCommit(act: (database: Database) => void): void {
    this.afterwards.add(act);
  }

  /** Its reads all see the database as it was at the first of them. */
  snapshot<Result>(work: () => Result): Result {
    return this.between('BEGIN', work);
  }

  /**
   * What this commits outlasts the process, but does not wait for the disk. Without a write-ahead log it does wait,
   * since a power cut could then damage what was there before.
   */
  unflushed<Result>(work: () => Result): Result {
    const settings = this.get<{ mode: string; level: number }>(
      'SELECT journal_mode AS mode, synchronous AS level FROM pragma_journal_mode, pragma_synchronous',
    );
    if (settings?.mode !== 'wal') return work();
    this.exec('PRAGMA synchronous = NORMAL');
    try {
      return work();
    } finally {
      this.exec(`PRAGMA synchronous = ${settings.level}`);
    }
  }

  /** Makes the database at `path` a copy of this one, in one transaction. */
  async copyOver(path: string): Promise<void> {
    await backup(this.connection, path).catch((error: unknown) => {
      throw explain(error, path);
    });
  }

  rollBack(): void {
    if (this.connection.isTransaction) this.exec('ROLLBACK');
  }

  close(): void {
    // The driver keeps the files open until its statements have been collected.
    this.statements.clear();
    if (this.connection.isOpen) this.connection.close();
  }

  private between<Result>(begin: string, work: () => Result): Result {
    this.exec(begin);
    try {
      const result = work();
      this.exec('COMMIT');
      return result;
    } finally {
      this.rollBack();
    }
  }

  private statement(sql: string): StatementSyncInstance {
    const statement = this.statements.get(sql) ?? this.connection.prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }

  private guarded<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      throw explain(error, this.path);
    }
  }
}
