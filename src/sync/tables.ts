import type { Schema } from '../model/storage.js';
import type { Database } from '../store/database.js';

export const REMOTE_SCHEMA: Schema = {
  owner: 'remotes',
  migrations: [
    `CREATE TABLE remotes (
       name TEXT NOT NULL UNIQUE, url TEXT NOT NULL, encrypted INTEGER NOT NULL, recipients TEXT NOT NULL,
       authority INTEGER NOT NULL DEFAULT 0, auto_push INTEGER NOT NULL DEFAULT 0,
       remote_id TEXT, writer TEXT, pending TEXT, pushed_at TEXT, push_error TEXT);
     CREATE TABLE pointers (remote TEXT NOT NULL, writer TEXT NOT NULL, pointer TEXT NOT NULL, PRIMARY KEY (remote, writer));
     CREATE TABLE pushed_heads (remote TEXT NOT NULL, worktree TEXT NOT NULL, save_id TEXT NOT NULL, PRIMARY KEY (remote, worktree));`,
    `ALTER TABLE remotes ADD COLUMN key_check TEXT;
     ALTER TABLE remotes ADD COLUMN password_file TEXT;
     ALTER TABLE remotes ADD COLUMN has_one_winner INTEGER NOT NULL DEFAULT 0;`,
    'ALTER TABLE remotes ADD COLUMN is_settled INTEGER NOT NULL DEFAULT 0',
    `CREATE TABLE told_effects (remote TEXT NOT NULL, worktree TEXT NOT NULL, change INTEGER NOT NULL, PRIMARY KEY (remote, worktree));
     CREATE TABLE bulletins (remote TEXT NOT NULL, key TEXT NOT NULL, worktree TEXT, change INTEGER, value TEXT, PRIMARY KEY (remote, key));`,
  ],
  spared: ['remotes'],
};

export interface RemoteRow {
  name: string;
  /** Without its password. */
  url: string;
  /** Where among the machine's keys the whole URL is, if it has a password. */
  passwordFile: string | null;
  encrypted: boolean;
  /** Whom it is to be encrypted to, if this store is the first to write to it. */
  recipients: string[];
  authority: boolean;
  autoPush: boolean;
  /** Known from the first contact, and the same ever after. */
  remoteId: string | null;
  /** A hash of its key, likewise. */
  keyCheck: string | null;
  /** Whether it has been seen to let only one of two writers win. */
  hasOneWinner: boolean;
  /** Whether the address is known to be the place that was meant: a folder that has been made, or a git URL that was spelt out. */
  isSettled: boolean;
  /** This store's name there. */
  writer: string | null;
  /** The signature of the pointer that was last on its way. */
  pending: string | null;
  pushedAt: string | null;
  /** Why the last automatic push failed, until a push succeeds. */
  pushError: string | null;
}

type Flag = 'encrypted' | 'authority' | 'autoPush' | 'hasOneWinner' | 'isSettled';
type Stored = Omit<RemoteRow, Flag | 'recipients'> & Record<Flag, number> & { recipients: string };

/** In the order that they were added. */
export function remotesIn(store: Pick<Database, 'all'>): RemoteRow[] {
  const query = `SELECT name, url, encrypted, recipients, authority, auto_push AS autoPush, remote_id AS remoteId, writer,
    pending, pushed_at AS pushedAt, push_error AS pushError, key_check AS keyCheck, password_file AS passwordFile,
    has_one_winner AS hasOneWinner, is_settled AS isSettled FROM remotes ORDER BY rowid`;
  return store.all<Stored>(query).map((row) => ({
    ...row,
    encrypted: row.encrypted === 1,
    recipients: JSON.parse(row.recipients) as string[],
    authority: row.authority === 1,
    autoPush: row.autoPush === 1,
    hasOneWinner: row.hasOneWinner === 1,
    isSettled: row.isSettled === 1,
  }));
}

export function authorityIn(store: Pick<Database, 'all'>): RemoteRow | undefined {
  return remotesIn(store).find(({ authority }) => authority);
}
