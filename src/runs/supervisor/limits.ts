// The night-shift contract: what a sitting may take and do.
import { QuicksaveError } from '../../model/errors.js';
import type { Sitting } from '../../model/run.js';
import type { Budget, Price } from '../../model/spend.js';

export interface Limits extends Budget {
  timeBoxMs: number;
  /** For an agent that reports no cost, in place of each model's list price. */
  price?: Price;
  /** Lets the agent write outside the run's folder. */
  allowWrites: boolean;
  /** How long an agent may be silent. */
  watchdogMs: number;
  /** The first wait after a rate or usage limit. It doubles each time. */
  retryWaitMs: number;
  /** How often a failing verdict goes back to the doer. */
  maxReworks: number;
}

const MINUTE_MS = 60_000;
const LONGEST_MS = 14 * 24 * 60 * MINUTE_MS;
const DEFAULTS: Limits = {
  timeBoxMs: 45 * MINUTE_MS,
  budgetUsd: null,
  budgetTokens: null,
  price: undefined,
  allowWrites: false,
  watchdogMs: 10 * MINUTE_MS,
  retryWaitMs: 15_000,
  maxReworks: 2,
};

/** A cap holds from one sitting to the next until another is given. A permission never does. */
export function limitsFor(given: Partial<Limits>, last: Sitting | undefined): Limits {
  const kept = { budgetUsd: last?.budgetUsd ?? null, budgetTokens: last?.budgetTokens ?? null };
  const chosen = Object.entries(given).filter(([key, value]) => key in DEFAULTS && value !== undefined);
  const limits: Limits = { ...DEFAULTS, ...kept, ...Object.fromEntries(chosen) };
  const { timeBoxMs, watchdogMs, retryWaitMs, budgetUsd, budgetTokens, price, maxReworks } = limits;
  const isPositive = (amount: number | null): boolean => amount === null || (amount > 0 && Number.isFinite(amount));
  const problem =
    (![timeBoxMs, watchdogMs, retryWaitMs].every((ms) => ms > 0 && ms <= LONGEST_MS) &&
      'A duration must be above 0, and at most 14 days.') ||
    (![budgetUsd, budgetTokens, ...(price ? [price.input, price.output] : [])].every(isPositive) &&
      'A budget or price must be a number above 0.') ||
    (!(Number.isInteger(maxReworks) && maxReworks >= 0) && 'The number of reworks must be a whole number.');
  if (problem) throw new QuicksaveError('bad-argument', problem, 'Correct that, and start the run again.');
  return limits;
}

export function formatDuration(ms: number): string {
  const seconds = Math.ceil(ms / 1000);
  const parts = { h: Math.floor(seconds / 3600), m: Math.floor(seconds / 60) % 60, s: seconds % 60 };
  return Object.entries(parts).reduce((text, [unit, amount]) => (amount > 0 ? text + amount + unit : text), '') || '0s';
}
