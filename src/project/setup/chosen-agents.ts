import { existsSync } from 'node:fs';
import { HOOK_DIALECTS } from '../../agents/hook-registry.js';
import { AGENTS } from '../../agents/registry.js';
import type { AgentAdapter } from '../../model/agent.js';
import { QuicksaveError } from '../../model/errors.js';
import { PLAN_FILE, type Plan } from '../../model/plan.js';
import { findProgram } from '../../plan/lacks.js';
import { agentNamed } from '../../sessions/manifest.js';
import { wiredCheckout } from '../location.js';

const knownAgents = (): string =>
  `The agents that this Quicksave knows are: ${AGENTS.map(({ name }) => name).join(', ')}.`;

export function namedAgent(given: string): AgentAdapter {
  const name = given.trim().toLowerCase();
  const agent = agentNamed(AGENTS, name) ?? AGENTS.find(({ resumeCommand }) => resumeCommand('')[0] === name);
  if (!agent) throw new QuicksaveError('bad-argument', `There is no agent "${name}".`, knownAgents());
  return agent;
}

export function plannedAgent({ agent: planned }: Plan): AgentAdapter | null {
  const agent = planned && agentNamed(AGENTS, planned.name);
  if (agent !== undefined) return agent;
  const message = `${PLAN_FILE} names the agent "${planned?.name}".`;
  throw new QuicksaveError('bad-settings', message, `${knownAgents()} Choose one with --agent.`);
}

export function checkoutWiring({ name }: AgentAdapter, root: string): string | null {
  const dialect = HOOK_DIALECTS.find((known) => known.agent === name);
  return dialect ? wiredCheckout(dialect, root) : null;
}

export function wiredAgents(root: string): AgentAdapter[] {
  return AGENTS.filter((agent) => checkoutWiring(agent, root) !== null);
}

export function isOnPath(agent: AgentAdapter, root: string): boolean {
  return findProgram(agent.resumeCommand('')[0] ?? '', { root, willExist: () => undefined }) !== undefined;
}

/** Those that are on the PATH, or have left their folder, as one that runs inside an editor does. */
export function foundAgents(root: string): AgentAdapter[] {
  return AGENTS.filter((agent) => isOnPath(agent, root) || existsSync(agent.folder()));
}

/** The agents that a project is taken to use, where nobody says: those wired, or else found, or else the first. */
export function agentsInUse(root: string): AgentAdapter[] {
  const wired = wiredAgents(root);
  const likely = wired.length > 0 ? wired : foundAgents(root);
  return likely.length > 0 ? likely : AGENTS.slice(0, 1);
}
