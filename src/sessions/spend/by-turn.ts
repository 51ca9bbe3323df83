// What each turn of a conversation cost.
import { type Spend, totalSpend } from '../../model/spend.js';
import type { ModelRequest, Turn, Usage } from '../../model/turn.js';
import { pricerFor } from './prices.js';
import { distinct, usageIn } from './requests.js';

export type Billable = Pick<Turn, 'startedAt' | 'requests' | 'totalSoFar'>;

export interface Billed {
  requests: ModelRequest[];
  usage: Usage;
  spend: Spend;
}

/** A subagent's request counts for the turn that was under way, or had last been. */
function requestsByTurn(turns: readonly Billable[], ofSubagents: readonly ModelRequest[]): ModelRequest[][] {
  const placeOf = ({ at }: ModelRequest): number =>
    Math.max(
      turns.findLastIndex(({ startedAt }) => at === null || (startedAt !== null && startedAt <= at)),
      0,
    );
  const placed = [
    ...turns.flatMap(({ requests = [] }, place) => requests.map((request) => ({ ...request, place }))),
    ...distinct(ofSubagents).map((request) => ({ ...request, place: placeOf(request) })),
  ];
  const lists = turns.map((): ModelRequest[] => []);
  for (const { place, ...request } of distinct(placed)) lists[place]?.push(request);
  return lists;
}

/**
 * The agent's own count is shared among the turns since its last one, in proportion to their estimates. One that has
 * fewer tokens than they do is of no use: the agent was killed before it could count some.
 */
function settle(turns: readonly Billable[], spends: Spend[]): void {
  let [from, before] = [0, { tokens: 0, usd: 0 }];
  for (const [index, { totalSoFar }] of turns.entries()) {
    if (!totalSoFar) continue;
    const span = spends.slice(from, index + 1);
    const [estimate, usd] = [totalSpend(span), totalSoFar.usd - before.usd];
    if (usd > 0 && estimate.usd > 0 && totalSoFar.tokens - before.tokens >= estimate.tokens)
      for (const spend of span) Object.assign(spend, { usd: (spend.usd / estimate.usd) * usd, isEstimate: false });
    [from, before] = [index + 1, totalSoFar];
  }
}

export async function billed<One extends Billable>(
  turns: readonly One[],
  ofSubagents: readonly ModelRequest[],
): Promise<(One & Billed)[]> {
  const [price, lists] = [await pricerFor(), requestsByTurn(turns, ofSubagents)];
  // A load leaves out the records in which an older Codex names its model.
  const usual = turns.flatMap(({ requests = [] }) => requests).find(({ model }) => model)?.model ?? null;
  const all = turns.map((turn, index) => {
    const requests = lists[index] ?? [];
    const spend = totalSpend(requests.map((request) => price({ ...request, model: request.model ?? usual })));
    return { ...turn, requests, usage: usageIn(requests), spend };
  });
  settle(
    turns,
    all.map(({ spend }) => spend),
  );
  return all;
}
