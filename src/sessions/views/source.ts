// Where to read a save's conversation from, at a cost that does not grow with the whole of it.
import type { SessionFormat } from '../../model/agent.js';
import { MIB } from '../../model/limits.js';
import type { Draft } from '../../model/storage.js';
import type { CompactionBoundary } from '../../model/turn.js';
import { boundariesInTables, type History, readHistory } from '../conversation.js';
import { type SessionManifest, transcriptOf } from '../manifest.js';

/** A transcript up to this size is read in a moment. */
const QUICKLY_READ_BYTES = 4 * MIB;

export interface SavedConversation {
  agent: SessionFormat;
  manifest: SessionManifest;
  savedAt: string;
}

/** Whether the tables were filled from this very transcript, or from a longer one that starts with it. */
function standingOfTables({ manifest }: SavedConversation, draft: Draft): 'same' | 'later' | 'other' {
  const { object = '', size = 0 } = transcriptOf(manifest) ?? {};
  const query = `WITH RECURSIVE chain (id, depth) AS (
      SELECT transcript, 0 FROM sessions WHERE agent = ? AND id = ?
      UNION ALL SELECT previous, depth + 1 FROM chain JOIN links USING (id) WHERE size > ?)
    SELECT depth FROM chain WHERE id = ?`;
  const depth = draft.get<{ depth: number }>(query, manifest.agent, manifest.id, size, object)?.depth;
  return depth === undefined ? 'other' : depth === 0 ? 'same' : 'later';
}

/** Null where the transcript is to be read instead. */
export function fromTables(saved: SavedConversation, draft: Draft): { isLastTurnAhead: boolean } | null {
  const { agent, id, facts } = saved.manifest;
  const standing = standingOfTables(saved, draft);
  if (standing === 'other') return null;
  const query = 'SELECT 1 FROM turn_results WHERE agent = ? AND session_id = ? AND turn = ? AND ended_at <= ?';
  if (standing === 'same' || draft.get(query, agent, id, facts.turns, saved.savedAt)) return { isLastTurnAhead: false };
  return (transcriptOf(saved.manifest)?.size ?? 0) > QUICKLY_READ_BYTES ? { isLastTurnAhead: true } : null;
}

export function readWhole({ agent, manifest }: SavedConversation, { objects }: Draft): History {
  return readHistory(agent, objects.read(transcriptOf(manifest)?.object ?? ''));
}

export function boundariesOf(
  { manifest: { agent, id, facts } }: SavedConversation,
  draft: Draft,
): CompactionBoundary[] {
  return boundariesInTables(draft, agent, id).slice(0, facts.boundaries);
}
