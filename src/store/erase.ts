// What is deleted is overwritten with zeros (`secure_delete`). That misses the log, and a copy that SQLite left
// behind when it once moved the row to another page. Only a rebuild drops those, and it costs as much as the store is large.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { QuicksaveError } from '../model/errors.js';
import type { Database } from './database.js';

/** Another connection's reads are short. One that is not, such as a person's viewer, must not hold up a deletion. */
const PATIENCE_MS = 1000;

const owedFile = (store: Database): string => join(dirname(store.path), 'rebuild');

function emptyLog(store: Database): void {
  const usual = store.get<{ timeout: number }>('PRAGMA busy_timeout')?.timeout ?? 0;
  try {
    store.exec(`PRAGMA busy_timeout = ${Math.min(usual, PATIENCE_MS)}; PRAGMA wal_checkpoint(TRUNCATE)`);
  } finally {
    store.exec(`PRAGMA busy_timeout = ${usual}`);
  }
}

/** Call inside the transaction that deletes. */
export function eraseAfterCommit(store: Database, rebuild: 'now' | 'at gc'): void {
  writeFileSync(owedFile(store), '', { mode: 0o600 });
  store.afterCommit(rebuild === 'now' ? rebuildIfOwed : emptyLog);
}

/** One that is killed, or finds no room, stays owed. */
export function rebuildIfOwed(store: Database): void {
  if (!existsSync(owedFile(store))) return;
  try {
    store.exec('VACUUM');
    emptyLog(store);
    rmSync(owedFile(store), { force: true });
  } catch (error) {
    if (!(error instanceof QuicksaveError && ['busy', 'store-unusable'].includes(error.code))) throw error;
  }
}
