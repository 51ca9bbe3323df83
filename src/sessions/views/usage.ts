// Context size and spend over a conversation, for charts.
import type { UsagePoint, UsageSeries } from '../../model/browse.js';
import { DEFAULT_PRICE, spendOf } from '../../model/spend.js';
import type { Draft } from '../../model/storage.js';
import type { CompactionBoundary, Turn, Usage } from '../../model/turn.js';
import { boundariesOf, fromTables, readWhole, type SavedConversation } from './source.js';

const MOST_POINTS = 500;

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
