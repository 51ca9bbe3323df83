// What a load means for the agents that are set up on this machine.
import { AGENTS } from '../agents/registry.js';
import type { AgentAdapter } from '../model/agent.js';
import { messageOf } from '../model/errors.js';
import { isWithin } from '../model/paths.js';
import type { LoadResult } from '../saves/load.js';
import { agentNamed } from '../sessions/manifest.js';
import type { ProjectSite } from './project-site.js';
import { activeRunHere } from './runs/active.js';
import { commandToCarryOn } from './runs/carry-on.js';
import { wiredAgents } from './setup/chosen-agents.js';
import { rewire } from './setup/init.js';
import { wiringState } from './setup/wiring-state.js';

/** Hooks in a settings file that is the user's own go when a load rewinds that file. */
export async function keepWired(
  site: ProjectSite,
  before: readonly AgentAdapter[],
  { changes }: LoadResult,
): Promise<string[]> {
  const changed = new Set(changes.map(({ path }) => path));
  const touched = before.filter(({ sharedSettings }) => sharedSettings?.some((path) => changed.has(path)));
  if (touched.length === 0) return [];
  const lost = "The load took Quicksave's entries out of your agent's settings";
  return rewire(
    site,
    touched.map(({ name }) => name),
  ).then(
    (written) =>
      written.filter((path) => changed.has(path)).map((path) => `${lost}, so they were put back in ${path}.`),
    (error: unknown) => [`${lost}. ${messageOf(error)} Then run \`quicksave init\`.`],
  );
}

/** Some agents look for hooks only in the worktree that they run in. `elder` is the one that this was made from. */
export async function wireLike(site: ProjectSite, elder: string, { session }: LoadResult): Promise<string[]> {
  const agent = agentNamed(wiredAgents(elder), session?.agent ?? '');
  if (!agent || wiredAgents(site.root).includes(agent)) return [];
  return rewire(site, [agent.name]).then(
    () => [],
    (error: unknown) => [messageOf(error)],
  );
}

export function runToResume(site: ProjectSite, { changes, foreign, dryRun }: LoadResult): string[] | undefined {
  const run = dryRun ? null : activeRunHere(site.root);
  const isMoved = run && (foreign || changes.some(({ path }) => isWithin(run.path, path)));
  const command = isMoved ? commandToCarryOn(site, run) : [];
  return command.length > 0 ? command : undefined;
}

/** Hooks never travel, and without them nothing is autosaved and no memory reaches the agent. */
export async function setUpWarnings({ memories, root, session, conversion }: LoadResult): Promise<string[]> {
  const hasMemories = memories.added.length + memories.updated.length > 0;
  const wired = wiredAgents(root);
  const agent = agentNamed(AGENTS, session?.agent ?? '');
  const isByPlugin = async (one: AgentAdapter): Promise<boolean> => (await wiringState(root, one)).isByPlugin;
  if (agent && !wired.includes(agent) && (conversion || wired.length > 0) && !(await isByPlugin(agent)))
    return [
      `Quicksave is not set up for ${agent.title} here, so it gets no autosave, memories or effects guard. Run \`quicksave init --agent ${agent.name}\` next.`,
    ];
  if (!hasMemories || wired.length > 0 || (await Promise.all(AGENTS.map(isByPlugin))).includes(true)) return [];
  return [
    'Quicksave is not set up in this project, so your agent gets neither these memories nor the MCP tools. Run `quicksave init` next.',
  ];
}
