import { closeSync, existsSync, openSync, rmSync, statfsSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { QuicksaveError, REPAIR_HINT, tooNew } from '../model/errors.js';
import type { Schema } from '../model/storage.js';
import { Database } from './database.js';
import { hasStore, makeStoreFolder, STORE_FILE } from './folder.js';
import { addSpares, dropSpares } from './spares.js';

const STORE_VERSION = 1;
/** To SQLite, a file that was cut to nothing is a new one. This one beside it says that it was not. */
const MADE_FILE = 'made';
/** "QSAV" */
const APPLICATION_ID = 0x51534156;

const OBJECT_SCHEMA: Schema = {
  owner: 'objects',
  migrations: [
    `CREATE TABLE chunks (hash TEXT PRIMARY KEY, size INTEGER NOT NULL, codec TEXT NOT NULL, data BLOB NOT NULL);
     CREATE TABLE links (id TEXT PRIMARY KEY, previous TEXT NOT NULL, chunk TEXT NOT NULL, size INTEGER NOT NULL) WITHOUT ROWID;`,
    'CREATE TABLE sweeps (number INTEGER PRIMARY KEY, at TEXT NOT NULL)',
  ],
};

/** Linux's numbers for ext4, XFS, Btrfs, ZFS, F2FS, bcachefs, tmpfs and overlayfs. */
const LOCAL_FILE_SYSTEMS = new Set([
  0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0xca451a4e, 0x01021994, 0x794c7630,
]);

/** A write-ahead log needs shared memory, which network and container mounts break, so only known local disks get one. */
export function journalModeFor(platform: string, fileSystemType: number): 'wal' | 'delete' {
  return platform === 'linux' && LOCAL_FILE_SYSTEMS.has(fileSystemType >>> 0) ? 'wal' : 'delete';
}

function storedVersions(database: Database): Map<string, number> {
  const header = database.get<{ application: number; version: number; tables: number }>(
    `SELECT application_id AS application, user_version AS version, (SELECT count(*) FROM sqlite_schema) AS tables
     FROM pragma_application_id, pragma_user_version`,
  );
  if (!header || header.tables === 0) return new Map();
  if (header.application !== APPLICATION_ID) {
    throw new QuicksaveError(
      'damaged',
      `${database.path} is not a Quicksave store.`,
      'If it was one, run `quicksave verify --repair`. Otherwise move that file aside.',
    );
  }
  if (header.version > STORE_VERSION) throw tooNew(`The store ${database.path}`, header.version, STORE_VERSION);
  const rows = database.all<{ owner: string; version: number }>('SELECT owner, version FROM schema_versions');
  return new Map(rows.map((row) => [row.owner, row.version]));
}

function outdatedSchemas(database: Database, schemas: readonly Schema[]): { schema: Schema; from: number }[] {
  const versions = storedVersions(database);
  return [OBJECT_SCHEMA, ...schemas].flatMap((schema) => {
    const from = versions.get(schema.owner) ?? 0;
    if (from > schema.migrations.length) throw tooNew(`The store ${database.path}`, from, schema.migrations.length);
    return from < schema.migrations.length ? [{ schema, from }] : [];
  });
}

function migrate(database: Database, schemas: readonly Schema[]): void {
  database.transaction(() => {
    // Asked again inside the transaction, since another process may have just done the work.
    const outdated = outdatedSchemas(database, schemas);
    database.exec(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${STORE_VERSION};
      CREATE TABLE IF NOT EXISTS schema_versions (owner TEXT PRIMARY KEY, version INTEGER NOT NULL) WITHOUT ROWID`);
    for (const { schema, from } of outdated) {
      for (const table of schema.spared ?? []) dropSpares(database, table);
      for (const step of schema.migrations.slice(from)) database.exec(step);
      for (const table of schema.spared ?? []) addSpares(database, table);
      database.run('INSERT OR REPLACE INTO schema_versions VALUES (?, ?)', schema.owner, schema.migrations.length);
    }
  });
}

function useJournalMode(database: Database, mode: string): void {
  try {
    database.exec(`PRAGMA journal_mode = ${mode}`);
  } catch (error) {
    // The switch cannot wait for other connections. Either mode is sound until a later open makes it.
    if (!(error instanceof QuicksaveError && error.code === 'busy')) throw error;
  }
}

/** Opens the store in `folder`, making it first if need be. */
export function openStore(folder: string, schemas: readonly Schema[], patienceMs: number): Database {
  const [path, made] = [join(folder, STORE_FILE), join(folder, MADE_FILE)];
  if (!hasStore(folder)) {
    makeStoreFolder(folder);
    rmSync(made, { force: true });
    closeSync(openSync(path, 'a', 0o600));
  }
  if (existsSync(made) && statSync(path).size === 0)
    throw new QuicksaveError('damaged', `The store ${path} is damaged: it has been cut to nothing.`, REPAIR_HINT);
  const database = new Database(path, patienceMs);
  try {
    const isOutdated = outdatedSchemas(database, schemas).length > 0;
    // Lets `gc` give space back without the second copy that VACUUM needs. It takes effect only in an empty file.
    if (isOutdated) database.exec('PRAGMA auto_vacuum = INCREMENTAL');
    useJournalMode(database, journalModeFor(process.platform, statfsSync(folder).type));
    database.exec('PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON');
    // The log keeps its size for as long as any process has the store open, so it is held to 3 MiB.
    database.exec('PRAGMA wal_autocheckpoint = 768; PRAGMA journal_size_limit = 3145728');
    if (isOutdated) {
      migrate(database, schemas);
      writeFileSync(made, '', { mode: 0o600 });
    }
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

/** An empty stand-in, so that a command that only reads leaves no store behind. */
export function openEmptyStore(schemas: readonly Schema[]): Database {
  const database = new Database(':memory:', 0);
  migrate(database, schemas);
  return database;
}
