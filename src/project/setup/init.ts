import { mkdirSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { AGENTS } from '../../agents/registry.js';
import type { AgentAdapter } from '../../model/agent.js';
import { messageAndHint, QuicksaveError } from '../../model/errors.js';
import { relativeTo } from '../../model/paths.js';
import type { Plan } from '../../model/plan.js';
import type { Save } from '../../model/save.js';
import { autosave } from '../../saves/autosave.js';
import { PLAIN_STORE } from '../../store/folder.js';
import { repositoryAt } from '../../workspace/git/repository.js';
import { Faults } from '../faults.js';
import { mainCheckout, requireBelowHome } from '../location.js';
import type { ProjectSite } from '../project-site.js';
import { foundAgents, namedAgent, plannedAgent, wiredAgents } from './chosen-agents.js';
import { excludeWiring } from './excludes.js';
import { writeLauncher } from './launcher.js';
import { forEachServer } from './own-server.js';
import { speedUpHooks } from './program.js';
import { installSkill } from './skill.js';

export interface InitResult {
  root: string;
  agents: string[];
  /** True where no agent was named or found, so the most usual one was set up. */
  isGuess: boolean;
  /** The files that were made or changed. Empty where all was in place. */
  changed: string[];
  launcher: string;
  /** What the user must approve in an agent before it runs the hooks. */
  approvals: { agent: string; step: string }[];
  /** The head, after saving whatever was unsaved. */
  save: Save;
  warnings: string[];
}

export const OUTSIDE_GIT =
  "Outside a git repository, an agent finds the hooks only when it is started in the project's top folder. The plugin has no such limit.";

type Wired = Omit<InitResult, 'root' | 'save' | 'isGuess'>;

async function wireOne(
  root: string,
  agent: AgentAdapter,
  launcher: string,
): Promise<Omit<Wired, 'launcher' | 'agents'>> {
  const wiring = await agent.wiring();
  const { changed, warnings } = wiring.install(root, launcher);
  const skill = installSkill(root, wiring);
  const owned = wiring.owned(root);
  const tracked = (await repositoryAt(root)?.git.fields(['ls-files', '-z', '--', wiring.settingsPath, ...owned])) ?? [];
  const shared = changed.filter((path) => !owned.includes(path) && !isAbsolute(path));
  return {
    changed: [...changed, ...skill.changed],
    approvals: (wiring.approvals?.(root) ?? []).map((step) => ({ agent: agent.name, step })),
    warnings: [
      ...warnings,
      ...skill.warnings,
      ...wiring.problems(root),
      ...tracked
        .filter((path) => owned.includes(path))
        .map(
          (path) =>
            `Git tracks ${path}, so it shows as changed. It now holds this machine's hooks; do not commit that.`,
        ),
      ...shared.map(
        (path) =>
          `${path} is your own file, so git shows Quicksave's entries in it. They do nothing where Quicksave is not set up.`,
      ),
    ],
  };
}

/** With `mayLeaveOut`, one agent's broken settings keep no other from being set up. */
async function wire(root: string, agents: readonly AgentAdapter[], { mayLeaveOut = false } = {}): Promise<Wired> {
  const wired: Wired = { agents: [], launcher: writeLauncher(), changed: [], approvals: [], warnings: [] };
  try {
    for (const agent of agents) {
      try {
        const { changed, approvals, warnings } = await wireOne(root, agent, wired.launcher);
        wired.agents.push(agent.name);
        wired.changed.push(...changed);
        wired.approvals.push(...approvals);
        wired.warnings.push(...warnings);
      } catch (error) {
        const isLastHope = wired.agents.length === 0 && agent === agents.at(-1);
        if (!mayLeaveOut || isLastHope || !(error instanceof QuicksaveError)) throw error;
        wired.warnings.push(`${agent.title} was not set up. ${messageAndHint(error)}`);
      }
    }
  } finally {
    wired.changed.push(...(await excludeWiring(root)).map((path) => relativeTo(root, path) ?? path));
  }
  if (!repositoryAt(root)) wired.warnings.push(OUTSIDE_GIT);
  // Several agents share one skill, and would each warn of it.
  return { ...wired, warnings: [...new Set(wired.warnings)] };
}

/** Puts the hooks back after something, such as `git clean -x` or a load, has taken them away. */
export async function rewire(site: ProjectSite, agents: readonly string[]): Promise<string[]> {
  return (await wire(site.root, agents.map(namedAgent))).changed;
}

/** The agents that were named, or else the plan's and all that are found. */
function agentsToWire(root: string, names: readonly string[], plan: Plan): AgentAdapter[] {
  if (names.length > 0) return [...new Set(names.map(namedAgent))];
  const wanted = [plannedAgent(plan), ...foundAgents(root), ...wiredAgents(root)];
  return AGENTS.filter((agent) => wanted.includes(agent));
}

export async function init(site: ProjectSite, names: readonly string[]): Promise<InitResult> {
  const chosen = agentsToWire(site.root, names, await site.readPlan());
  const agents = chosen.length > 0 ? chosen : AGENTS.slice(0, 1);
  requireBelowHome(site.root);
  // Says that a project starts here, whatever stores lie below.
  if (!repositoryAt(site.root)) mkdirSync(join(site.root, PLAIN_STORE, '..'), { recursive: true });
  const wired = await wire(site.root, agents, { mayLeaveOut: names.length === 0 });
  const wirings = await Promise.all(wired.agents.map((name) => namedAgent(name).wiring()));
  const servers = await forEachServer(wirings, 'registered', (server) =>
    server.register(mainCheckout(site.root), wired.launcher),
  );
  wired.changed.push(...servers.changed);
  wired.warnings.push(...servers.warnings);
  await speedUpHooks();
  // The first save reads the most, so it is made here, where there is no deadline.
  return site.run('write', async (draft) => {
    await autosave(site, draft, { trigger: 'init' }, true);
    const faults = new Faults(site.root);
    faults.prepare();
    faults.noteRecovery();
    const save = site.timeline().describe(site.timeline().get());
    return { root: site.root, isGuess: chosen.length === 0, ...wired, save };
  });
}
