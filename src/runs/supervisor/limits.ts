// The night-shift contract: what a sitting may take and do.
import { QuicksaveError } from '../../model/errors.js';
import type { RunSettings } from '../../model/run.js';
import type { Budget, Price } from '../../model/spend.js';
import { settingsShape } from '../records/check.js';
import type { Run } from '../run.js';

/** What a person has let a run do on this machine. It is kept nowhere that travels. */
export interface Grants {
  /** Lets the agent write in all of the project. */
  allowWrites: boolean;
  /** Or else in these folders, besides the run's own. */
  write: readonly string[];
  /** Leaves the network open to its commands, as an effect that the contract allows does. */
  allowNetwork: boolean;
}

export interface Limits extends Budget, Grants {
  /** Of time awake. */
  timeBoxMs: number;
  /** For an agent that reports no cost, in place of each model's list price. */
  price?: Price;
  /** How long an agent may be silent. */
  watchdogMs: number;
  /** The first wait after a limit or an outage. It doubles each time. */
  retryWaitMs: number;
  /** How often a failing verdict goes back to the doer. */
  maxReworks: number;
}

/** In state.json, for a folder that is copied without the store. */
export const SETTINGS_KEY = 'quicksave_limits';

const MINUTE_MS = 60_000;
const LONGEST_MS = 14 * 24 * 60 * MINUTE_MS;
const NIGHT_MS = 8 * 60 * MINUTE_MS;
const DEFAULTS: Limits = {
  timeBoxMs: 45 * MINUTE_MS,
  budgetUsd: null,
  budgetTokens: null,
  price: undefined,
  allowWrites: false,
  write: [],
  allowNetwork: false,
  watchdogMs: 10 * MINUTE_MS,
  retryWaitMs: 15_000,
  maxReworks: 2,
};

export const givenAmong = <Options extends object>(options: Options, names: readonly string[]): Options =>
  Object.fromEntries(
    Object.entries(options).filter(([name, value]) => names.includes(name) && value !== undefined),
  ) as Options;

/** Each holds from one sitting to the next until another is given. */
export function settingsFor({ records, folder }: Run, given: RunSettings): RunSettings {
  const last = records.all('sitting').at(-1);
  const kept = last
    ? { agent: last.agent, budgetUsd: last.budgetUsd, budgetTokens: last.budgetTokens, ...last.settings }
    : settingsShape.safeParse(folder.state()[SETTINGS_KEY]).data;
  const isOtherAgent = given.agent !== undefined && given.agent !== kept?.agent;
  const names = Object.keys(settingsShape.shape);
  return givenAmong({ ...kept, ...(isOtherAgent && { model: undefined }), ...givenAmong(given, names) }, names);
}

export function limitsFor({ folder }: Run, settings: RunSettings, grants: Partial<Grants> = {}): Limits {
  const box = folder.contract().mode === 'overnight' && { timeBoxMs: NIGHT_MS };
  const limits: Limits = { ...DEFAULTS, ...box, ...givenAmong({ ...settings, ...grants }, Object.keys(DEFAULTS)) };
  const { timeBoxMs, watchdogMs, retryWaitMs, budgetUsd, budgetTokens, price, maxReworks } = limits;
  const isPositive = (amount: number | null): boolean => amount === null || (amount > 0 && Number.isFinite(amount));
  const problem =
    (![timeBoxMs, watchdogMs, retryWaitMs].every((ms) => ms > 0 && ms <= LONGEST_MS) &&
      'A duration must be above 0, and at most 14 days.') ||
    (![budgetUsd, budgetTokens, ...(price ? [price.input, price.output] : [])].every(isPositive) &&
      'A budget or price must be a number above 0.') ||
    (!(Number.isInteger(maxReworks) && maxReworks >= 0) && 'The number of reworks must be a whole number.') ||
    (!settingsShape.shape.model.safeParse(settings.model).success && "A model's name is one word, such as sonnet.");
  if (problem) throw new QuicksaveError('bad-argument', problem, 'Correct that, and start the run again.');
  return limits;
}

export function formatDuration(ms: number): string {
  const seconds = Math.ceil(ms / 1000);
  const parts = { h: Math.floor(seconds / 3600), m: Math.floor(seconds / 60) % 60, s: seconds % 60 };
  return Object.entries(parts).reduce((text, [unit, amount]) => (amount > 0 ? text + amount + unit : text), '') || '0s';
}
