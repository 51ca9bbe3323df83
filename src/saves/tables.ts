import type { Schema } from '../model/storage.js';

export const TIMELINE_SCHEMA: Schema = {
  owner: 'saves',
  migrations: [
    `CREATE TABLE saves (
       seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, parents TEXT NOT NULL,
       created_at TEXT, imported INTEGER NOT NULL DEFAULT 0, envelope TEXT);
     CREATE TABLE slots (name TEXT PRIMARY KEY, save_id TEXT NOT NULL UNIQUE) WITHOUT ROWID;
     CREATE TABLE heads (worktree TEXT PRIMARY KEY, save_id TEXT, last_load TEXT) WITHOUT ROWID;
     CREATE TABLE pending_loads (worktree TEXT PRIMARY KEY, journal TEXT NOT NULL) WITHOUT ROWID;`,
    `ALTER TABLE saves ADD COLUMN worktree TEXT;
     ALTER TABLE saves ADD COLUMN endangered_at TEXT;
     CREATE TABLE shortfalls (save_id TEXT NOT NULL, bucket TEXT NOT NULL, shortfall TEXT NOT NULL, PRIMARY KEY (save_id, bucket));`,
    `CREATE TABLE pulled (
       remote TEXT NOT NULL, writer TEXT NOT NULL, kind TEXT NOT NULL, ref TEXT NOT NULL, name TEXT NOT NULL UNIQUE,
       save_id TEXT NOT NULL, object TEXT NOT NULL, envelope TEXT NOT NULL, PRIMARY KEY (remote, writer, kind, ref))`,
    'ALTER TABLE saves ADD COLUMN only_pulled INTEGER NOT NULL DEFAULT 0',
  ],
  spared: ['slots'],
};
