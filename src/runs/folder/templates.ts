// What a new run's files hold.

import { lineFor, timestamp } from '../../model/trace.js';
import { allowedEffectsIn } from './contract.js';
import type { RunFile } from './files.js';
import type { NewItem } from './item-list.js';
import { asOneLine, Markdown } from './markdown.js';
import contract from './templates/contract.md';
import evaluator from './templates/evaluator.md';
import progress from './templates/progress.md';

export interface NewRun {
  title: string;
  runId: string;
  owner: string;
  mode: string;
  objective?: string;
  items?: readonly NewItem[];
  verify?: readonly string[];
  effects?: readonly string[];
}

/** The names are the other tool's. The descriptions suit writing as well as code. */
const AXES = [
  ['functionality', '0.35', 'Every item is there and does what the objective asks, for its reader or user.'],
  ['maintainability', '0.20', 'It is clear and well ordered, so the next person can follow it and change it.'],
  ['verification', '0.20', 'What can be checked holds: code passes its tests, and facts and links are right.'],
  ['craft', '0.15', 'The details have had care: wording and tone, or edge cases and names.'],
  ['originality', '0.10', 'It was made for this purpose, and is not generic.'],
];

function withTerms(text: string, { objective, verify, effects }: NewRun): string {
  let page = new Markdown(text);
  if (objective)
    page = page
      .withSection('Objective', objective)
      .withSection('Testable Assertions', '- [ ] The objective is met, and so is every item in `feature_list.json`.');
  if (verify) page = page.withScript('How To Verify', verify.join('\n'));
  if (effects) page = page.withField('allowed_effects', effects.join(', '));
  // It throws at a word that is no kind of effect.
  allowedEffectsIn(page);
  return page.text;
}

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
  const given = (details.items ?? []).map(({ title: name, description, isDone }, index) => ({
    ...{ id: `F${String(index + 1).padStart(3, '0')}`, title: name, description },
    ...{ status: isDone ? 'done' : 'pending', owner_role: 'generator' },
  }));
  const features = given.length > 0 || details.objective ? given : [item];
  const axes = AXES.map(
    ([name, weight, text]) => `  - name: ${name}\n    weight: ${weight}\n    description: "${text}"\n`,
  );
  return {
    'contract.md': withTerms(filled(contract), details),
    'feature_list.json': json({ schema_version: 1, run_id: runId, features }),
    'progress.md': filled(progress),
    'state.json': json(newState(details, at)),
    'rubric.yaml': `schema_version: 1\nrun_id: "${runId}"\npass_threshold: 0.82\naxes:\n${axes.join('')}references:\n  good: []\n  bad: []\n`,
    'trace.log': `# time | kind | actor | summary\n${lineFor({ kind: 'init', actor: 'quicksave', summary: `Began the history of ${runId}` }, at)}\n`,
    'evaluator.md': filled(evaluator),
  };
}
