// Which agents work on a run, and whether the person lets them where they have no sandbox.
import { AGENTS } from '../../agents/registry.js';
import type { AgentAdapter } from '../../model/agent.js';
import { QuicksaveError } from '../../model/errors.js';
import type { Permissions } from '../../model/headless.js';
import type { RunSettings } from '../../model/run.js';
import { traitsOf } from '../../runs/agent/turn.js';
import type { Team } from '../../runs/supervisor/describe-limits.js';
import { agentNamed } from '../../sessions/manifest.js';
import type { ProjectSite } from '../project-site.js';
import { agentsInUse, isOnPath, namedAgent, plannedAgent } from '../setup/chosen-agents.js';
import type { RunStartOptions } from './api.js';

/** One that is `given` must be here. One that is only `kept` from an earlier sitting, perhaps elsewhere, need not. */
function installed(site: ProjectSite, given: string | undefined, kept: string | undefined): AgentAdapter | null {
  const agent = given === undefined ? agentNamed(AGENTS, kept ?? '') : namedAgent(given);
  if (agent && isOnPath(agent, site.root)) return agent;
  if (given === undefined) return null;
  throw new QuicksaveError(
    'not-found',
    `${agent?.title} is not on the PATH.`,
    'Install it, or choose another with --agent.',
  );
}

/** By default the one that the run last had, or else the plan's, or else the first in use here. */
export function chooseAgent(site: ProjectSite, given: RunSettings, settings: RunSettings): AgentAdapter {
  const likely = [
    installed(site, given.agent, settings.agent),
    plannedAgent(site.plan),
    ...agentsInUse(site.root),
    ...AGENTS,
  ];
  const agent = likely.find((one) => one && isOnPath(one, site.root));
  if (agent) return agent;
  throw new QuicksaveError(
    'not-found',
    'No agent is on the PATH.',
    `Install one of: ${AGENTS.map(({ title }) => title).join(', ')}.`,
  );
}

/** `settings` are those `given`, over those of the last sitting. */
export function teamFor(site: ProjectSite, given: RunSettings, settings: RunSettings): Team {
  const first = chooseAgent(site, given, settings);
  const others = (settings.fallback ?? []).flatMap((name) => installed(site, given.fallback && name, name) ?? []);
  return {
    doers: [first, ...new Set(others.filter((other) => other !== first))],
    evaluator: settings.evaluator === 'person' ? 'person' : installed(site, given.evaluator, settings.evaluator),
  };
}

/** Gives the agents that the person has now agreed to, those `agreed` before included. */
export async function agreeToUnconfined(
  { doers }: Team,
  permissions: Permissions,
  agreed: string[],
  confirm: RunStartOptions['confirm'],
): Promise<string[]> {
  const [names, gaps]: [string[], string[]] = [[], []];
  for (const agent of confirm ? doers.filter(({ name }) => !agreed.includes(name)) : []) {
    const traits = await traitsOf(agent, permissions);
    if (traits.isConfined) continue;
    names.push(agent.name);
    gaps.push(...traits.gaps);
  }
  if (names.length === 0 || (await confirm?.(`${gaps.join(' ')} Start the run all the same?`)))
    return [...agreed, ...names];
  throw new QuicksaveError(
    'not-allowed',
    'The run was not started.',
    'With --write PATH in place of --allow-writes, the agent can write one more folder and stays confined.',
  );
}
