import type { QueueItem } from '../../model/queue.js';
import type { Schema, SqlValue, Tables } from '../../model/storage.js';

export const QUEUE_SCHEMA: Schema = {
  owner: 'queue',
  migrations: [
    `CREATE TABLE queue (
       id TEXT NOT NULL UNIQUE, prompt TEXT NOT NULL, key TEXT, priority INTEGER NOT NULL, run TEXT, state TEXT NOT NULL,
       attempts INTEGER NOT NULL, failures INTEGER NOT NULL, max_attempts INTEGER NOT NULL, added_at TEXT NOT NULL,
       started_at TEXT, save_id TEXT, session TEXT, result TEXT, round INTEGER NOT NULL, revision INTEGER NOT NULL,
       worktree TEXT NOT NULL, claim TEXT);
     CREATE INDEX queue_waiting ON queue (priority DESC, state) WHERE state IN ('queued', 'interrupted');
     CREATE INDEX queue_held ON queue (id) WHERE claim IS NOT NULL;`,
  ],
  spared: ['queue'],
};

/** What travels of an item. Its `run` is a run's key. */
export interface PortableItem extends Omit<QueueItem, 'holder'> {
  /** How often it has been opened again after it ended. */
  round: number;
  revision: number;
}

export interface Row extends PortableItem {
  /** Where it was added, or last started. */
  worktree: string;
  claim: (NonNullable<QueueItem['holder']> & { token: string; stamp: string | null }) | null;
}

export const hasEnded = ({ state }: Pick<QueueItem, 'state'>): boolean => ['done', 'failed', 'removed'].includes(state);

export const isListed = ({ state }: Pick<QueueItem, 'state'>): boolean => state !== 'removed';

/** The rows of worktrees that are gone. Its value, the statement's first, lists in JSON those that exist. */
export const STRANDED = 'worktree NOT IN (SELECT value FROM json_each(?1))';

/** As it stands once nobody holds it. */
export function unheld(row: Row): Row {
  if (!row.claim) return row;
  return { ...row, claim: null, state: row.attempts > 0 ? 'interrupted' : 'queued' };
}

/** `clause` follows the name of the table. */
export function rowsOf(tables: Tables, clause: string, ...values: SqlValue[]): Row[] {
  const query = `SELECT id, prompt, key, priority, run, state, attempts, failures, max_attempts AS maxAttempts,
    added_at AS addedAt, started_at AS startedAt, save_id AS save, session, result, round, revision, worktree, claim
    FROM queue ${clause}`;
  return tables
    .all<Row & Record<'session' | 'claim', string | null>>(query, ...values)
    .map((row) => ({ ...row, session: JSON.parse(row.session ?? 'null'), claim: JSON.parse(row.claim ?? 'null') }));
}

/** The statement that stores a row. One that is there keeps its place in the order. */
export function upsert(row: Row): [string, ...(string | number | null)[]] {
  const [session, claim] = [row.session && JSON.stringify(row.session), row.claim && JSON.stringify(row.claim)];
  return [
    `REPLACE INTO queue (rowid, id, prompt, key, priority, run, state, attempts, failures, max_attempts, added_at,
       started_at, save_id, session, result, round, revision, worktree, claim)
     VALUES ((SELECT rowid FROM queue WHERE id = ?1), ?1${', ?'.repeat(17)})`,
    ...[row.id, row.prompt, row.key, row.priority, row.run, row.state, row.attempts, row.failures, row.maxAttempts],
    ...[row.addedAt, row.startedAt, row.save, session, row.result, row.round, row.revision, row.worktree, claim],
  ];
}
