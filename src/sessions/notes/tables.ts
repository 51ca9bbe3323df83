import type { BriefNote } from '../../model/note.js';
import type { Schema, Tables } from '../../model/storage.js';

export const NOTE_SCHEMA: Schema = {
  owner: 'notes',
  migrations: [
    `CREATE TABLE brief_notes (id TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL, at TEXT NOT NULL,
       worktree TEXT, save_id TEXT, UNIQUE (save_id, id))`,
  ],
  spared: ['brief_notes'],
};

export const ADD_NOTE = 'INSERT OR IGNORE INTO brief_notes VALUES (?, ?, ?, ?, ?, ?)';

/**
 * A note belongs to the first save after it, and holds for all that descend from that. Oldest first.
 * With `worktree`, those that it has not saved yet count too.
 */
export function notesOn(tables: Tables, lineage: () => ReadonlySet<string>, worktree: string | null): BriefNote[] {
  const query =
    'SELECT id, kind, text, at, save_id AS save FROM brief_notes WHERE save_id IS NOT NULL OR worktree = ? ORDER BY at, rowid';
  const rows = tables.all<BriefNote & { save: string | null }>(query, worktree);
  const saves = rows.length > 0 ? lineage() : new Set();
  const held = rows.filter(({ save }) => save === null || saves.has(save));
  return [...new Map(held.map(({ id, kind, text, at }) => [id, { id, kind, text, at }])).values()];
}
