import type { Usage } from './turn.js';

export interface Spend {
  tokens: number;
  usd: number;
  /** Whether some of the money is worked out from tokens, since an agent reported no cost. */
  isEstimate: boolean;
}

/** For a whole run. Null for no cap. */
export interface Budget {
  budgetUsd: number | null;
  budgetTokens: number | null;
}

/** US dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
}

export const DEFAULT_PRICE: Price = { input: 5, output: 25 };

/** Of the price of input. */
const CACHE_RATES = { read: 0.1, write: 1.25 };

/** An agent on a model whose price it does not know reports a cost of 0. */
export function spendOf(usage: Usage, reportedUsd: number | null, price: Price): Spend {
  const { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens } = usage;
  const input = inputTokens + cacheReadTokens * CACHE_RATES.read + cacheWriteTokens * CACHE_RATES.write;
  return {
    tokens: inputTokens + outputTokens + cacheReadTokens + cacheWriteTokens,
    usd: reportedUsd || (input * price.input + outputTokens * price.output) / 1e6,
    isEstimate: !reportedUsd,
  };
}

export const formatUsd = (usd: number): string => `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;
const formatTokens = (tokens: number): string => `${tokens.toLocaleString('en')} tokens`;

export function formatSpend({ tokens, usd, isEstimate }: Spend): string {
  return `${isEstimate ? 'about ' : ''}${formatUsd(usd)} and ${formatTokens(tokens)}`;
}

export function formatBudget({ budgetUsd, budgetTokens }: Budget): string | null {
  return (
    [budgetUsd && formatUsd(budgetUsd), budgetTokens && formatTokens(budgetTokens)].filter(Boolean).join(' or ') || null
  );
}
