import { existsSync } from 'node:fs';
import { readTranscript } from '../agents/read-transcript.js';
import { AGENTS } from '../agents/registry.js';
import { readLive, transcriptPathOf } from '../agents/transcript-copy.js';
import type { MemorySource } from '../model/memory.js';
import { runningTurn } from '../sessions/in-play.js';
import { agentNamed } from '../sessions/manifest.js';
import type { ProjectSite } from './project-site.js';

interface Caller {
  agent: string;
  id: string;
  transcript: string;
  isHooked: boolean;
}

/** An MCP server outlives a `/clear`, and so the session that it was told of. The hooks know who is calling it now. */
function callerOf(site: ProjectSite, isServer: boolean): Caller | null {
  const [named = null] = AGENTS.flatMap(({ name, callingSession: find }) => {
    const native = find(site.root);
    return native ? [{ agent: name, id: native.id, transcript: native.path, isHooked: false }] : [];
  });
  const calling = site.presence().sessionsInCall();
  const hooked = calling.find(({ id }) => id === named?.id) ?? (isServer ? calling[0] : undefined);
  return hooked ? { ...hooked, isHooked: true } : named;
}

export function callingSession(site: ProjectSite): MemorySource['session'] {
  const caller = callerOf(site, true);
  const agent = caller && agentNamed(AGENTS, caller.agent);
  return agent && existsSync(transcriptPathOf(agent, { id: caller.id, path: caller.transcript }))
    ? { agent: caller.agent, id: caller.id }
    : null;
}

/** The session and turn that this process is working for, if any. */
export function callingTurn(site: ProjectSite, isServer: boolean): Pick<MemorySource, 'session' | 'turn'> {
  const caller = callerOf(site, isServer);
  const agent = caller && agentNamed(AGENTS, caller.agent);
  if (!caller || !agent) return { session: null, turn: null };
  const turn = caller.isHooked
    ? runningTurn(site.store(), caller)
    : readTranscript(agent, readLive(agent, { id: caller.id, path: caller.transcript })).turns;
  return { session: { agent: caller.agent, id: caller.id }, turn };
}
