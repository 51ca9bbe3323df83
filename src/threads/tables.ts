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
  spared: ['threads'],
  // Otherwise the next new thread would be given a lost one's number, and with it that one's checkpoints.
  afterSalvage: `INSERT INTO threads (number, id, name, era)
    SELECT thread, lower(hex(randomblob(12))), 'recovered-' || lower(hex(randomblob(4))), max(era)
    FROM (SELECT thread, era FROM thread_checkpoints UNION SELECT thread, 0 FROM thread_writes UNION SELECT thread, 0 FROM thread_pieces)
    WHERE thread NOT IN (SELECT number FROM threads) GROUP BY thread`,
};
