import { existsSync } from 'node:fs';
import type { NativeSession, SessionFormat } from '../model/agent.js';
import { CUSTOM_AGENT } from '../model/custom-session.js';
import { QuicksaveError } from '../model/errors.js';
import type { HookSession } from '../model/hook.js';
import type { SessionManifest } from './manifest.js';

export interface LiveSession extends NativeSession {
  agent: SessionFormat;
}

export function asHookSession({ agent, id, path }: LiveSession): HookSession {
  return { agent: agent.name, id, transcript: path, pid: null };
}

export function liveSessions(agents: readonly SessionFormat[], root: string): LiveSession[] {
  return agents
    .flatMap((agent) => Array.from(agent.sessions(root), (session) => ({ ...session, agent })))
    .sort((a, b) => b.modifiedMs - a.modifiedMs);
}

/** The one item whose id is `wanted` or starts with it, or null if none does. */
export function matchId<Item extends { id: string }>(items: readonly Item[], wanted: string): Item | null {
  const matches = items.filter(({ id }) => wanted !== '' && id.toLowerCase().startsWith(wanted.toLowerCase()));
  if (new Set(matches.map(({ id }) => id)).size <= 1) return matches[0] ?? null;
  throw new QuicksaveError(
    'bad-argument',
    `More than one session starts with "${wanted}".`,
    'Give more of the id; `quicksave sessions` lists them.',
  );
}

function firstFound(
  agents: readonly SessionFormat[],
  find: (agent: SessionFormat) => NativeSession | null | undefined,
): LiveSession | null {
  for (const agent of agents) {
    const session = find(agent);
    if (session) return { ...session, agent };
  }
  return null;
}

export function sessionInFile(agents: readonly SessionFormat[], path: string): LiveSession | null {
  return firstFound(agents, (agent) => agent.openFile(path));
}

/** The session that `--session` names: an id, the start of one, or the absolute path of a transcript. */
export function namedSession(agents: readonly SessionFormat[], root: string, wanted: string): LiveSession {
  const isFile = /[\\/]/.test(wanted);
  const session = isFile
    ? sessionInFile(agents, wanted)
    : (matchId(liveSessions(agents, root), wanted) ?? firstFound(agents, (agent) => agent.findById(wanted)));
  if (session) return session;
  const hint = 'Run `quicksave sessions` to list the sessions of this project.';
  if (!isFile || !existsSync(wanted)) throw new QuicksaveError('not-found', `There is no session "${wanted}".`, hint);
  throw new QuicksaveError(
    'bad-argument',
    `${wanted} is not a transcript of ${agents.flatMap(({ name, title }) => (name === CUSTOM_AGENT ? [] : title)).join(' or ')}.`,
    hint,
  );
}

/** The session that would lose its name to this one. */
export function displacedBy(
  agents: readonly SessionFormat[],
  root: string,
  { agent: name, facts: { title } }: Pick<SessionManifest, 'agent' | 'facts'>,
): LiveSession | null {
  return firstFound(agents, (agent) =>
    agent.name === name && title !== null ? agent.holderOfTitle?.(root, title) : null,
  );
}

/** The project's session that called us, or else its most recently active one. */
export function currentSession(
  agents: readonly SessionFormat[],
  root: string,
): (LiveSession & { isCaller: boolean }) | null {
  const caller = firstFound(agents, (agent) => agent.callingSession(root));
  if (caller) return { ...caller, isCaller: true };
  const latest = agents.flatMap((agent) => {
    const [session] = agent.sessions(root);
    return session ? [{ ...session, agent, isCaller: false }] : [];
  });
  return latest.sort((a, b) => b.modifiedMs - a.modifiedMs)[0] ?? null;
}
