// What needs many turns or several sittings, and so has a stand-in for its agent.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { machines, twoClones } from './support/machine.mjs';
import { RUN, supervisor, withRun } from './support/runs.mjs';
import { sitting, standIn, turnsOn } from './support/stand-in.mjs';

const [LIST, STATE] = [`${RUN}/feature_list.json`, `${RUN}/state.json`];
const KILL_ONCE = '[ -e ~/killed ] || { touch ~/killed; kill -9 $PPID; }';

test('a doer that keeps reverting a tracked run opens no skipped item, and no blocked one for ever', () => {
  const { a } = machines();
  const project = withRun(a.repository(), { items: 4 });
  project.git('add', '.');
  project.write({ [LIST]: project.read(LIST).replace('pending', 'skipped') });
  standIn(a, { doer: 'git checkout --quiet .; [ $item = 2 ] && echo Done. || echo BLOCKED: no' });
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

test("a person's look changes no work, and their edit during the review only has it judged again", () => {
  const { a } = machines();
  const project = withRun(a.repository());
  standIn(a, { evaluator: `touch .DS_Store ${RUN}/.progress.md.swp; [ -e ~/edited ] || touch ~/edited mine.txt` });
  expect(sitting(project, '--allow-writes')).toMatchObject({ status: 'completed', failures: [] });
  expect(turnsOn(a)).toEqual(['1', 'review', 'review']);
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

test('no load or undo takes the files from under a live supervisor, and a dead one stops none', async () => {
  const { a } = machines();
  const project = withRun(a.repository());
  project.quicksave('save', 'start');
  project.write({ 'draft.txt': 'An idea\n' }).quicksave('load', 'start');
  standIn(a, { doer: 'echo 1 > part.txt; until [ -e ~/go ]; do sleep 0.05; done; kill -9 $PPID' });
  const { ended } = supervisor(project, {}, 'start', RUN, '--allow-writes');
  while (project.read('part.txt') === null) await sleep(20);
  for (const args of [['load', 'start'], ['load', 'start', '--replace'], ['load', 'start', '--path', '.'], ['undo']]) {
    expect(project.failure(...args)).toMatchObject({ exit: 3, code: 'busy' });
    expect(project.quicksave(...args, '--dry-run').warnings.join()).toContain('supervisor is at work');
  }
  project.quicksave('load', 'start', '--worktree', '../beside');
  expect([project.read('part.txt'), project.read('draft.txt')]).toEqual(['1\n', null]);
  a.home.write({ go: '' });
  await ended;
  project.quicksave('load', 'start');
  expect(project.read('part.txt')).toBe(null);
});

test('no uninstall takes the hooks from under a live supervisor, in its worktree or from another', async () => {
  const { a } = machines();
  const main = a.repository();
  for (const name of ['busy', 'idle']) main.git('worktree', 'add', `../${name}`);
  const [busy, idle] = [withRun(main.inside('../busy')), main.inside('../idle')];
  standIn(a, { doer: 'touch ~/at; until [ -e ~/go ]; do sleep 0.05; done; echo Done.' });
  main.quicksave('init', '--agent', 'claude-code');
  const { ended } = supervisor(busy, {}, 'start', RUN);
  while (a.home.read('at') === null) await sleep(20);
  // Claude Code reads the main checkout's hooks in every worktree.
  for (const [project, ...flags] of [[busy], [busy, '--purge'], [main], [idle, '--purge']])
    expect(project.failure('uninstall', ...flags)).toMatchObject({ exit: 3, code: 'busy' });
  idle.quicksave('uninstall');
  a.home.write({ go: '' });
  expect((await ended).status).toBe('completed');
  expect(main.quicksave('uninstall', '--purge').purged).not.toBe(null);
});

test('a run that git brought is unverified until it is judged, and its trace has the name of its machine', () => {
  const { a, b } = machines();
  a.env.QUICKSAVE_MACHINE = 'laptop';
  const here = withRun(a.repository());
  standIn(a);
  sitting(here);
  expect(here.read(`${RUN}/trace.log`)).toContain('A sitting begins on laptop,');
  here.git('add', '.');
  here.git('commit', '--message', 'The run');
  here.git('worktree', 'add', '../beside');
  expect(here.inside('../beside').quicksave('run', 'status', RUN).status).toBe('completed');
  const there = b.clone(here);
  expect(there.quicksave('run', 'status', RUN)).toMatchObject({
    status: 'unverified',
    reason: expect.stringMatching(/says completed.*run evaluate/),
    verdict: null,
  });
  standIn(b);
  expect(there.quicksave('run', 'evaluate', RUN).status).toBe('completed');
});

test('a run takes over the prompts that wait in a removed worktree, and an export carries them until then', () => {
  const { here, there } = twoClones();
  const beside = (name) => {
    here.git('worktree', 'add', `../${name}`);
    return here.inside(`../${name}`);
  };
  const [gone, kept] = [withRun(withRun(beside('gone')), { run: 'other' }), beside('kept')];
  gone.quicksave('queue', 'add', 'For any');
  gone.quicksave('queue', 'add', 'For this', '--run', RUN);
  gone.quicksave('queue', 'add', 'For another', '--run', 'other');
  kept.quicksave('queue', 'add', 'Not ours');
  here.git('worktree', 'remove', '--force', '../gone');
  there.quicksave('load', here.export());
  expect(there.quicksave('queue').map(({ prompt }) => prompt)).toEqual(['For any', 'For this', 'For another']);
  standIn(here.machine);
  expect(sitting(withRun(here))).toMatchObject({
    status: 'completed',
    items: [{ id: 'F001' }, { title: 'For any' }, { title: 'For this' }],
    told: expect.stringContaining('Took over 2 queued prompts'),
  });
});
