// What this machine lacks for a project as it is, or as a load will leave it.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { AGENTS } from '../../agents/registry.js';
import type { AgentSetup } from '../../model/agent-setup.js';
import { messageOf } from '../../model/errors.js';
import { MIB } from '../../model/limits.js';
import { relativeTo } from '../../model/paths.js';
import { type Lack, type McpServer, OUR_SERVER, PLAN_FILE, type Plan } from '../../model/plan.js';
import type { Draft, ObjectId, Objects } from '../../model/storage.js';
import { count } from '../../model/text.js';
import { expectedUserFiles, userFileLacks } from '../../plan/bucket.js';
import { agentLacks, programsAndVariables } from '../../plan/lacks.js';
import { enabledServers, isWellTyped } from '../../plan/servers.js';
import { agentNamed } from '../../sessions/manifest.js';
import type { ProjectSite } from '../project-site.js';
import { agentsInUse, wiredAgents } from '../setup/chosen-agents.js';

export interface Lacks {
  missing: Lack[];
  warnings: string[];
}

/** The files that a load writes, with null for those that it deletes. */
export interface Foreseen {
  files: ReadonlyMap<string, ObjectId | null>;
  objects: Objects;
}

const MAX_SETTINGS_BYTES = 4 * MIB;

export function bytesOf(root: string, path: string, foreseen?: Foreseen): Buffer | null {
  const object = foreseen?.files.get(path);
  if (foreseen && object !== undefined)
    return object && foreseen.objects.size(object) <= MAX_SETTINGS_BYTES ? foreseen.objects.readAll(object) : null;
  const stats = statSync(join(root, path), { throwIfNoEntry: false });
  return stats?.isFile() && stats.size <= MAX_SETTINGS_BYTES ? readFileSync(join(root, path)) : null;
}

/** The servers that an agent's own file lists. A broken file is only worth a warning. */
function configuredServers(root: string, plan: Plan, setup: AgentSetup, flags: string, foreseen?: Foreseen) {
  try {
    const bytes = bytesOf(root, setup.serversFile, foreseen) ?? Buffer.alloc(0);
    const listed = Object.entries(setup.readServers(setup.serversFile, bytes, root)?.servers ?? {});
    const { changes, warnings } = setup.editServers(root, bytes, plan.mcpServers);
    const names = changes.map(({ server }) => server).join(', ');
    return {
      servers: listed.filter(([name, server]) => name !== OUR_SERVER && isWellTyped(server)),
      warnings: names
        ? [
            ...warnings,
            `${setup.serversFile} differs from the plan for ${names}. Run \`quicksave plan apply${flags}\`.`,
          ]
        : warnings,
    };
  } catch (error) {
    return { servers: [], warnings: [`${messageOf(error)} Its servers were not checked.`] };
  }
}

/** Programs, variables and the agent. */
export async function lacksFor(root: string, plan: Plan, foreseen?: Foreseen): Promise<Lacks> {
  const willExist = (path: string): boolean | undefined => {
    const object = foreseen?.files.get(relativeTo(root, path) ?? '');
    return object === undefined ? undefined : object !== null;
  };
  const own = plan.agent && agentNamed(AGENTS, plan.agent.name);
  const agents = own ? [...new Set([own, ...wiredAgents(root)])] : agentsInUse(root);
  const setups = await Promise.all(agents.map((agent) => agent.setup()));
  const configured = setups.map((setup, at) =>
    configuredServers(root, plan, setup, at === 0 ? '' : ` --agent ${agents[at]?.name}`, foreseen),
  );
  const servers: [string, McpServer][] = [...enabledServers(plan), ...configured.flatMap((one) => one.servers)];
  const agent = plan.agent && agentLacks(plan.agent, own ? await own.setup() : null, { root, willExist });
  return {
    missing: [...(agent?.missing ?? []), ...programsAndVariables(plan, servers, { root, willExist })],
    warnings: [...(agent?.warnings ?? []), ...configured.flatMap(({ warnings }) => warnings)],
  };
}

export async function allLacks(root: string, plan: Plan, draft: Draft): Promise<Lacks> {
  const { missing, warnings } = await lacksFor(root, plan);
  return { missing: [...missing, ...(await userFileLacks(AGENTS, expectedUserFiles(draft)))], warnings };
}

/** Judged by the plan that the load brings, and by the present one where it brings none. */
export async function lacksAfterLoad(site: ProjectSite, foreseen: Foreseen, isForeign: boolean): Promise<Lacks> {
  const isBrought = foreseen.files.has(PLAN_FILE);
  const brought = isBrought
    ? (await import('../../plan/compile.js')).compilePlan(
        PLAN_FILE,
        bytesOf(site.root, PLAN_FILE, foreseen) ?? Buffer.alloc(0),
      )
    : null;
  const plan = brought?.plan ?? site.plan;
  const { missing, warnings } = await lacksFor(site.root, plan, foreseen);
  for (const { message, hint } of brought?.problems.slice(0, 1) ?? [])
    warnings.push(`The save's plan cannot be used. ${message} ${hint}`);
  if (isForeign && plan.setup.length > 0)
    warnings.push(
      `The plan has ${count(plan.setup.length, 'set-up command')}, and a load runs none. Read them with \`quicksave plan apply --dry-run\`; \`--setup\` runs them.`,
    );
  return { missing, warnings };
}
