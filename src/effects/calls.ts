// An agent's tool calls, as the ledger sees them.
import type { OutsideAction } from '../model/action.js';
import type { Effect } from '../model/effect.js';
import type { CallEnd, CallStart, HookSession } from '../model/hook.js';
import { identify, type Surroundings } from './fingerprint.js';
import type { Ledger } from './ledger.js';
import { ownsRefusal, stateAfter } from './outcome.js';
import { type Entry, toEffect } from './tables.js';

export interface Caller extends Surroundings {
  ledger: Ledger;
  session: HookSession;
}

/** What an entry keeps until its call ends. */
interface Pending {
  action: OutsideAction;
  folder: string;
  /** The user was asked about it, so if it runs, they have agreed. */
  wasAsked: boolean;
  isRefusalItsOwn: boolean;
}

/** Records a call's actions before it runs, and gives the earlier effects that it would repeat. */
export async function beginCall(
  caller: Caller,
  { id: callId, use }: CallStart,
  actions: readonly OutsideAction[],
  folder: string,
): Promise<Effect[]> {
  const { ledger, session } = caller;
  const identified = await Promise.all(
    actions.map(async (action) => ({ action, ...(await identify(action, folder, 'before', caller)) })),
  );
  const repeated = new Map<string, Effect>();
  ledger.store.transaction(() => {
    const isRecorded = ledger.running(session.id, callId).length > 0;
    for (const { action, target, fingerprint } of identified) {
      const earlier = ledger.blocking(fingerprint, session.id, callId).at(-1);
      if (earlier) repeated.set(earlier.id, toEffect(earlier));
      // The payload has done its work, and may be large.
      const pending: Pending = {
        action: { ...action, command: '', payload: '' },
        folder,
        wasAsked: earlier !== undefined,
        isRefusalItsOwn: use?.type === 'shell' && ownsRefusal(action, use.command),
      };
      const { command, kind } = action;
      if (!isRecorded)
        ledger.begin({ command, kind, target, fingerprint, session, callId, action: JSON.stringify(pending) });
    }
  });
  return [...repeated.values()];
}

async function endEntry(caller: Caller, entry: Entry, call: CallEnd): Promise<void> {
  const { ledger, session } = caller;
  const { action, folder, wasAsked, isRefusalItsOwn } = JSON.parse(entry.action ?? '{}') as Pending;
  const [state, ran] = [stateAfter(call, action, isRefusalItsOwn), call.outcome !== 'not-run'];
  const { fingerprint } = ran && action.push?.after.length ? await identify(action, folder, 'after', caller) : entry;
  ledger.store.transaction(() => {
    if (wasAsked && ran && call.outcome !== 'unknown')
      ledger.waive(ledger.blocking(entry.intent, session.id, call.id), session.id);
    if (call.outcome === 'running') return;
    const result = ran ? call.output : 'It was denied, and never ran.';
    ledger.end(entry, { state, result, exitCode: call.exitCode, ran, fingerprint });
  });
}

export async function endCall(caller: Caller, call: CallEnd): Promise<void> {
  for (const entry of caller.ledger.running(caller.session.id, call.id)) await endEntry(caller, entry, call);
}
