// The failures are worded, and ordered, as the durable-state skill's tool has them, since scripts read them.
import { basename, join } from 'node:path';
import { headOf } from '../../model/text.js';
import { entryOf, isComment, linesOf, TRACE } from '../../model/trace.js';
import { allowedEffectsIn, assertionsIn, objectiveIn, verifyIn } from './contract.js';
import { listedIn } from './features.js';
import { RESUME_FILES, RUN_FILES, type RunFile, readText, statOf, unlessBroken } from './files.js';
import { stateIn } from './json.js';
import { Markdown } from './markdown.js';
import { isPlaceholderItem } from './placeholders.js';
import { rubricIn, weightsProblem } from './rubric.js';
import { newState } from './templates.js';

export interface Findings {
  warnings: string[];
  failures: string[];
}

const STATE_KEYS = Object.keys(newState({ title: '', runId: '', owner: '', mode: '' }, '')).sort();
/** All that the other tool takes for a weight. */
const PLAIN_WEIGHT = /^[ \t]*weight:[ \t]*(\d+(?:\.\d+)?)[ \t]*$/gm;

export const NEVER_WRITTEN: readonly RunFile[] = [TRACE, 'evaluator.md'];

/** The other tool's `init` stops before its last two files. */
export function isHalfMade(folder: string): boolean {
  const has = (name: string): boolean => statOf(join(folder, name)) !== undefined;
  return RESUME_FILES.every(has) && !NEVER_WRITTEN.some(has);
}

function problemIn(read: () => unknown): string[] {
  const problems: string[] = [];
  unlessBroken(read, (problem) => problems.push(problem));
  return problems;
}

type Check = (text: string, found: Findings, folder: string) => void;

const checkState: Check = (text, { warnings, failures }, folder) => {
  const state = stateIn(text);
  const missing = STATE_KEYS.filter((key) => !(key in state));
  if (missing.length > 0) failures.push(`state.json missing keys: ${missing.join(', ')}`);
  const id = typeof state.run_id === 'string' ? state.run_id : (JSON.stringify(state.run_id ?? undefined) ?? 'None');
  if (id !== basename(folder))
    warnings.push(`state.json run_id \`${id}\` differs from folder name \`${basename(folder)}\``);
};

const checkFeatures: Check = (text, { warnings }) => {
  const items = listedIn(text);
  if (items.some(({ isPlaceholder }) => isPlaceholder)) warnings.push('feature_list.json still has a placeholder item');
  for (const { feature, unknownStatus } of items)
    if (unknownStatus && feature.status === 'pending')
      warnings.push(
        `feature_list.json item ${feature.id} has the unknown status \`${headOf(unknownStatus, 60)}\`, taken as pending`,
      );
};

/** A rubric passes if it is sound as YAML, or by the other tool's scan of its text. */
const checkRubric: Check = (text, { warnings, failures }) => {
  const weights = weightsProblem([...text.matchAll(PLAIN_WEIGHT)].map(([, weight]) => Number(weight)));
  const scanned = [weights ?? [], text.includes('pass_threshold:') ? [] : 'rubric.yaml missing pass_threshold'].flat();
  const parsed = problemIn(() => rubricIn(text));
  if (scanned.length === 0) warnings.push(...parsed.map((problem) => `${problem}, so the run cannot be scored`));
  else if (parsed.length > 0) failures.push(...scanned);
  else
    warnings.push(
      'rubric.yaml would fail in agent_loop.py, which needs each `weight: 0.5` alone on its line, in lower case',
    );
};

const checkTrace: Check = (text, { warnings, failures }) => {
  const lines = linesOf(text).filter((line) => !isComment(line));
  if (lines.length === 0) warnings.push('trace.log has no history entries yet');
  const bad = lines.find((line) => !entryOf(line));
  if (bad !== undefined) failures.push(`trace.log line does not match append-only format: ${headOf(bad, 1000)}`);
};

const checkContract: Check = (text, { warnings }) => {
  const contract = new Markdown(text);
  if (objectiveIn(contract) === null) warnings.push('contract.md has no Objective, or only the placeholder');
  if (assertionsIn(contract).some(isPlaceholderItem)) warnings.push('contract.md still has a placeholder assertion');
  if (verifyIn(contract) === null)
    warnings.push('contract.md has no command in a fenced block under How To Verify, or only the placeholder');
  warnings.push(...problemIn(() => allowedEffectsIn(contract)));
};

const CHECKS: [RunFile, Check][] = [
  ['state.json', checkState],
  ['feature_list.json', checkFeatures],
  ['rubric.yaml', checkRubric],
  [TRACE, checkTrace],
  ['contract.md', checkContract],
];

/** `shown` is how the folder is named in a message. */
export function checkFolder(folder: string, shown: string): Findings {
  if (!statOf(folder)?.isDirectory()) return { warnings: [], failures: [`missing run dir: ${shown}`] };
  const found: Findings = { warnings: [], failures: [] };
  const { warnings, failures } = found;
  const excused = isHalfMade(folder) ? NEVER_WRITTEN : [];
  if (excused.length > 0)
    warnings.push(`${excused.join(' and ')} are not there yet; the first \`run trace\` makes them`);
  const texts = new Map<RunFile, string | null>();
  for (const name of RUN_FILES.filter((one) => !excused.includes(one))) {
    failures.push(...problemIn(() => texts.set(name, readText(folder, name))));
    if (texts.get(name) === null) failures.push(`missing required file: ${name}`);
    else if (texts.get(name)?.trim() === '') failures.push(`empty required file: ${name}`);
  }
  if (!statOf(join(folder, 'artifacts'))?.isDirectory()) failures.push('missing artifacts/ directory');
  for (const [name, check] of CHECKS) {
    const text = texts.get(name);
    if (typeof text === 'string') failures.push(...problemIn(() => check(text, found, folder)));
  }
  return found;
}
