// `once` for an action that the caller carries out itself. The two share their keys.
import type { Effect, EffectState } from '../model/effect.js';
import { QuicksaveError } from '../model/errors.js';
import { headOf } from '../model/text.js';
import { intentOfKey, usesOfKey } from './keys.js';
import { type Ledger, requireOutcome } from './ledger.js';
import type { SharedKey } from './shared-key.js';
import { entriesWhere, toEffect } from './tables.js';

export interface Claim {
  /** False if the key was taken already. Then `effect` is the earlier one, and the action must not be repeated. */
  claimed: boolean;
  effect: Effect;
}

export async function claim(
  ledger: Ledger,
  key: string,
  description: string,
  shared: SharedKey | null,
): Promise<Claim> {
  const intent = intentOfKey(key);
  const command = description.trim() || key;
  const entry = ledger.prepare({ command, kind: 'once', target: key, fingerprint: intent, intent, key });
  do await shared?.settle();
  while (shared && usesOfKey(ledger.store, key).length === 0 && !(await shared.take(entry)));
  return ledger.store.transaction(() => {
    // Another process here may have learnt of this very claim from the authority.
    const earlier = usesOfKey(ledger.store, key).findLast(({ id }) => id !== entry.id);
    return { claimed: earlier === undefined, effect: toEffect(earlier ?? ledger.add(entry)) };
  });
}

/** Reporting a failure frees the key. Reporting the same outcome twice is harmless. */
export function report(
  ledger: Ledger,
  key: string,
  state: Exclude<EffectState, 'in-doubt'>,
  result: string | null,
): Effect {
  requireOutcome(state);
  return ledger.store.transaction(() => {
    const entry = entriesWhere(ledger.store, 'intent = ?1 AND fingerprint = ?1', intentOfKey(key)).at(-1);
    if (!entry)
      throw new QuicksaveError(
        'not-found',
        `Nothing has been claimed under the key "${headOf(key, 200)}".`,
        'Claim it before acting.',
      );
    if (entry.state === 'in-doubt') return toEffect(ledger.end(entry, { state, result }));
    if (entry.state === state) return toEffect(entry);
    throw new QuicksaveError(
      'key-conflict',
      `"${headOf(key, 200)}" is already recorded as ${entry.state}.`,
      'A known outcome is never changed.',
    );
  });
}
