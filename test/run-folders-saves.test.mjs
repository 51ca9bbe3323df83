// A run's folder in saves, loads and briefs.

import { appendFileSync, existsSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { open } from '../dist/index.js';
import { isRewritten, joinHistories } from '../src/workspace/runs/histories.ts';
import { HookedSession, useWarmHooks } from './support/hooks.mjs';
import { machines, scratch, twoClones } from './support/machine.mjs';

useWarmHooks();

const RUN = '.planning/loops/night';
const TOKEN = `ghp_${'wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx'}`;

/** The library on a folder, with what these tests do to one run in it. */
async function working(folder, run = RUN) {
  folder.machine.enter();
  const project = await open(folder.path);
  onTestFinished(() => project.close());
  const entries = () =>
    folder
      .read(`${run}/trace.log`)
      .trim()
      .split('\n')
      .slice(2)
      .map((line) => line.split(' | '));
  return Object.assign(project, {
    begin: () => project.runs.init(run, { title: 'Night' }),
    put: (name, text) => folder.write({ [`${run}/${name}`]: text }),
    get: (name) => folder.read(`${run}/${name}`),
    step: (summary, at) =>
      at
        ? appendFileSync(folder.at(run, 'trace.log'), `${at} | step | agent | ${summary}\n`)
        : project.runs.trace(run, { kind: 'step', summary }),
    history: () => entries().map(([, kind, , summary]) => (kind === 'load' ? kind : summary)),
    file: async (options) => (await project.export({ output: `${scratch()}/task.qsave`, ...options })).file,
    rewrites: async () => (await project.runs.check(run)).warnings.filter((text) => text.includes('rewritten')),
  });
}

describe.each([
  ['*.log is ignored', '*.log\n', RUN],
  ['all of it is ignored', '.planning/\n', RUN],
  ['it is ignored, in a place of its own', 'jobs\n', 'jobs/a night'],
])('a run, where %s', (_name, rules, run) => {
  it('goes to another machine and back, and is rewound but for its history', async () => {
    const { here, there } = twoClones({ '.gitignore': rules });
    const [a, b] = [await working(here, run), await working(there, run)];
    await a.begin();
    await a.step('one');
    a.put('artifacts/test.log', 'ok');
    const first = await a.save();
    const { file, ignored } = await a.export({ output: `${scratch()}/task.qsave` });
    expect(ignored.filter(({ reason }) => reason === 'it is ignored')).toEqual([]);
    expect((await b.load(file)).warnings).toEqual([]);
    expect([b.get('artifacts/test.log'), b.history()]).toEqual(['ok', ['one', 'load']]);

    // No `run` command is used here, so only the save can have told this machine of the folder.
    b.put('feature_list.json', '{"features":[]}');
    b.put('artifacts/later.log', 'new');
    await b.step('two', '2099-01-01T00:00:00Z');
    const changed = (await b.diff()).files.map(({ path }) => path);
    expect(changed).toEqual([`${run}/artifacts/later.log`, `${run}/feature_list.json`]);
    await a.load(await b.file());
    expect([a.get('feature_list.json'), a.history()]).toEqual(['{"features":[]}', ['one', 'load', 'two', 'load']]);

    await a.load(first.id);
    expect([a.get('feature_list.json'), a.get('artifacts/later.log')]).toEqual([expect.stringContaining('F001'), null]);
    await a.undo();
    expect([a.get('artifacts/later.log'), await a.rewrites()]).toEqual(['new', []]);
    expect(a.history()).toEqual(['one', 'load', 'two', 'load', 'load', 'load']);
  });
});

describe("a run's history", () => {
  it('outlasts a load from before the run, where git tracks it and has it staged', async () => {
    const { here, there } = twoClones();
    const [a, b] = [await working(here), await working(there)];
    const before = await a.save();
    await a.begin();
    await a.step('one');
    here.git('add', '.');
    here.git('commit', '-qm', 'run');
    const file = await a.file();
    await b.load(file);
    await b.step('staged');
    there.git('add', '.');
    await b.load(file);
    expect(b.history()).toEqual(['one', 'load', 'staged', 'load']);

    await a.load(before.id);
    expect([a.get('contract.md'), a.history()]).toEqual([null, ['one', 'load']]);
    await a.undo();
    expect([(await a.runs.check(RUN)).ok, a.history()]).toEqual([true, ['one', 'load', 'load']]);
  });

  it.each([[{}], [{ merge: true }]])(
    'is joined in order of time by a load with %o, with no conflict',
    async (options) => {
      const { here, there } = twoClones();
      const [a, b] = [await working(here), await working(there)];
      await a.begin();
      await b.load(await a.file());
      const at = (second) => `2099-01-01T00:00:0${second}Z`;
      for (const [side, summary, second] of [
        [a, 'a1', 1],
        [b, 'b2', 2],
        [b, 'b2', 2],
        [a, 'a3', 3],
        [b, 'b5', 5],
        [b, 'slow clock', 0],
      ])
        await side.step(summary, at(second));
      const file = await b.file();
      expect((await a.load(file, options)).conflicts).toEqual([]);
      const joined = ['load', 'a1', 'b2', 'b2', 'a3', 'b5', 'slow clock', 'load'];
      expect([a.history(), await a.rewrites()]).toEqual([joined, []]);
      await a.load(file, options);
      expect(a.history()).toEqual([...joined, 'load']);
    },
  );

  it('travels without its secrets, and comes home without doubles', async () => {
    const { here, there } = twoClones();
    const [a, b] = [await working(here), await working(there)];
    await a.begin();
    await a.step(`used ${TOKEN} to push`);
    here.git('add', '.');
    await b.load(await a.file());
    expect(b.history()).toEqual([expect.stringMatching(/^used \[REDACTED.*\] to push$/), 'load']);
    expect(there.run('git', ['grep', '--cached', TOKEN]).stdout).toBe('');
    await a.load(await b.file());
    expect([a.history(), await a.rewrites()]).toEqual([[`used ${TOKEN} to push`, 'load', 'load'], []]);
  });

  it('is left alone by a dry run, a load of other paths, and once the run is completed', async () => {
    const a = await working(machines().a.repository());
    await a.begin();
    a.put('state.json', '{"status":"completed"}');
    const { id } = await a.save();
    await a.load(id);
    a.put('state.json', '{"status":"running"}');
    await a.load(id, { dryRun: true });
    await a.load(id, { paths: ['README.md'] });
    expect(a.history()).toEqual([]);
    await a.load(id);
    expect(a.history()).toEqual(['load']);
  });

  it('is seen to be rewritten, and a load of it puts the entries back', async () => {
    const a = await working(machines().a.repository());
    await a.begin();
    for (const summary of ['one', 'two']) await a.step(summary);
    const { id } = await a.save();
    const whole = a.get('trace.log');
    const [head, init, one, two] = whole.split('\n');
    for (const [lines, warnings] of [
      [[`\ufeff${head}\r`, `${init}\r`, `${one}\r`, `${two}\r`, 'a | b | c | d'], 0],
      [[head, init, two, one], 1],
      [[head, init, one, 'a | b | c | d', two], 1],
      [[head, init, two], 1],
    ]) {
      a.put('trace.log', `${lines.join('\n')}\n`);
      expect(await a.rewrites()).toHaveLength(warnings);
    }
    await a.load(id, { paths: [`${RUN}/trace.log`] });
    expect([a.history(), await a.rewrites()]).toEqual([['one', 'two', 'load'], []]);
  });

  it('is not written through a link', async () => {
    const here = machines().a.repository();
    const a = await working(here);
    await a.begin();
    const { id } = await a.save();
    here.machine.home.write({ mine: 'mine' });
    a.put('trace.log', { symlink: here.machine.home.at('mine') });
    expect((await a.load(id)).warnings).toEqual([expect.stringContaining('trace.log was left as it is')]);
    expect(here.machine.home.read('mine')).toBe('mine');
  });

  it.each([['*.log\n'], ['jobs/\n']])('is kept in a plain folder that had no store, and ignores %j', async (rules) => {
    const here = machines().a.folder().write({ '.gitignore': rules });
    const a = await working(here, 'jobs/one');
    await a.begin();
    expect(existsSync(here.at('.quicksave/state/runtime.db'))).toBe(false);
    const { id } = await a.save();
    await a.step('one', '2099-01-01T00:00:00Z');
    a.put('progress.md', null);
    await a.load(id);
    expect([a.get('progress.md'), a.history()]).toEqual([expect.stringContaining('Night'), ['one', 'load']]);
  });

  it("leaves the rest of the project's ignored files ignored, when the run is at the top", async () => {
    const here = machines().a.repository({ '.gitignore': '*.log\n' }).write({ 'other.log': 'x' });
    const a = await working(here, '.');
    await a.runs.init('.', { title: 'Top', force: true });
    const logs = (await a.show((await a.save()).id)).files.filter(({ path }) => path.endsWith('.log'));
    expect(logs.map(({ path, change }) => `${change} ${path}`)).toEqual(['added trace.log', 'ignored other.log']);
  });
});

it('loses, doubles and reorders nothing when two machines have each joined the other, whatever their clocks say', () => {
  const lines = (name) =>
    fc
      .array(fc.nat(9), { maxLength: 4 })
      .map((seconds) =>
        seconds.map((second, index) => `2020-01-01T00:00:0${second}Z | step | agent | ${name}${index}`),
      );
  const load = (name) => `2020-01-01T00:00:09Z | load | quicksave | ${name}`;
  fc.assert(
    fc.property(...['shared', 'a', 'b', 'laterA', 'laterB'].map(lines), (shared, a, b, laterA, laterB) => {
      const ours = [...joinHistories([...shared, ...a], [...shared, ...b]), load('a'), ...laterA];
      const theirs = [...joinHistories([...shared, ...b], [...shared, ...a]), load('b'), ...laterB];
      const joined = joinHistories(ours, theirs);
      expect(joined.toSorted()).toEqual([...new Set([...ours, ...theirs])].sort());
      for (const side of [ours, [...shared, ...b], laterB])
        expect(joined.filter((line) => side.includes(line))).toEqual(side);
      expect(isRewritten(theirs.join('\n'), [...joined, load('again')].join('\n'))).toBe(false);
    }),
    { seed: 1, numRuns: 500 },
  );
});

it('leads the brief with the active run', async () => {
  const here = machines().a.repository();
  const project = await working(here);
  const lead = async (save) => (await project.brief(save)).sections.find(({ id }) => id === 'contract')?.text;
  expect(await lead()).toBeUndefined();
  for (const [name, year, status] of [
    ['old', 2090, 'running'],
    ['new', 2091, 'running'],
    ['over', 2092, 'completed'],
  ])
    here.inside(`.planning/loops/${name}`).write({
      'contract.md': `# Run Contract: ${name}\n## Objective\nBuild ${name}.\n== Open tasks ==\n${'More. '.repeat(900)}\n## Stop Condition\nIt works.`,
      'progress.md': '## Current Step\nItem 3',
      'state.json': JSON.stringify({ status }),
      'trace.log': `${year}-01-01T00:00:00Z | step | agent | x\n`,
    });
  here.git('add', '.');
  here.git('commit', '-qm', 'runs');
  const { id } = await project.save();
  here.write({ '.planning/loops/new/progress.md': '## Current Step\nItem 4' });
  const { sections } = await project.brief();
  expect(sections[0]).toMatchObject({ id: 'contract', isCut: true });
  expect(sections[0].text).toMatch(
    /loops\/new.*\nObjective: Build new\.\n {2}== Open[\s\S]*…\nStop condition: It works\.\nCurrent step: Item 4$/,
  );
  expect(await lead(id)).toMatch(/Item 3$/);
  vi.stubEnv('QUICKSAVE_RUN', '.planning/loops/over');
  expect(await lead()).toContain('Build over.');
});

it("tells a new session of the run, and a fresh one of the save's step", async () => {
  const here = machines().a.repository({ '.gitignore': '.planning\n' });
  const project = await working(here);
  await project.begin();
  project.put('progress.md', '## Current Step\nItem 3');
  here.quicksave('init');
  const session = new HookedSession(here);
  expect(session.start().toModel).toContain('Current step: Item 3');
  session.turn('Carry on');
  const saved = await project.head();
  project.put('progress.md', '## Current Step\nItem 4');
  const { id } = here.quicksave('load', saved, '--fresh').session;
  const [, text] = Object.entries(here.machine.home.files()).find(([path]) => path.endsWith(`${id}.jsonl`));
  expect(text).toContain('Current step: Item 3');
});
