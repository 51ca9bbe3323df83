import type { Effect } from '../model/effect.js';
import { QuicksaveError } from '../model/errors.js';
import { couldBeOriginal } from '../model/secrets.js';
import type { Tables } from '../model/storage.js';
import { sha256 } from '../store/blocks.js';
import { type Entry, entriesWhere } from './tables.js';

const MAX_KEY_LENGTH = 500;

export function requireKey(key: string, hint = 'Name the one action, as in invoice-42.'): void {
  if (typeof key !== 'string' || key.trim() === '' || key.length > MAX_KEY_LENGTH)
    throw new QuicksaveError('bad-argument', `A key must have 1 to ${MAX_KEY_LENGTH} characters.`, hint);
}

export function intentOfKey(key: string): string {
  return sha256(['once ', key]).slice(0, 32);
}

/** A function cannot be compared with the last one under its key, as a command can. */
export function fingerprintOfFunction(intent: string): string {
  return sha256(['function ', intent]).slice(0, 32);
}

/** What an application's function returned or threw is that application's data. */
export function resultForAgent({ key, fingerprint, result }: Effect): string | null {
  return key !== null && fingerprint === fingerprintOfFunction(intentOfKey(key)) ? null : result;
}

/** Stands for the fingerprint of a command that held a short secret. Such an effect is known by its redacted command. */
export const hiddenFingerprint = (id: string): string => `hidden-${id}`;

export function isHiddenRunOf(entry: Entry, command: string): boolean {
  return (
    entry.fingerprint === hiddenFingerprint(entry.id) &&
    (command === entry.command || couldBeOriginal(command, entry.command))
  );
}

/** One that failed with no exit code never started, or someone has said that it did not take effect. */
export function isUse({ allowed, state, exitCode }: Pick<Entry, 'allowed' | 'state' | 'exitCode'>): boolean {
  return !allowed && (state !== 'failed' || exitCode !== null);
}

export function usesOfKey(tables: Tables, key: string): Entry[] {
  return entriesWhere(tables, 'intent = ?', intentOfKey(key)).filter(isUse);
}

/** Each key that is not free here. `outcomes` changes with anything that an authority should know of it. */
export function usedKeys(tables: Tables): { intent: string; key: string; outcomes: string }[] {
  const keys = new Map<string, { intent: string; key: string; outcomes: string }>();
  for (const { id, intent, key, state, exitCode } of entriesWhere(tables, 'key IS NOT NULL').filter(isUse)) {
    const outcomes = sha256([JSON.stringify([keys.get(intent)?.outcomes, id, state, exitCode])]).slice(0, 8);
    keys.set(intent, { intent, key: key ?? '', outcomes });
  }
  return [...keys.values()];
}
