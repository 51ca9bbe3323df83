import type { Schema } from '../model/storage.js';

export const MEMORY_SCHEMA: Schema = {
  owner: 'memory',
  migrations: [
    `CREATE TABLE memory_entries (
       number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, revision TEXT NOT NULL, change INTEGER NOT NULL UNIQUE,
       state TEXT NOT NULL, scope TEXT NOT NULL, name TEXT NOT NULL, subject TEXT NOT NULL, title TEXT NOT NULL,
       has_title INTEGER NOT NULL, type TEXT NOT NULL, expires TEXT NOT NULL, files TEXT NOT NULL, source TEXT NOT NULL,
       created_at TEXT NOT NULL, updated_at TEXT NOT NULL, related TEXT, keywords TEXT NOT NULL, body TEXT NOT NULL);
     CREATE INDEX memory_by_subject ON memory_entries (subject);
     CREATE INDEX memory_by_related ON memory_entries (related) WHERE related IS NOT NULL;
     CREATE TABLE memory_revisions (
       memory_id TEXT NOT NULL, id TEXT NOT NULL, at TEXT, state TEXT, via TEXT, digest TEXT, text TEXT, UNIQUE (memory_id, id));
     CREATE INDEX memory_revisions_by_digest ON memory_revisions (digest);
     CREATE TABLE memory_folders (
       folder TEXT PRIMARY KEY, written INTEGER NOT NULL, size INTEGER NOT NULL, stamp TEXT NOT NULL,
       git_log INTEGER NOT NULL) WITHOUT ROWID;
     CREATE TABLE memory_files (
       folder TEXT NOT NULL, name TEXT NOT NULL, stamp TEXT NOT NULL, memory_id TEXT, revision TEXT, digest TEXT,
       claim TEXT, problem TEXT, PRIMARY KEY (folder, name)) WITHOUT ROWID;
     CREATE INDEX memory_files_by_id ON memory_files (memory_id, folder);
     CREATE TABLE memory_verdicts (proposal TEXT PRIMARY KEY, verdict TEXT NOT NULL, at TEXT NOT NULL) WITHOUT ROWID;
     CREATE TABLE memory_terms (number INTEGER PRIMARY KEY, length INTEGER NOT NULL, title TEXT NOT NULL, rest TEXT NOT NULL);
     CREATE TABLE memory_index (version INTEGER NOT NULL, indexed INTEGER NOT NULL, memories INTEGER NOT NULL, length INTEGER NOT NULL);`,
    // So that every memory is looked at again, and those that are an application's items are moved out.
    `DELETE FROM memory_index WHERE EXISTS (SELECT 1 FROM memory_entries WHERE substr(body, 1, 1) = '{')`,
  ],
  spared: ['memory_entries', 'memory_revisions'],
  derived: ['memory_words', 'memory_terms', 'memory_index'],
  reindex: 'DELETE FROM memory_index',
  // A file whose memory is lost is then read as a new one.
  afterSalvage: `DELETE FROM memory_files WHERE memory_id NOT IN (SELECT id FROM memory_entries);
    UPDATE memory_folders SET stamp = ''`,
};
