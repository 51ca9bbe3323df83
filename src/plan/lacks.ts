// What a machine lacks for a plan. It only looks: no program is started.
import type { AgentSetup } from '../model/agent-setup.js';
import type { Lack, McpServer, Plan } from '../model/plan.js';
import { referencesIn, replaceReferences } from '../model/references.js';
import { isProgram, placesOf } from '../store/programs.js';
import { fieldsIn } from './servers.js';

export interface Surroundings {
  root: string;
  /** Whether a load is about to write (true) or delete (false) the file at this absolute path. */
  willExist(path: string): boolean | undefined;
}

export function findProgram(name: string, { root, willExist }: Surroundings): string | undefined {
  return placesOf(name, root).find((path) => willExist(path) ?? isProgram(path));
}

/** Each name once, with all that need it. */
function grouped(needs: [name: string, user: string][]): [name: string, users: string][] {
  const users = new Map<string, Set<string>>();
  for (const [name, user] of needs) users.set(name, (users.get(name) ?? new Set<string>()).add(user));
  return Array.from(users, ([name, all]) => [name, [...all].join(' and ')]);
}

export function programsAndVariables(plan: Plan, servers: [string, McpServer][], here: Surroundings): Lack[] {
  const needs = (names: string[], user: string) => names.map((name): [string, string] => [name, user]);
  const requiredIn = (text: string): string[] =>
    referencesIn(text).flatMap(({ name, fallback }) => (fallback === undefined ? name : []));
  const isUnset = (name: string): boolean => !process.env[name];
  const isAbsent = (program: string): boolean =>
    !requiredIn(program).some(isUnset) &&
    !findProgram(
      replaceReferences(program, ({ name, fallback = '' }) => process.env[name] ?? fallback),
      here,
    );
  const programs = grouped([
    ...needs(plan.tools, 'the plan'),
    ...servers.flatMap(([name, { command }]) => needs(command ? [command] : [], `the server ${name}`)),
  ]);
  const inServers = servers.flatMap(([name, server]) =>
    fieldsIn(server).flatMap(({ value }) => needs(requiredIn(value), `the server ${name}`)),
  );
  const otherwise = [...plan.secrets, ...[...plan.setup, ...plan.tools].flatMap(requiredIn)];
  const variables = grouped([
    ...inServers,
    ...needs(
      otherwise.filter((name) => !inServers.some(([used]) => used === name)),
      'the plan',
    ),
  ]);
  return [
    ...programs
      .filter(([program]) => isAbsent(program))
      .map(([path, users]): Lack => {
        const where = /[\\/]/.test(path) ? 'there or not executable' : 'on the PATH';
        return { kind: 'program', path, reason: `a program that is not ${where}, needed by ${users}` };
      }),
    ...variables
      .filter(([name]) => isUnset(name))
      .map(
        ([path, users]): Lack => ({ kind: 'variable', path, reason: `a variable that is not set, needed by ${users}` }),
      ),
  ];
}

function isOlder(version: string, least: string): boolean {
  const [have, want] = [version, least].map((text) => text.split('.').map((part) => Number.parseInt(part, 10)));
  const differences = (want ?? []).map((part, index) => (have?.[index] ?? 0) - part);
  return (differences.find((difference) => difference !== 0) ?? 0) < 0;
}

/** `setup` is null for an agent that this build does not know. */
export function agentLacks(
  { name, minVersion }: NonNullable<Plan['agent']>,
  setup: AgentSetup | null,
  here: Surroundings,
): { missing: Lack[]; warnings: string[] } {
  const lacking = (reason: string) => ({ missing: [{ kind: 'agent', path: name, reason } as const], warnings: [] });
  if (!setup) return lacking("the plan's agent, which this Quicksave does not know");
  const path = findProgram(setup.program, { ...here, willExist: () => undefined });
  if (!path) return lacking(`the plan's agent, whose program ${setup.program} is not on the PATH`);
  if (!minVersion) return { missing: [], warnings: [] };
  const version = setup.versionAt(path);
  if (version && isOlder(version, minVersion))
    return lacking(`version ${version} is installed, and the plan needs ${minVersion} or later`);
  const doubt = `The plan needs ${name} ${minVersion} or later, and this install does not show its version. Run \`${setup.program} --version\`.`;
  return { missing: [], warnings: version ? [] : [doubt] };
}
