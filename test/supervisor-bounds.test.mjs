// What needs many turns or several sittings, and so has a stand-in for its agent.
import { expect, test } from 'vitest';
import { machines } from './support/machine.mjs';
import { RUN, withRun } from './support/runs.mjs';
import { sitting, standIn, turnsOn } from './support/stand-in.mjs';

const [LIST, STATE] = [`${RUN}/feature_list.json`, `${RUN}/state.json`];
const KILL_ONCE = '[ -e ~/killed ] || { touch ~/killed; kill -9 $PPID; }';

test('a doer that keeps reverting a tracked run opens no skipped item, and no blocked one for ever', () => {
  const { a } = machines();
  const project = withRun(a.repository(), { items: 4 });
  project.git('add', '.');
  project.write({ [LIST]: project.read(LIST).replace('pending', 'skipped') });
  standIn(a, { doer: 'git checkout --quiet .; [ $item = 2 ] || echo BLOCKED: no' });
  expect(sitting(project, '--allow-writes')).toMatchObject({ code: 5, reason: expect.stringContaining('F003, F004') });
  expect(turnsOn(a).join('')).toBe('2343434');
  expect(JSON.parse(project.read(STATE))).toMatchObject({ iteration: 1, quicksave_run: expect.any(String) });
});

test('an evaluator that fails in a new way each time is given up', () => {
  const { a } = machines();
  const project = withRun(a.repository());
  standIn(a, { evaluator: 'wc -l < ~/turns | tr 0-9 g-p >&2; kill $$' });
  const run = sitting(project, '--retry-wait', '0.01s');
  expect(run).toMatchObject({ code: 1, reason: expect.stringContaining('evaluator failed 5 times') });
});

test("a read-only run is blamed for a turn that was cut off, but not for an earlier sitting's work or a person's look", () => {
  const { a } = machines();
  const project = withRun(a.repository(), { items: 2 });
  standIn(a, { doer: 'touch part.txt; kill -9 $PPID' });
  sitting(project);
  expect(sitting(project).failures).toMatchObject([
    { kind: 'read-only', message: expect.stringContaining('part.txt') },
  ]);
  project.write({ [LIST]: project.read(LIST).replace('in-progress', 'skipped') });
  standIn(a, { doer: `touch .DS_Store; ${KILL_ONCE}`, evaluator: `touch ${RUN}/.progress.md.swp` });
  sitting(project);
  expect(sitting(project)).toMatchObject({ status: 'completed', failures: { length: 1 } });
});

test('the three resume files carry a run on, and it says what it had to make up', () => {
  const { a, b } = machines();
  const [here, there] = [withRun(a.folder()), b.folder()];
  standIn(a, { doer: KILL_ONCE });
  sitting(here);
  for (const path of [`${RUN}/contract.md`, `${RUN}/progress.md`, STATE]) there.write({ [path]: here.read(path) });
  standIn(b);
  const run = sitting(there);
  expect(run).toMatchObject({ status: 'completed', restartCount: 1, items: [{ title: 'All the parts exist.' }] });
  expect(run.told).toMatch(/now the template's: .*feature_list.json.*rubric.yaml/);
});
