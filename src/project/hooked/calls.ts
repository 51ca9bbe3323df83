import { existsSync } from 'node:fs';
import { AGENTS } from '../../agents/registry.js';
import { openShellWarning, repeatWarning } from '../../continuity/notices.js';
import { beginCall, type Caller, endCall, endUnwatched, identifyAll, recordAfterwards } from '../../effects/calls.js';
import { TYPED } from '../../effects/ledger.js';
import type { OutsideAction } from '../../model/action.js';
import { HELD_BACK } from '../../model/effect.js';
import type { CallEnd, CallStart, HookSession } from '../../model/hook.js';
import { refusalInRun } from '../../model/run.js';
import type { Draft } from '../../model/storage.js';
import { latestTurns } from '../../sessions/latest-turns.js';
import { agentNamed } from '../../sessions/manifest.js';
import { Git } from '../../workspace/git/git.js';
import { isUnattended, listeners, untoldNotice, untoldRefusal, whyUntold } from '../remotes/bulletins/due.js';
import { awaitBulletins } from './bulletins.js';
import type { Hooked } from './context.js';
import { noteRewind } from './rewinds.js';

function withLedger<Result>(
  { site }: Hooked,
  session: HookSession,
  use: (caller: Caller, draft: Draft) => Promise<Result>,
): Promise<Result> {
  const askGit: Caller['askGit'] = async (folder, args) =>
    existsSync(folder) ? new Git(folder, { GIT_CEILING_DIRECTORIES: '' }).lookUp(args) : null;
  return site.run('record', (draft) => use({ ledger: site.ledger(), session, root: site.root, askGit }, draft));
}

const TRY_AGAIN = 'Do not look for another way. Wait a minute, then make the same call again.';

/** Tells the remotes that a call is about to run. Gives the reason to stop it, where it must not run without that. */
async function announce({ site }: Hooked): Promise<string | undefined> {
  const remotes = await awaitBulletins(site);
  if (remotes.length === 0) return undefined;
  if (isUnattended()) return untoldRefusal(`${whyUntold(remotes)} ${TRY_AGAIN}`);
  site.onNotice(untoldNotice(remotes));
  return undefined;
}

/** Records what a call is about to do outside, and stops it if it is a repeat, or one that its run does not allow. */
export async function guardCall(hooked: Hooked, call: CallStart, actions: readonly OutsideAction[]): Promise<void> {
  const { event, reply, presence } = hooked;
  if (call.hasRun)
    return withLedger(hooked, event.session, (caller) => recordAfterwards(caller, call.id, actions, event.folder));
  // Decided first, so that it holds even if the store cannot be used.
  const refusal = refusalInRun(actions.map(({ kind }) => kind));
  reply.ask = refusal ?? undefined;
  const earlier = await withLedger(hooked, event.session, async (caller, draft) => {
    // Likewise, this stands if the hook fails or runs out of time from here on.
    if (isUnattended() && listeners(hooked.site).length > 0) reply.ask ??= untoldRefusal(TRY_AGAIN);
    const identified = await identifyAll(caller, actions, event.folder);
    const own = caller.ledger
      .unguarded(caller.ledger.doneIn(event.session.id), event.session.id)
      .flatMap(({ fingerprint, intent }) => [fingerprint, intent]);
    if (identified.some(({ fingerprint }) => own.includes(fingerprint)))
      await hooked.attempt(() => noteRewind(hooked, draft, { call }));
    return beginCall(caller, call, identified, event.folder);
  });
  const isRepeat = refusal === null && earlier.length > 0;
  if (isRepeat) {
    reply.canAsk = call.canAsk(presence.openSince(event.session));
    reply.ask = repeatWarning(earlier, reply.canAsk);
  }
  const mayRun = refusal === null && (!isRepeat || reply.canAsk);
  const denial = mayRun ? await announce(hooked) : reply.ask;
  if (denial === undefined) {
    if (isRepeat) return;
    reply.ask = undefined;
    if (call.hasNoEnd) await withLedger(hooked, event.session, async (caller) => endUnwatched(caller, call.id));
    return;
  }
  Object.assign(reply, { ask: denial, canAsk: false });
  // No hook reports the end of a call that a hook has denied.
  presence.closeCall(event.session, call.id);
  await endCalls(hooked, [
    { id: call.id, isSubagent: call.isSubagent, outcome: 'not-run', exitCode: null, output: mayRun ? HELD_BACK : '' },
  ]);
}

/** No hook can stop what is typed into a shell, so the shell is refused while something that was typed must not be repeated. */
export async function guardShell(hooked: Hooked, call: CallStart): Promise<void> {
  const { session } = hooked.event;
  const earlier = await withLedger(hooked, session, async ({ ledger }) => ledger.typedAndAbandoned(session.id));
  if (earlier.length === 0) return;
  hooked.reply.ask = openShellWarning(earlier);
  hooked.presence.closeCall(session, call.id);
}

/** Records, after the event, what the agent has typed into a program that it keeps open. */
export async function catchUpOnTyping(hooked: Hooked): Promise<void> {
  const { site, event } = hooked;
  const agent = agentNamed(AGENTS, event.session.agent);
  if (!agent?.typesUnseen) return;
  await withLedger(hooked, event.session, async (caller, draft) => {
    for (const { id, typed } of (await latestTurns(draft, agent, event.session)).calls.values()) {
      if (!typed) continue;
      const { actions } = (await import('../../shell/read-shell.js')).readShell(typed, site.plan);
      await recordAfterwards(caller, TYPED + id, actions, event.folder);
    }
  });
}

/** Where no hook saw a call end, only the transcript can show that it was refused, and not cut short. */
async function endEach(caller: Caller, draft: Draft, calls: readonly CallEnd[]): Promise<void> {
  const agent = agentNamed(AGENTS, caller.session.agent);
  const unseen = calls.filter(({ outcome, isSubagent }) => outcome === 'unseen' && !isSubagent);
  const recorded =
    agent && unseen.length > 0
      ? await latestTurns(draft, agent, caller.session, ({ calls: found }) =>
          unseen.every(({ id }) => (found.get(id)?.status ?? 'open') !== 'open'),
        )
      : null;
  for (const call of calls) {
    const isDenied = call.outcome === 'unseen' && recorded?.calls.get(call.id)?.denied;
    await endCall(caller, isDenied ? { ...call, outcome: 'not-run' } : call);
  }
}

export function endCalls(hooked: Hooked, calls: readonly CallEnd[]): Promise<void> {
  return withLedger(hooked, hooked.event.session, (caller, draft) => endEach(caller, draft, calls));
}

/** Closes the calls whose end no hook has reported. */
export async function closeLeftovers(
  hooked: Hooked,
  session: HookSession,
  { isOver, subagentsToo = isOver }: { isOver: boolean; subagentsToo?: boolean },
): Promise<void> {
  const left = hooked.presence.closeCalls(session, { subagentsToo }).filter(({ hasEffects }) => hasEffects);
  if (left.length === 0 && !isOver) return;
  await withLedger(hooked, session, async (caller, draft) => {
    const silent = { exitCode: null, output: '' };
    await endEach(
      caller,
      draft,
      left.map(({ id, isSubagent }) => ({ id, isSubagent, outcome: 'unseen', ...silent })),
    );
    for (const { callId } of isOver ? caller.ledger.running(session.id) : [])
      await endCall(caller, { id: callId ?? '', isSubagent: false, outcome: 'unknown', ...silent });
  });
}
