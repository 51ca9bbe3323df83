// Makes a sound store of a damaged one: every row that can be read, and every save that its own checksum vouches for.
import { QuicksaveError } from '../model/errors.js';
import { ENVELOPE_MAGIC, type Envelope } from '../model/save.js';
import type { Schema, SqlValue } from '../model/storage.js';
import type { Database } from '../store/database.js';
import { unseal } from '../store/envelope.js';
import { rebuildStore } from '../store/salvage/rebuild.js';
import { copyTables, takeIfContent } from '../store/salvage/rows.js';
import { Timeline } from './timeline.js';

/** These hold nothing that is not reported as a damaged save. */
const OF_SAVES = ['chunks', 'links'];

function soundEnvelope(text: SqlValue | undefined): Envelope | null {
  try {
    return typeof text === 'string' && text.startsWith(`{"magic":"${ENVELOPE_MAGIC}"`) ? unseal(text, '', '') : null;
  } catch (error) {
    if (error instanceof QuicksaveError) return null;
    throw error;
  }
}

/** Takes a row of `saves` that no tree led to, or whose id was damaged. A save that was removed has a stub, and stays removed. */
function takeIfSave(values: readonly SqlValue[], into: Database): void {
  const [, , , , imported, text, worktree] = values;
  const envelope = soundEnvelope(text);
  if (!envelope || into.get('SELECT 1 FROM saves WHERE id = ? AND created_at IS NOT NULL', envelope.metadata.id))
    return;
  new Timeline(into, typeof worktree === 'string' ? worktree : 'main').add({ envelope, imported: imported === 1 });
}

/** Makes each row say what its envelope does, and points no name at a save that is not there. */
function tidyTimeline(store: Database, incomplete: readonly string[]): void {
  store.exec("UPDATE saves SET parents = '[]' WHERE NOT json_valid(parents)");
  const dangling = 'save_id NOT IN (SELECT id FROM saves)';
  const lostSlots = store.all<{ name: string }>(`DELETE FROM slots WHERE ${dangling} RETURNING name`);
  const timeline = new Timeline(store, '');
  for (const id of timeline.ids()) {
    const envelope = timeline.readIfSound(id)?.envelope;
    if (!envelope) continue;
    const { parents, slot } = envelope.metadata;
    const values = [JSON.stringify(parents), envelope.timestamp, id];
    store.run('UPDATE saves SET parents = ?, created_at = ? WHERE id = ?', ...values);
    if (slot !== null && (incomplete.includes('slots') || lostSlots.some(({ name }) => name === slot)))
      store.run('INSERT OR IGNORE INTO slots VALUES (?, ?)', slot.normalize(), id);
  }
  const newest = `SELECT id FROM saves WHERE worktree = heads.worktree AND envelope IS NOT NULL ORDER BY created_at DESC, seq DESC`;
  if (incomplete.includes('heads'))
    store.exec(
      "INSERT OR IGNORE INTO heads (worktree, save_id) SELECT DISTINCT worktree, '' FROM saves WHERE worktree IS NOT NULL",
    );
  store.exec(`DELETE FROM pulled WHERE ${dangling};
    UPDATE heads SET last_load = NULL WHERE NOT json_valid(coalesce(last_load, 'null'));
    UPDATE heads SET save_id = (${newest}) WHERE ${dangling}`);
}

/** Gives where the store as it was is kept. `noteLosses` hears which tables have lost rows, before the store is replaced. */
export function salvageStore(
  folder: string,
  schemas: readonly Schema[],
  noteLosses: (tables: string[]) => void,
): Promise<string> {
  return rebuildStore(folder, schemas, (pages, into) => {
    const incomplete = copyTables(
      pages,
      into,
      schemas.flatMap(({ derived = [] }) => derived),
    );
    for (const { id, envelope } of into.all<{ id: string; envelope: SqlValue }>('SELECT id, envelope FROM saves')) {
      if ((soundEnvelope(envelope)?.metadata.id ?? id) !== id) into.run('DELETE FROM saves WHERE id = ?', id);
    }
    for (const { values } of pages.looseRows()) {
      takeIfContent(values, into);
      takeIfSave(values, into);
    }
    tidyTimeline(into, incomplete);
    for (const { afterSalvage } of schemas) if (afterSalvage) into.exec(afterSalvage);
    noteLosses(incomplete.filter((name) => !OF_SAVES.includes(name)));
  });
}
