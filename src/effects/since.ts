import type { SaveContext } from '../model/lasting.js';
import type { Tables } from '../model/storage.js';
import { type Entry, entriesWhere, HOLDERS } from './tables.js';

export function abandonedBy(tables: Pick<Tables, 'all'>, ...holders: string[]): Set<string> {
  const query = 'SELECT effect_id AS id FROM abandoned_effects WHERE holder IN (SELECT value FROM json_each(?))';
  return new Set(tables.all<{ id: string }>(query, JSON.stringify(holders)).map(({ id }) => id));
}

/** What the agents' own rewinds had taken out of their conversations at that time. */
export function takenBackAt(tables: Pick<Tables, 'all'>, at: string): Set<string> {
  const query = `SELECT effect_id AS id FROM abandoned_effects WHERE holder BETWEEN ? AND ?
    GROUP BY effect_id HAVING max(holder) GLOB '* out'`;
  return new Set(
    tables.all<{ id: string }>(query, HOLDERS.rewind('', 'in'), HOLDERS.rewind(at, 'out')).map(({ id }) => id),
  );
}

/** What a session's conversation has done, under any of its ids. */
export const OF_CONVERSATION = `(session_id = ?1 OR id IN (SELECT effect_id FROM abandoned_effects WHERE holder = ?2))`;

/**
 * What was done outside that a save knows nothing of, oldest first: later work in this worktree or session,
 * work on the line that is being left, and what earlier loads or the agent's own rewinds had already left behind.
 */
export function effectsSince(
  { draft, worktree, save, lineage }: SaveContext,
  presentLineage: () => ReadonlySet<string> = () => new Set(),
): Entry[] {
  const sessionId = save.metadata.summary.session?.id ?? '';
  const leftBehind = abandonedBy(draft, HOLDERS.session(sessionId), HOLDERS.save(save.metadata.id));
  const [takenBack, past] = [takenBackAt(draft, save.timestamp), abandonedBy(draft, HOLDERS.past(sessionId))];
  return entriesWhere(draft, 'ran').filter((entry) => {
    const isOfSession = past.has(entry.id) || leftBehind.has(entry.id) || entry.session?.id === sessionId;
    if (takenBack.has(entry.id) && isOfSession && !entry.allowed) return true;
    if (entry.saveId !== null && lineage().has(entry.saveId)) return false;
    const isHere = entry.worktree === worktree;
    const isLater = entry.endedAt === null || entry.endedAt >= save.timestamp;
    if (leftBehind.has(entry.id) || (isLater && (isHere || entry.session?.id === sessionId))) return true;
    return entry.saveId === null ? isHere && presentLineage().size > 0 : presentLineage().has(entry.saveId);
  });
}
