import { existsSync } from 'node:fs';
import { readTranscript } from '../../agents/read-transcript.js';
import { AGENTS } from '../../agents/registry.js';
import { readLive } from '../../agents/transcript-copy.js';
import { repeatWarning } from '../../continuity/notices.js';
import { beginCall, type Caller, endCall } from '../../effects/calls.js';
import type { OutsideAction } from '../../model/action.js';
import type { CallEnd, CallStart, HookSession } from '../../model/hook.js';
import { refusalInRun } from '../../model/run.js';
import type { ToolCall } from '../../model/turn.js';
import { agentNamed } from '../../sessions/manifest.js';
import { Git } from '../../workspace/git/git.js';
import type { Hooked } from './context.js';

function withLedger<Result>(
  { site }: Hooked,
  session: HookSession,
  use: (caller: Caller) => Promise<Result>,
): Promise<Result> {
  const askGit: Caller['askGit'] = async (folder, args) =>
    existsSync(folder) ? new Git(folder, { GIT_CEILING_DIRECTORIES: '' }).lookUp(args) : null;
  return site.run('record', () => use({ ledger: site.ledger(), session, root: site.root, askGit }));
}

/** Records what a call is about to do outside, and stops it if it is a repeat, or one that its run does not allow. */
export async function guardCall(hooked: Hooked, call: CallStart, actions: readonly OutsideAction[]): Promise<void> {
  const { event, reply } = hooked;
  // Decided first, so that it holds even if the store cannot be used.
  const refusal = refusalInRun(actions.map(({ kind }) => kind));
  reply.ask = refusal ?? undefined;
  const earlier = await withLedger(hooked, event.session, (caller) => beginCall(caller, call, actions, event.folder));
  if (earlier.length > 0) reply.ask ??= repeatWarning(earlier, call.canAsk);
  // No hook reports the end of a call that a hook has denied.
  if (reply.ask === undefined || (call.canAsk && refusal === null)) return;
  hooked.presence.closeCall(event.session, call.id);
  await endCalls(hooked, [
    { id: call.id, isSubagent: call.isSubagent, outcome: 'not-run', exitCode: null, output: '' },
  ]);
}

export function endCalls(hooked: Hooked, calls: readonly CallEnd[]): Promise<void> {
  return withLedger(hooked, hooked.event.session, async (caller) => {
    for (const call of calls) await endCall(caller, call);
  });
}

function callsInTranscript(
  { agent: name, id, transcript }: HookSession,
  ids: ReadonlySet<string>,
): Map<string, ToolCall> {
  const [agent, calls] = [agentNamed(AGENTS, name), new Map<string, ToolCall>()];
  if (!agent || ids.size === 0) return calls;
  readTranscript(agent, readLive(agent, { id, path: transcript }), {
    turn({ toolCalls }) {
      for (const call of toolCalls) if (ids.has(call.id)) calls.set(call.id, call);
    },
  });
  return calls;
}

/**
 * Closes the calls whose end no hook has reported. One that the user refused at the agent's prompt is such a call,
 * and only the transcript tells it from one that was cut short.
 */
export async function closeLeftovers(
  hooked: Hooked,
  session: HookSession,
  { isOver, subagentsToo = isOver }: { isOver: boolean; subagentsToo?: boolean },
): Promise<void> {
  const left = hooked.presence.closeCalls(session, { subagentsToo }).filter(({ hasEffects }) => hasEffects);
  if (left.length === 0 && !isOver) return;
  await withLedger(hooked, session, async (caller) => {
    const ids = new Set(left.map(({ id }) => id));
    const recorded = callsInTranscript(session, ids);
    for (const { callId } of isOver ? caller.ledger.running(session.id) : []) ids.add(callId ?? '');
    for (const id of ids) {
      const outcome = recorded.get(id)?.denied ? 'not-run' : 'unknown';
      await endCall(caller, { id, isSubagent: false, outcome, exitCode: null, output: '' });
    }
  });
}
