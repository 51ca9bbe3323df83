// An agent's own rewind leaves a future behind, as a load does. Few agents tell a hook of one, but each transcript shows it.
import { AGENTS } from '../agents/registry.js';
import type { Effect } from '../model/effect.js';
import type { CallStart, HookSession } from '../model/hook.js';
import type { Draft } from '../model/storage.js';
import { latestTurns, savedTurnStarts } from '../sessions/latest-turns.js';
import { agentNamed } from '../sessions/manifest.js';
import type { ProjectSite } from './project-site.js';

export interface Clues {
  /** The session that this one was forked from. */
  elder?: string;
  /** Calls that the agent says are no longer in the conversation. */
  leftCalls?: readonly string[];
  /** The call that is about to run. A rewind may show only in the prompt that it answers. */
  call?: CallStart;
}

/** Notes what was done in turns that the session no longer has, and gives those effects. */
export async function noteTakenBack(
  site: ProjectSite,
  draft: Draft,
  session: HookSession,
  { elder = session.id, leftCalls = [], call }: Clues = {},
): Promise<Effect[]> {
  const [agent, ledger] = [agentNamed(AGENTS, session.agent), site.ledger()];
  const effects = ledger.unguarded(elder, session.id);
  if (!agent || effects.length === 0) return [];
  const now = await latestTurns(draft, agent, session, ({ calls }) => !call || call.isSubagent || calls.has(call.id));
  const [standing, saved] = [
    new Set(now.standing.map(({ startedAt }) => startedAt)),
    savedTurnStarts(draft, agent.name, elder),
  ];
  // A fork does not name its elder, so that was a guess.
  if (elder !== session.id && standing.size > 0 && !saved.some(({ startedAt }) => standing.has(startedAt))) return [];
  // By time, since the transcript does not have the calls of a subagent or a script.
  const starts = [...saved, ...now.all].flatMap(({ startedAt }) => startedAt ?? []).sort();
  const left = effects.filter(({ startedAt, callId }) => {
    const turn = starts.findLast((start) => start <= startedAt);
    return leftCalls.includes(callId ?? '') || (turn !== undefined && !standing.has(turn));
  });
  ledger.noteTakenBack(left);
  return left;
}

/** Before a save by hand, since no hook may have fired after a rewind. */
export async function noteOpenRewinds(site: ProjectSite, draft: Draft): Promise<void> {
  for (const session of site.presence().liveSessions()) await noteTakenBack(site, draft, session);
}
