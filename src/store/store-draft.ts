import type { Draft, ObjectId, SqlValue } from '../model/storage.js';
import type { Database } from './database.js';
import { DraftObjects } from './draft-objects.js';
import { Spool } from './spool.js';

/** Gathers a change outside the database, so that the write lock is held only while it is copied in. */
export class StoreDraft implements Draft {
  readonly objects: DraftObjects;
  private readonly spool = new Spool();
  private statements: { sql: string; values: () => Buffer }[] = [];

  constructor(private readonly store: Database) {
    this.objects = new DraftObjects(store, this.spool);
  }

  get<Row>(sql: string, ...values: SqlValue[]): Row | undefined {
    return this.store.get<Row>(sql, ...values);
  }

  all<Row>(sql: string, ...values: SqlValue[]): Row[] {
    return this.store.all<Row>(sql, ...values);
  }

  queue(sql: string, ...values: (string | number | null)[]): void {
    this.statements.push({ sql, values: this.spool.hold(Buffer.from(JSON.stringify(values))) });
  }

  /** One transaction: the objects in `keep`, the queued statements, then `finish`. Durable on return. */
  commit(store: Database, keep: Iterable<ObjectId>, finish: () => void): void {
    store.transaction(() => {
      this.objects.writeTo(store, keep);
      for (const { sql, values } of this.statements) store.run(sql, ...(JSON.parse(values().toString()) as SqlValue[]));
      finish();
    });
    this.statements = [];
  }

  close(): void {
    this.spool.close();
  }
}

export async function withDraft<Result>(store: Database, use: (draft: StoreDraft) => Promise<Result>): Promise<Result> {
  const draft = new StoreDraft(store);
  try {
    return await use(draft);
  } finally {
    draft.close();
  }
}
