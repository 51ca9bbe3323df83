// An agent's tool calls, as the ledger sees them.
import type { OutsideAction } from '../model/action.js';
import { type Effect, type EffectState, HELD_BACK } from '../model/effect.js';
import type { CallEnd, CallStart, HookSession } from '../model/hook.js';
import { inFolder } from './contents.js';
import { isOfLocalDatabase } from './databases.js';
import { gitFor, type Identity, identify, type Surroundings } from './fingerprint.js';
import { type Ledger, TYPED } from './ledger.js';
import { isUnproven, ownsRefusal, stateAfter, stateByTrace } from './outcome.js';
import { traceOf, trackingState } from './push.js';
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
  /** For a push: the remote-tracking refs before it. */
  tracking?: string;
}

type Identified = Identity & { action: OutsideAction; tracking?: string };

export function identifyAll(caller: Caller, actions: readonly OutsideAction[], folder: string): Promise<Identified[]> {
  return Promise.all(
    actions.map(async (action) => ({
      action,
      ...(await identify(action, folder, 'before', caller)),
      tracking: action.push && (await trackingState(gitFor(action, folder, caller))),
    })),
  );
}

/** Records a call's actions before it runs, and gives the earlier effects that it would repeat. */
export function beginCall(
  { ledger, session, root }: Caller,
  { id: callId, use }: CallStart,
  identified: readonly Identified[],
  folder: string,
): Effect[] {
  const repeated = new Map<string, Effect>();
  ledger.store.transaction(() => {
    const isRecorded = ledger.running(session.id, callId).length > 0;
    for (const { action, target, fingerprint, tracking } of identified) {
      const { command, kind } = action;
      const earlier = ledger
        .blocking({ fingerprint, command, kind }, session.id, callId)
        // One that came from elsewhere did nothing to this machine's database.
        .findLast(
          ({ worktree }) => worktree !== null || !isOfLocalDatabase(action, [root, inFolder(folder, action.folder)]),
        );
      if (earlier) repeated.set(earlier.id, toEffect(earlier));
      // These texts have done their work, and may be large.
      const pending: Pending = {
        action: { ...action, command: '', payload: action.isReadAgain ? action.payload : '', written: undefined },
        tracking,
        folder,
        wasAsked: earlier !== undefined,
        isRefusalItsOwn: use?.type === 'shell' && ownsRefusal(action, use.command),
      };
      if (!isRecorded)
        ledger.begin({ command, kind, target, fingerprint, session, callId, action: JSON.stringify(pending) });
    }
  });
  return [...repeated.values()];
}

const UNTOLD = 'The agent does not say how this ended.';

/** For what is heard of only once it has run, and not how it went. It is in doubt, but like one from a call that succeeded. */
export async function recordAfterwards(
  caller: Caller,
  callId: string,
  actions: readonly OutsideAction[],
  folder: string,
): Promise<void> {
  const { ledger, session } = caller;
  const result = callId.startsWith(TYPED) ? 'It was typed into a running program.' : UNTOLD;
  if (actions.length === 0 || ledger.hasCall(callId)) return;
  for (const action of actions) {
    const { target, fingerprint } = await identify(action, folder, 'after', caller);
    const entry = ledger.begin({ command: action.command, kind: action.kind, target, fingerprint, session, callId });
    ledger.end(entry, { state: 'in-doubt', result, exitCode: 0 });
  }
}

/** For a call whose end nothing will report. It is in doubt, but like one that succeeded. */
export function endUnwatched({ ledger, session }: Caller, callId: string): void {
  for (const entry of ledger.running(session.id, callId))
    ledger.end(entry, { state: 'in-doubt', result: UNTOLD, exitCode: 0 });
}

async function stateOf(caller: Caller, pending: Pending, call: CallEnd): Promise<EffectState> {
  const { action, folder, isRefusalItsOwn, tracking } = pending;
  const state = stateAfter(call, action, isRefusalItsOwn);
  if (!action.push || !tracking || call.outcome === 'running' || !isUnproven(state, action)) return state;
  return stateByTrace(state, await traceOf(action.push, tracking, gitFor(action, folder, caller)), call, action);
}

/** The fingerprint of what was really sent, where the call made that itself and has left it to be seen. */
async function fingerprintAfter(caller: Caller, { action, folder }: Pending, entry: Entry): Promise<string> {
  if (!action.push?.after.length && !action.isReadAgain) return entry.fingerprint;
  const { fingerprint, isWhole } = await identify(action, folder, 'after', caller);
  return isWhole ? fingerprint : entry.fingerprint;
}

async function endEntry(caller: Caller, entry: Entry, call: CallEnd): Promise<void> {
  const { ledger, session } = caller;
  const pending = JSON.parse(entry.action ?? '{}') as Pending;
  const [state, ran] = [await stateOf(caller, pending, call), call.outcome !== 'not-run'];
  const fingerprint = ran ? await fingerprintAfter(caller, pending, entry) : entry.fingerprint;
  // The guard tells by this that nothing went wrong, and a repeat is no blind retry.
  const isUnconfirmed =
    call.outcome === 'succeeded' && state === 'in-doubt' && pending.action.ifCallSucceeds === 'in-doubt';
  const exitCode = isUnconfirmed ? 0 : call.exitCode;
  ledger.store.transaction(() => {
    if (pending.wasAsked && ran && call.outcome !== 'unknown')
      ledger.waive(ledger.blocking({ ...entry, fingerprint: entry.intent }, session.id, call.id), session.id);
    if (call.outcome === 'running') return ledger.moveTo(entry, call.task ?? call.id);
    const result = ran || call.output === HELD_BACK ? call.output : 'It was denied, and never ran.';
    ledger.end(entry, { state, result, exitCode, ran, fingerprint });
  });
}

export async function endCall(caller: Caller, given: CallEnd): Promise<void> {
  const call: CallEnd = given.outcome === 'unseen' ? { ...given, outcome: 'unknown' } : given;
  for (const entry of caller.ledger.running(caller.session.id, call.id)) await endEntry(caller, entry, call);
}
