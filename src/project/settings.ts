import { QuicksaveError } from '../model/errors.js';
import { type CaptureLimits, MIB, SANDBOX_VARIABLE } from '../model/limits.js';
import type { Plan } from '../model/plan.js';

const LIMIT_VARIABLES: [keyof CaptureLimits, string, number][] = [
  ['fileBytes', 'QUICKSAVE_MAX_FILE_MB', MIB],
  ['totalBytes', 'QUICKSAVE_MAX_SAVE_MB', MIB],
  ['fileCount', 'QUICKSAVE_MAX_FILES', 1],
];

function positiveNumberIn(variable: string): number | undefined {
  const value = process.env[variable];
  if (!value) return undefined;
  if (Number(value) > 0) return Number(value);
  const message = `${variable} is "${value}", which is not a positive number.`;
  throw new QuicksaveError('bad-argument', message, 'Correct it, or unset it.');
}

export function limitsFromEnvironment(): Partial<CaptureLimits> {
  const limits: Record<string, number> = {};
  for (const [limit, variable, unit] of LIMIT_VARIABLES) {
    const value = positiveNumberIn(variable);
    if (value !== undefined) limits[limit] = value * unit;
  }
  return { ...limits, isForSandbox: Boolean(process.env[SANDBOX_VARIABLE]) };
}

export function storeCapBytes({ retention }: Plan): number {
  return (positiveNumberIn('QUICKSAVE_MAX_STORE_MB') ?? retention.maxStoreMb) * MIB;
}

/** How long a turn runs between autosaves. */
export function autosaveIntervalMs({ budgets }: Plan): number {
  return (positiveNumberIn('QUICKSAVE_AUTOSAVE_SECONDS') ?? budgets.autosaveSeconds) * 1000;
}

/** How long a remote may stay silent. */
export function remotePatienceMs(): number {
  return (positiveNumberIn('QUICKSAVE_REMOTE_TIMEOUT_SECONDS') ?? 15) * 1000;
}

/** How long a claim at the authority lasts without a sign of life. */
export function leaseMs(): number {
  return (positiveNumberIn('QUICKSAVE_LEASE_SECONDS') ?? 60) * 1000;
}
