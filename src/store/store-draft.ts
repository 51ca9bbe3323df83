import type { Draft, ObjectId, SqlValue } from '../model/storage.js';
import type { Database } from './database.js';
import { DraftObjects } from './draft-objects.js';
import { eraseAfterCommit } from './erase.js';
import { Spool } from './spool.js';

const BATCH_LENGTH = 256 * 1024;

function runBatch(store: Database, batch: string): void {
  for (const line of batch.split('\n').slice(0, -1)) store.run(...(JSON.parse(line) as [string, ...SqlValue[]]));
}

/** Gathers a change outside the database, so that the write lock is held only while it is copied in. */
export class StoreDraft implements Draft {
  readonly objects: DraftObjects;
  private readonly spool = new Spool();
  /** Queued statements are spooled in batches, since a long transcript has hundreds of thousands. */
  private batches: (() => Buffer)[] = [];
  private openBatch = '';
  private isErasing = false;
  private readonly kept: ObjectId[] = [];

  constructor(private readonly store: Database) {
    this.objects = new DraftObjects(store, this.spool);
  }

  get<Row>(sql: string, ...values: SqlValue[]): Row | undefined {
    return this.store.get<Row>(sql, ...values);
  }

  all<Row>(sql: string, ...values: SqlValue[]): Row[] {
    return this.store.all<Row>(sql, ...values);
  }

  keep(object: ObjectId): void {
    this.kept.push(object);
  }

  queue(sql: string, ...values: (string | number | null)[]): void {
    this.openBatch += `${JSON.stringify([sql, ...values])}\n`;
    if (this.openBatch.length < BATCH_LENGTH) return;
    this.batches.push(this.spool.hold(Buffer.from(this.openBatch)));
    this.openBatch = '';
  }

  leaveNoTrace(): void {
    this.isErasing = true;
  }

  /** One transaction: the objects in `keep`, the queued statements, then `finish`. Durable on return. */
  commit(store: Database, keep: Iterable<ObjectId> = [], finish?: () => void): void {
    store.transaction(() => {
      this.objects.writeTo(store, [...keep, ...this.kept]);
      for (const batch of this.batches) runBatch(store, batch().toString());
      runBatch(store, this.openBatch);
      if (this.isErasing) eraseAfterCommit(store, 'at gc');
      finish?.();
    });
    this.batches = [];
    this.openBatch = '';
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
