// The rules of each custom bucket are kept in the store, so that every command follows them without the application.
import { QuicksaveError } from '../model/errors.js';
import type { Tables } from '../model/storage.js';
import type { Database } from '../store/database.js';

export const REGISTRY_TABLE =
  'CREATE TABLE app_buckets (name TEXT PRIMARY KEY, rewinds INTEGER NOT NULL, travels INTEGER NOT NULL);';

/** For a bucket that has come in a save. It takes the name, and whether the bucket rewinds. */
export const NOTE_ARRIVAL = 'INSERT OR IGNORE INTO app_buckets VALUES (?, ?, 1)';

export function register(store: Database, name: string, rewinds: boolean, travels: boolean): void {
  const known = store.get<{ rewinds: number; travels: number }>('SELECT * FROM app_buckets WHERE name = ?', name);
  if (known && Boolean(known.rewinds) !== rewinds)
    throw new QuicksaveError(
      'bad-argument',
      `The bucket "${name}" was made with \`rewinds: ${!rewinds}\`, and that cannot change.`,
      'Open it as it was made, and copy its entries into a bucket with a new name.',
    );
  if (known?.travels !== Number(travels))
    store.run('INSERT OR REPLACE INTO app_buckets VALUES (?, ?, ?)', name, Number(rewinds), Number(travels));
}

export function registerIfNew(store: Database, name: string, rewinds: boolean, travels: boolean): void {
  store.run('INSERT OR IGNORE INTO app_buckets VALUES (?, ?, ?)', name, Number(rewinds), Number(travels));
}

export function stayingHome(tables: Tables): Set<string> {
  return new Set(
    tables.all<{ name: string }>('SELECT name FROM app_buckets WHERE NOT travels').map(({ name }) => name),
  );
}
