// What is deleted is overwritten with zeros (`secure_delete`). That misses the log, and a copy that SQLite left
// behind when it once moved the row to another page. Only a rebuild drops those, and it costs as much as the store is large.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { QuicksaveError } from '../model/errors.js';
import type { Database } from './database.js';

/** Another connection's reads are short. One that is not, such as a person's viewer, must not hold up a deletion. */
const PATIENCE_MS = 1000;

const owedFile = (store: Database): string => join(dirname(store.path), 'rebuild');

/** What is left undone for want of a turn, or of room, is no failure of the work that has been committed. */
function ifPossible(work: () => boolean): boolean {
  try {
    return work();
  } catch (error) {
    if (error instanceof QuicksaveError && ['busy', 'store-unusable'].includes(error.code)) return false;
    throw error;
  }
}

/** A reader that has outlasted one wait is not waited for again, since each wait holds up every writer too. */
const beingRead = new WeakSet<Database>();

/** Gives whether it could. */
export function emptyLog(store: Database): boolean {
  const usual = store.get<{ timeout: number }>('PRAGMA busy_timeout')?.timeout ?? 0;
  try {
    store.exec(`PRAGMA busy_timeout = ${beingRead.has(store) ? 0 : Math.min(usual, PATIENCE_MS)}`);
    const isEmpty = ifPossible(() => store.get<{ busy: number }>('PRAGMA wal_checkpoint(TRUNCATE)')?.busy === 0);
    if (isEmpty) beingRead.delete(store);
    else beingRead.add(store);
    return isEmpty;
  } finally {
    store.exec(`PRAGMA busy_timeout = ${usual}`);
  }
}

/** Call inside the transaction that deletes. */
export function eraseAfterCommit(store: Database, when: 'now' | 'at gc'): void {
  writeFileSync(owedFile(store), '', { mode: 0o600 });
  store.afterCommit(when === 'now' ? rebuildIfOwed : emptyLog);
}

/** One that is killed, finds no room or damage, or is kept in the log by a reader, stays owed. */
export function rebuildIfOwed(store: Database): void {
  if (!existsSync(owedFile(store))) return;
  if (ifPossible(() => rebuild(store) && emptyLog(store))) rmSync(owedFile(store), { force: true });
}

/** False for a damaged database, where it would drop the rows that a repair can still find, and every sign of the loss. */
export function rebuild(store: Database): boolean {
  if (store.get<{ integrity_check: string }>('PRAGMA integrity_check(1)')?.integrity_check !== 'ok') return false;
  store.exec('PRAGMA auto_vacuum = INCREMENTAL; VACUUM');
  return true;
}
