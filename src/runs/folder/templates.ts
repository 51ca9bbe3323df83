// What a new run's files hold.

import { lineFor, timestamp } from '../../model/trace.js';
import type { RunFile } from './files.js';
import { asOneLine } from './markdown.js';
import contract from './templates/contract.md';
import evaluator from './templates/evaluator.md';
import progress from './templates/progress.md';

export interface NewRun {
  title: string;
  runId: string;
  owner: string;
  mode: string;
}

const AXES = [
  ['functionality', '0.35', 'It does what the objective asks, and every assertion holds.'],
  ['maintainability', '0.20', 'The next person can understand it and change it.'],
  ['verification', '0.20', 'Checks were run on the final state, and their output was kept.'],
  ['craft', '0.15', 'Edge cases, names and messages have had care.'],
  ['originality', '0.10', 'The approach was chosen for this problem.'],
];

export function runIdFrom(name: string): string {
  const id = name.trim().replace(/[^\w.-]+/g, '-');
  return id.replace(/^[-._]+|[-._]+$/g, '').toLowerCase() || 'loop';
}

export function newState({ title, runId, mode }: NewRun, at: string): Record<string, unknown> {
  return {
    schema_version: 1,
    run_id: runId,
    title,
    status: 'draft',
    mode,
    iteration: 0,
    restart_count: 0,
    current_owner_role: 'planner',
    current_bottleneck: 'unknown',
    harness_retirement_candidates: [],
    roles: { planner: 'me', generator: 'agent', evaluator: 'separate_reviewer', integrator: 'me', reflector: 'me' },
    verification: { last_command: null, last_status: 'not_run', last_evidence: null },
    timestamps: { created_at: at, updated_at: at },
  };
}

export function newFiles(details: NewRun): Record<RunFile, string> {
  const { title, runId, owner, mode } = details;
  const at = timestamp();
  const values: Record<string, string> = {
    ...{ title: asOneLine(title), runId, owner: asOneLine(owner), mode: asOneLine(mode), at },
    scores: AXES.map(([name, weight]) => `| ${name} | ${weight} | pending | |`).join('\n'),
  };
  const filled = (template: string): string => template.replace(/{{(\w+)}}/g, (_, key: string) => values[key] ?? '');
  const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;
  const item = {
    id: 'F001',
    title: 'Replace with the first piece of work',
    status: 'pending',
    owner_role: 'generator',
    files: [],
    verification: 'Replace with the check that shows it is done',
  };
  const axes = AXES.map(
    ([name, weight, text]) => `  - name: ${name}\n    weight: ${weight}\n    description: "${text}"\n`,
  );
  return {
    'contract.md': filled(contract),
    'feature_list.json': json({ schema_version: 1, run_id: runId, features: [item] }),
    'progress.md': filled(progress),
    'state.json': json(newState(details, at)),
    'rubric.yaml': `schema_version: 1\nrun_id: "${runId}"\npass_threshold: 0.82\naxes:\n${axes.join('')}references:\n  good: []\n  bad: []\n`,
    'trace.log': `# time | kind | actor | summary\n${lineFor({ kind: 'init', actor: 'quicksave', summary: `Began the history of ${runId}` }, at)}\n`,
    'evaluator.md': filled(evaluator),
  };
}
