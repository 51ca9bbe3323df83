import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { AgentSetup, ServerChange } from '../../model/agent-setup.js';
import { QuicksaveError } from '../../model/errors.js';
import { type Lack, PLAN_FILE, type Plan } from '../../model/plan.js';
import { toShellForm } from '../../model/references.js';
import { enabledServers } from '../../plan/servers.js';
import { requireBelowHome } from '../location.js';
import type { ProjectSite } from '../project-site.js';
import { agentsInUse, namedAgent, plannedAgent } from '../setup/chosen-agents.js';
import { excludeWiring } from '../setup/excludes.js';
import { keepCopy, readPlanFile, requirePlan } from './file.js';
import { lacksFor } from './lacks.js';

export interface PlanApplyOptions {
  /** By default the plan's agent, or else the first that is in use. */
  agent?: string;
  /** Also runs the plan's set-up commands, in order, until one fails. They write to standard error. */
  setup?: boolean;
  dryRun?: boolean;
  /** Sees what is about to be done, if that is anything. Nothing is done unless it answers true. */
  confirm?: (intended: PlanApplyResult) => Promise<boolean>;
}

export interface PlanApplyResult {
  agent: string;
  /** The agent's MCP configuration, from the top of the project. */
  file: string;
  changes: ServerChange[];
  written: boolean;
  /** A private copy of the file as it was, where an entry was changed or removed. */
  backup: string | null;
  /** `exitCode` is null for a command that was not run. */
  setup: { command: string; exitCode: number | null }[];
  missing: Lack[];
  warnings: string[];
  dryRun: boolean;
}

const bytesAt = (path: string): Buffer => (existsSync(path) ? readFileSync(path) : Buffer.alloc(0));

function shadowWarnings(root: string, plan: Plan, setup: AgentSetup, file: string): string[] {
  try {
    const own = setup.readServers(file, bytesAt(resolve(root, file)), root)?.servers ?? {};
    return enabledServers(plan)
      .filter(([name]) => Object.hasOwn(own, name))
      .map(([name]) => `${file} has its own ${name} for this project, which the agent uses in place of the plan's.`);
  } catch {
    // Those settings are the agent's to complain about, and nothing here depends on them.
    return [];
  }
}

async function runCommand(command: string, root: string): Promise<number> {
  const child = spawn(toShellForm(command), { shell: true, cwd: root, stdio: ['inherit', 2, 2] });
  const [code] = (await once(child, 'close')) as [number | null];
  return code ?? 1;
}

export async function applyPlan(site: ProjectSite, options: PlanApplyOptions): Promise<PlanApplyResult> {
  const { root } = site;
  const { dryRun = false } = options;
  requireBelowHome(root);
  const source = readPlanFile(root);
  if (!source)
    throw new QuicksaveError('not-found', `There is no ${PLAN_FILE}.`, 'Write one, or run `quicksave plan import`.');
  const plan = requirePlan(source);
  const agent = options.agent === undefined ? (plannedAgent(plan) ?? agentsInUse(root)[0]) : namedAgent(options.agent);
  if (!agent) throw new QuicksaveError('bad-argument', 'No agent is chosen.', 'Name one with --agent.');
  const setup = await agent.setup();
  const path = join(root, setup.serversFile);
  const before = bytesAt(path);
  const edit = setup.editServers(root, before, plan.mcpServers);
  const rivals = [setup.otherServersFiles ?? [], setup.userSettingsFile?.() ?? []].flat();
  const lacking = async (): Promise<Lack[]> => (await lacksFor(root, plan)).missing;
  const intended: PlanApplyResult = {
    agent: agent.name,
    file: setup.serversFile,
    changes: edit.changes,
    written: false,
    backup: null,
    setup: plan.setup.map((command) => ({ command, exitCode: null })),
    missing: await lacking(),
    warnings: [...edit.warnings, ...rivals.flatMap((file) => shadowWarnings(root, plan, setup, file))],
    dryRun,
  };
  const hasWork = edit.changes.length > 0 || (options.setup && plan.setup.length > 0);
  if (dryRun || !hasWork || (await options.confirm?.(intended)) === false) return intended;

  if (!bytesAt(path).equals(before))
    throw new QuicksaveError('busy', `${setup.serversFile} has just been changed.`, 'Nothing was written. Try again.');
  const replaces = edit.changes.some(({ action }) => action !== 'add');
  const backup = replaces ? await keepCopy(site, path, before) : null;
  if (edit.changes.length > 0) {
    edit.write();
    await excludeWiring(root);
  }
  const steps = intended.setup.map((step) => ({ ...step }));
  for (const step of options.setup ? steps : []) {
    step.exitCode = await runCommand(step.command, root);
    if (step.exitCode !== 0) break;
  }
  return { ...intended, written: edit.changes.length > 0, backup, setup: steps, missing: await lacking() };
}
