// Built as a file of its own, since `yaml` and `zod` are slow to load. So problems are returned, and never thrown.
import type { Plan, PlanProblem } from '../model/plan.js';
import { replaceReferences } from '../model/references.js';
import { isWordy } from '../secrets/values.js';
import { credentialsInField, evidentCredentials, settingsIn } from './credentials.js';
import { isHolaboss, isMapping } from './import/holaboss.js';
import { faultsOf } from './issues.js';
import { fieldsIn } from './servers.js';
import { planShape } from './shape.js';
import { type Fault, YamlFile } from './yaml-file.js';

export type Compiled = { plan: Plan; problems: [] } | { plan: null; problems: PlanProblem[] };

const MOST_PROBLEMS = 10;
const USE_A_NAME = 'Write "{env:NAME}" in its place, and set NAME in your environment. The plan is meant to be shared.';

/** A key with nothing after it, as when its items are commented out, has its default. */
function withoutBlanks(value: unknown, depth: number): unknown {
  if (!isMapping(value) || depth === 0) return value;
  const kept = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(kept.map(([key, item]) => [key, withoutBlanks(item, depth - 1)]));
}

function credentialFaults({ mcpServers, setup }: Plan): Fault[] {
  const inServers = Object.entries(mcpServers).flatMap(([name, server]) =>
    fieldsIn(server)
      .filter((field) => credentialsInField(field, 'certain').length > 0)
      .map(({ path }) => ['mcpServers', name, ...path]),
  );
  const inSetup = setup.flatMap((command, index) => {
    const literal = replaceReferences(command, () => '$X');
    const isShaped = evidentCredentials(literal).length > 0;
    // A word or a path is more often a local database's password, or a key's file, than a secret.
    const isNamed = settingsIn(literal)
      .flatMap(({ name, value }) => credentialsInField({ path: [], name, value }, 'certain'))
      .some(({ value }) => !isWordy(value) && /^[\w+=~-]{8,}$/.test(value));
    return isShaped || isNamed ? [['setup', index]] : [];
  });
  return [...inServers, ...inSetup].map((path) => ({ path, cause: 'holds a credential', hint: USE_A_NAME }));
}

/** One in a comment, or anywhere else, would still be committed, and would keep the plan out of an export. */
function strayCredentials(yaml: YamlFile): PlanProblem[] {
  return evidentCredentials(yaml.text).map(({ value, label }) =>
    yaml.problem(yaml.text.indexOf(value), null, `it holds a credential (${label})`, USE_A_NAME),
  );
}

export function compilePlan(file: string, bytes: Buffer): Compiled {
  const yaml = new YamlFile(file, bytes);
  const refuse = (problems: PlanProblem[]): Compiled => ({
    plan: null,
    problems: problems.toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0)).slice(0, MOST_PROBLEMS),
  });
  if (yaml.problems.length > 0) return refuse(yaml.problems);
  if (isHolaboss(yaml.value))
    return refuse([
      yaml.problem(null, null, 'this is a Holaboss workspace file', 'Run `quicksave plan import` to convert it.'),
    ]);

  const stray = strayCredentials(yaml);
  const { data, error } = planShape.safeParse(withoutBlanks(yaml.value ?? {}, 3), { reportInput: true });
  // A credential may stand where a key should, and the other messages name keys.
  if (error) return refuse(stray.length > 0 ? stray : faultsOf(error.issues).map((fault) => yaml.problemAt(fault)));
  const { version: _version, agent, ...rest } = data;
  const plan: Plan = { ...rest, agent: typeof agent === 'string' ? { name: agent } : (agent ?? null) };
  const keyed = credentialFaults(plan).map((fault) => yaml.problemAt(fault));
  const problems = [...keyed, ...stray.filter(({ line }) => !keyed.some((problem) => problem.line === line))];
  return problems.length > 0 ? refuse(problems) : { plan, problems: [] };
}
