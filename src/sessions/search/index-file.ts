// The search index is a cache in a file of its own. `search` brings it up to date, so no hook pays for it.
import { closeSync, mkdirSync, openSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { QuicksaveError } from '../../model/errors.js';
import { Database } from '../../store/database.js';
import { TOKENIZER } from '../../store/search-terms.js';

const PATIENCE_MS = 120_000;

/** Equal text is stored once, as where a load has forked a session or a file was read twice. */
const TABLES = `
  PRAGMA auto_vacuum = FULL;
  CREATE TABLE IF NOT EXISTS sources (
    id INTEGER PRIMARY KEY, agent TEXT NOT NULL, session TEXT NOT NULL, name TEXT NOT NULL,
    size INTEGER NOT NULL, edges TEXT NOT NULL, reader_state TEXT NOT NULL, reader_bytes INTEGER NOT NULL,
    UNIQUE (agent, session, name));
  CREATE TABLE IF NOT EXISTS texts (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, packed BLOB NOT NULL);
  CREATE TABLE IF NOT EXISTS passages (
    text INTEGER NOT NULL, source INTEGER NOT NULL, turn INTEGER NOT NULL, kind TEXT NOT NULL, at TEXT,
    PRIMARY KEY (text, source, turn, kind)) WITHOUT ROWID;
  CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, content = '', contentless_delete = 1, tokenize = '${TOKENIZER}');`;

function withDatabase<Result>(path: string, use: (index: Database) => Result): Result {
  const index = new Database(path, PATIENCE_MS);
  try {
    index.exec(TABLES);
    return use(index);
  } finally {
    index.close();
  }
}

/** Without a path, the index lasts for this call. A damaged one is built again. */
export function withIndex<Result>(path: string | null, use: (index: Database) => Result): Result {
  if (path === null) return withDatabase('', use);
  const attempt = (): Result => {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    closeSync(openSync(path, 'a', 0o600));
    return withDatabase(path, use);
  };
  try {
    return attempt();
  } catch (error) {
    // Damage that SQLite does not notice shows as an error from the full-text module, zlib or a JSON parser.
    const isDamage = error instanceof QuicksaveError ? error.code === 'damaged' && error.message.includes(path) : true;
    if (!isDamage) throw error;
    rmSync(path, { force: true });
    return attempt();
  }
}
