// An agent's tool calls, as the ledger sees them.
import type { EffectKind, OutsideAction } from '../model/action.js';
import type { Effect, EffectState } from '../model/effect.js';
import type { CallEnd, HookSession } from '../model/hook.js';
import { identify, type Surroundings } from './fingerprint.js';
import type { Ledger } from './ledger.js';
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
}

/** `timeout` exits with the first, and a shell reports a signal as more than the second. */
const [TIMED_OUT, SIGNALLED] = [124, 128];
const MAX_SIGNAL = 64;

/** Agents often pipe a command through `tail`, which hides its exit code. These are how each says that nothing was sent. */
const REFUSALS: Partial<Record<EffectKind, RegExp>> = {
  push: /^error: failed to push|^fatal: (Could not read from remote|unable to access|Authentication failed|could not read Username|The current branch .* has no upstream)/m,
  http: /^curl: \((3|6|7|35|60)\) /m,
  publish: /^npm (ERR!|error) code /m,
};

/** Records a call's actions before it runs, and gives the earlier effects that it would repeat. */
export async function beginCall(
  caller: Caller,
  callId: string,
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
      };
      const { command, kind } = action;
      if (!isRecorded)
        ledger.begin({ command, kind, target, fingerprint, session, callId, action: JSON.stringify(pending) });
    }
  });
  return [...repeated.values()];
}

/** Output speaks for an action only if it `isAlone`: the one of its kind in the call, and in no loop. */
function stateAfter({ outcome, exitCode, output }: CallEnd, action: OutsideAction, isAlone: boolean): EffectState {
  if (outcome !== 'unknown' && isAlone && REFUSALS[action.kind]?.test(output)) return 'failed';
  if (outcome === 'succeeded') return 'done';
  if (outcome === 'not-run') return 'failed';
  const code = exitCode ?? 1;
  const wasStopped = code === TIMED_OUT || (code > SIGNALLED && code <= SIGNALLED + MAX_SIGNAL);
  return outcome !== 'failed' || wasStopped || action.doubtfulExitCodes.includes(code)
    ? 'in-doubt'
    : action.ifCallFails;
}

async function endEntry(caller: Caller, entry: Entry, call: CallEnd, isAlone: boolean): Promise<void> {
  const { ledger, session } = caller;
  const { action, folder, wasAsked } = JSON.parse(entry.action ?? '{}') as Pending;
  const [state, ran] = [
    stateAfter(call, action, isAlone && action.ifCallFails !== 'in-doubt'),
    call.outcome !== 'not-run',
  ];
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
  const entries = caller.ledger.running(caller.session.id, call.id);
  for (const entry of entries)
    await endEntry(caller, entry, call, entries.filter(({ kind }) => kind === entry.kind).length === 1);
}
