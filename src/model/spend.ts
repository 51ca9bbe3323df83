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

/** For a model that the catalogue does not list. */
export const DEFAULT_PRICE: Price = { input: 5, output: 25 };

export const tokensIn = (usage: Usage): number =>
  usage.inputTokens + usage.outputTokens + usage.cacheReadTokens + usage.cacheWriteTokens;

export function totalSpend(spends: readonly Spend[]): Spend {
  const total = (key: 'tokens' | 'usd'): number => spends.reduce((sum, spend) => sum + spend[key], 0);
  return {
    tokens: total('tokens'),
    usd: total('usd'),
    isEstimate: spends.some(({ isEstimate, usd }) => isEstimate && usd > 0),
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
