// Parts of a save's conversation, at a cost that does not grow with the whole of it.
import type { SessionFormat } from '../model/agent.js';
import type { TurnPage, UsagePoint, UsageSeries } from '../model/browse.js';
import { MIB } from '../model/limits.js';
import { DEFAULT_PRICE, spendOf } from '../model/spend.js';
import type { Draft } from '../model/storage.js';
import type { CompactionBoundary, Turn, Usage } from '../model/turn.js';
import { boundariesInTables, readHistory, turnsInTables } from './conversation.js';
import { type SessionManifest, transcriptOf } from './manifest.js';

/** A transcript up to this size is read in a moment. */
const QUICKLY_READ_BYTES = 4 * MIB;
const MOST_POINTS = 500;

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
function fromTables(saved: SavedConversation, draft: Draft): { isLastTurnAhead: boolean } | null {
  const { agent, id, facts } = saved.manifest;
  const standing = standingOfTables(saved, draft);
  if (standing === 'other') return null;
  const query = 'SELECT 1 FROM turn_results WHERE agent = ? AND session_id = ? AND turn = ? AND ended_at <= ?';
  if (standing === 'same' || draft.get(query, agent, id, facts.turns, saved.savedAt)) return { isLastTurnAhead: false };
  return (transcriptOf(saved.manifest)?.size ?? 0) > QUICKLY_READ_BYTES ? { isLastTurnAhead: true } : null;
}

function readWhole({ agent, manifest }: SavedConversation, { objects }: Draft) {
  return readHistory(agent, objects.read(transcriptOf(manifest)?.object ?? ''));
}

function boundariesOf({ manifest: { agent, id, facts } }: SavedConversation, draft: Draft): CompactionBoundary[] {
  return boundariesInTables(draft, agent, id).slice(0, facts.boundaries);
}

/** The last `limit` turns before turn `before`. */
export function turnPage(saved: SavedConversation, draft: Draft, before: number, limit: number): TurnPage {
  const { agent, id, facts } = saved.manifest;
  const last = Math.min(before - 1, facts.turns);
  const first = Math.max(last - limit + 1, 1);
  const tabled = fromTables(saved, draft);
  const whole = tabled ? null : readWhole(saved, draft);
  const isOnPage = ({ afterTurn }: CompactionBoundary): boolean => afterTurn >= first && afterTurn <= last;
  return {
    turns: whole?.turns.slice(first - 1, last) ?? turnsInTables(draft, agent, id, first, last),
    boundaries: (whole?.boundaries ?? boundariesOf(saved, draft)).filter(isOnPage),
    isLastTurnAhead: last === facts.turns && Boolean(tabled?.isLastTurnAhead),
  };
}

export function usageOf(
  turns: readonly Pick<Turn, 'number' | 'usage' | 'contextTokens'>[],
  boundaries: readonly CompactionBoundary[],
): UsageSeries {
  const [points, step] = [[] as UsagePoint[], Math.ceil(turns.length / MOST_POINTS)];
  let [tokens, usd] = [0, 0];
  for (const [index, { number, usage, contextTokens = null }] of turns.entries()) {
    const spend = spendOf(usage, null, DEFAULT_PRICE);
    [tokens, usd] = [tokens + spend.tokens, usd + spend.usd];
    // Of several turns, the largest context is the one that matters.
    const earlier = index % step === 0 ? null : (points.pop()?.contextTokens ?? null);
    points.push({ turn: number, contextTokens: Math.max(earlier ?? 0, contextTokens ?? 0) || null, tokens, usd });
  }
  return { points, compactions: boundaries.map(({ afterTurn }) => afterTurn) };
}

export function usageSeries(saved: SavedConversation, draft: Draft): UsageSeries {
  if (!fromTables(saved, draft)) {
    const { turns, boundaries } = readWhole(saved, draft);
    return usageOf(turns, boundaries);
  }
  const { agent, id, facts } = saved.manifest;
  const query = `SELECT turn AS number, usage, details ->> 'contextTokens' AS contextTokens FROM turn_results
    WHERE agent = ? AND session_id = ? AND turn <= ? ORDER BY turn`;
  const rows = draft.all<{ number: number; usage: string; contextTokens?: number }>(query, agent, id, facts.turns);
  const turns = rows.map((row) => ({ ...row, usage: JSON.parse(row.usage) as Usage }));
  return usageOf(turns, boundariesOf(saved, draft));
}
