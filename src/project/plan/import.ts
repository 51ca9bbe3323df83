import { existsSync, mkdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { AGENTS } from '../../agents/registry.js';
import type { AgentSetup, FoundServers } from '../../model/agent-setup.js';
import { QuicksaveError } from '../../model/errors.js';
import { relativeTo } from '../../model/paths.js';
import { PLAN_FILE } from '../../model/plan.js';
import { type Extension, extendPlan } from '../../plan/import/extend.js';
import { isHolaboss, readHolaboss } from '../../plan/import/holaboss.js';
import { YamlFile } from '../../plan/yaml-file.js';
import { replaceUsersFile } from '../../store/replace-file.js';
import { absolutePath } from '../arguments.js';
import { requireBelowHome } from '../location.js';
import type { ProjectSite } from '../project-site.js';
import { keepCopy, readPlanFile, requirePlan, unusable } from './file.js';

export interface PlanImportOptions {
  /** An agent's MCP configuration or a Holaboss `workspace.yaml`. By default, all of those that the project has. */
  file?: string;
  dryRun?: boolean;
}

export interface PlanImportResult extends Extension {
  file: string;
  /** The files that had something to import. */
  sources: string[];
  /** The plan after the import, or null where it does not change. */
  text: string | null;
  /** A private copy of a Holaboss file that was converted in place. */
  backup: string | null;
  dryRun: boolean;
}

const HOLABOSS_FILE = 'workspace.yaml';
const NOTHING = Buffer.alloc(0);

const isFile = (path: string): boolean => Boolean(statSync(path, { throwIfNoEntry: false })?.isFile());

function fromHolaboss(file: string, bytes: Buffer): FoundServers | null {
  const { problems, value } = new YamlFile(file, bytes);
  if (problems.length > 0) throw unusable(problems);
  return isHolaboss(value) ? readHolaboss(file, value) : null;
}

function namedSource(site: ProjectSite, given: string, setups: readonly AgentSetup[]): FoundServers {
  const path = absolutePath(site, given);
  if (!isFile(path)) throw new QuicksaveError('not-found', `There is no file ${path}.`, 'Check the path.');
  const [file, bytes] = [relativeTo(site.root, path) ?? path, readFileSync(path)];
  // Agents share a key such as `mcpServers`, but not all that may be under it.
  const owners = setups.filter(({ serversFile }) => file.endsWith(serversFile));
  const found = /\.ya?ml$/i.test(file)
    ? fromHolaboss(file, bytes)
    : (owners.length > 0 ? owners : setups).map((setup) => setup.readServers(file, bytes, site.root)).find(Boolean);
  if (found) return found;
  const hint = 'Name a JSON file with "mcpServers" in it, or a Holaboss workspace.yaml.';
  throw new QuicksaveError('bad-settings', `${file} lists no MCP servers for this project.`, hint);
}

function ownSources(root: string, setups: readonly AgentSetup[]): FoundServers[] {
  const read = (file: string): Buffer => (isFile(resolve(root, file)) ? readFileSync(resolve(root, file)) : NOTHING);
  const ofAgents = setups.flatMap((setup) =>
    [setup.otherServersFiles ?? [], setup.serversFile, setup.userSettingsFile?.() ?? []]
      .flat()
      .map((file) => setup.readServers(file, read(file), root)),
  );
  // Other tools use this name too, and their files are none of our business.
  const bytes = read(HOLABOSS_FILE);
  const ofHolaboss = /(mcp|tool)_registry/.test(bytes.toString()) ? fromHolaboss(HOLABOSS_FILE, bytes) : null;
  return [...ofAgents, ofHolaboss].filter((found) => found !== null);
}

function writePlan(root: string, text: string): void {
  const path = join(root, PLAN_FILE);
  const target = existsSync(path) ? realpathSync(path) : path;
  mkdirSync(dirname(target), { recursive: true });
  replaceUsersFile(target, text);
}

export async function importPlan(
  site: ProjectSite,
  { file, dryRun = false }: PlanImportOptions,
): Promise<PlanImportResult> {
  const { root } = site;
  requireBelowHome(root);
  const setups = await Promise.all(AGENTS.map((agent) => agent.setup()));
  const before = readPlanFile(root) ?? NOTHING;
  const inPlace = fromHolaboss(PLAN_FILE, before);
  const others = file === undefined ? ownSources(root, setups) : [namedSource(site, file, setups)];
  const sources = [...(inPlace ? [inPlace] : []), ...others.filter((source) => source.file !== PLAN_FILE)];
  const base = inPlace ? NOTHING : before;
  const { text: extended, ...extension } = extendPlan(new YamlFile(PLAN_FILE, base), requirePlan(base), sources, root);
  const text = extension.added.length > 0 || inPlace ? extended : null;
  // Nothing is shown or written that would not pass as a plan, and so nothing with a credential left in it.
  if (text !== null) requirePlan(Buffer.from(text));
  const backup = inPlace && !dryRun ? await keepCopy(site, PLAN_FILE, before) : null;
  if (text !== null && !dryRun) writePlan(root, text);
  return { file: PLAN_FILE, sources: sources.map((source) => source.file), ...extension, text, backup, dryRun };
}
