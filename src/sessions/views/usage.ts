// Context size and spend over a conversation, for charts.
import type { UsagePoint, UsageSeries } from '../../model/browse.js';
import { totalSpend } from '../../model/spend.js';
import type { Draft } from '../../model/storage.js';
import type { CompactionBoundary, ModelRequest, Turn } from '../../model/turn.js';
import { asSavedSession } from '../manifest.js';
import { type Billable, billed } from '../spend/by-turn.js';
import { subagentRequests } from '../spend/requests.js';
import { boundariesOf, fromTables, readWhole, type SavedConversation } from './source.js';

const MOST_POINTS = 500;

type Charted = Billable & Pick<Turn, 'number' | 'contextTokens'>;

export async function usageOf(
  given: { turns: readonly Charted[]; boundaries: readonly CompactionBoundary[] },
  ofSubagents: readonly ModelRequest[],
): Promise<UsageSeries> {
  const turns = await billed(given.turns, ofSubagents);
  const [points, step] = [[] as UsagePoint[], Math.ceil(turns.length / MOST_POINTS)];
  let [tokens, usd] = [0, 0];
  for (const [index, { number, spend, contextTokens = null }] of turns.entries()) {
    [tokens, usd] = [tokens + spend.tokens, usd + spend.usd];
    // Of several turns, the largest context is the one that matters.
    const earlier = index % step === 0 ? null : (points.pop()?.contextTokens ?? null);
    points.push({ turn: number, contextTokens: Math.max(earlier ?? 0, contextTokens ?? 0) || null, tokens, usd });
  }
  const { isEstimate } = totalSpend(turns.map(({ spend }) => spend));
  return { points, compactions: given.boundaries.map(({ afterTurn }) => afterTurn), isEstimate };
}

/** Null where an earlier version filled the tables, and kept no requests. */
function turnsInTables({ manifest: { agent, id, facts } }: SavedConversation, draft: Draft): Charted[] | null {
  const query = `SELECT turn AS number, started_at AS startedAt, usage GLOB '*[1-9]*' AS hasUsage,
      json_extract(details, '$.requests', '$.totalSoFar', '$.contextTokens') AS details
    FROM turn_results WHERE agent = ? AND session_id = ? AND turn <= ? ORDER BY turn`;
  type Row = Pick<Turn, 'number' | 'startedAt'> & { hasUsage: number; details: string };
  const turns = draft.all<Row>(query, agent, id, facts.turns).map(({ details, ...row }) => {
    const values = (JSON.parse(details) as unknown[]).map((value) => value ?? undefined);
    const [requests, totalSoFar, contextTokens] = values as [Turn['requests'], Turn['totalSoFar'], number?];
    return { ...row, requests, totalSoFar, contextTokens };
  });
  return turns.some(({ hasUsage, requests }) => hasUsage && !requests) ? null : turns;
}

export function usageSeries(saved: SavedConversation, draft: Draft): Promise<UsageSeries> {
  const turns = fromTables(saved, draft) && turnsInTables(saved, draft);
  const history = turns ? { turns, boundaries: boundariesOf(saved, draft) } : readWhole(saved, draft);
  return usageOf(history, subagentRequests(saved.agent, asSavedSession(saved.manifest, draft.objects).files));
}
