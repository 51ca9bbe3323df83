import type { Schema } from '../model/storage.js';

export const THREAD_SCHEMA: Schema = {
  owner: 'threads',
  migrations: [
    `CREATE TABLE threads (
       number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL UNIQUE, era INTEGER NOT NULL DEFAULT 0);
     CREATE TABLE deleted_threads (id TEXT PRIMARY KEY) WITHOUT ROWID;
     CREATE TABLE thread_pieces (thread INTEGER NOT NULL, id TEXT NOT NULL, data BLOB NOT NULL, UNIQUE (thread, id));
     CREATE TABLE thread_checkpoints (
       thread INTEGER NOT NULL, namespace TEXT NOT NULL, id TEXT NOT NULL, parent TEXT, era INTEGER NOT NULL,
       state TEXT NOT NULL, save_id TEXT, rewinds INTEGER NOT NULL, UNIQUE (thread, namespace, id));
     CREATE INDEX thread_checkpoints_in_order ON thread_checkpoints (thread, namespace, era, id);
     CREATE TABLE thread_writes (
       thread INTEGER NOT NULL, namespace TEXT NOT NULL, checkpoint TEXT NOT NULL, task TEXT NOT NULL,
       position INTEGER NOT NULL, path TEXT NOT NULL, channel TEXT NOT NULL, type TEXT NOT NULL, piece TEXT NOT NULL,
       revision INTEGER NOT NULL, UNIQUE (thread, namespace, checkpoint, task, position));`,
  ],
};
