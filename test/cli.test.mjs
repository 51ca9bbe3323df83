import { existsSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ProgressBar } from '../src/cli/progress.ts';
import { CLI, machines, twoClones } from './support/machine.mjs';
import { sql } from './support/store.mjs';
import { Transcript } from './support/transcript.mjs';

test('save says what it saved, what it skipped and why, and what to run next', () => {
  const here = machines()
    .a.repository()
    .write({ 'a.txt': 'a', 'large.bin': 'x'.repeat(2 ** 21) });
  const { id: session } = new Transcript(here).turn('Hello');
  const { stdout, stderr } = here.cli(['save', 'first'], { env: { QUICKSAVE_MAX_FILE_MB: '1' } });
  const id = here.quicksave('show').id.slice(0, 8);
  expect([stdout.split('\n'), stderr]).toEqual([
    [
      `Saved ${id} (first)`,
      `  Files         1 changed file on main at ${here.git('rev-parse', '--short=8', 'HEAD')}`,
      `  Conversation  1 turn of claude-code session ${session.slice(0, 8)}`,
      'Skipped',
      '  large.bin: 2 MiB is over the limit of 1 MiB a file',
      `Come back with \`quicksave load ${id}\`, or take it along with \`quicksave export -o task.qsave\`.`,
      '',
    ],
    '',
  ]);
});

test('each file that cannot be saved is named, and the rest are saved', () => {
  const here = machines().a.folder().write({ a: '1', b: '2', c: '3', 'node_modules/x/index.js': '' });
  here.run('mkfifo', ['pipe']);
  const skippedWith = (env) =>
    JSON.parse(here.cli(['save', '--json'], { env }).stdout).skipped.map(({ path, reason }) => `${path}: ${reason}`);
  const always = ['node_modules: a dependency folder', 'pipe: a socket, pipe or device'];
  expect(skippedWith({ QUICKSAVE_MAX_FILES: '2' })).toEqual([
    'c: the save has reached its limit of 2 files',
    ...always,
  ]);
  expect(skippedWith({ QUICKSAVE_MAX_SAVE_MB: String(2 / 2 ** 20) })).toEqual([
    'c: the save has reached its limit of 2 B',
    ...always,
  ]);
  expect(here.cli(['save'], { env: { QUICKSAVE_MAX_FILES: 'many' } }).code).toBe(2);
});

test('what cannot be read is named in every save, and left alone by a load', () => {
  const here = machines()
    .a.repository({ 'locked/tracked.txt': 'a' })
    .write({ 'ok.txt': 'ok', 'secret.txt': 's', 'locked/new.txt': 'n' });
  // Root reads anything, unless it gives up that power.
  const asUser = process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override,-dac_read_search'] : ['env'];
  const run = (command) =>
    JSON.parse(here.run(asUser[0], [...asUser.slice(1), process.execPath, CLI, command, '--json']).stdout);
  here.run('chmod', ['000', 'secret.txt', 'locked']);
  for (const _ of ['first', 'second'])
    expect(run('save').skipped.map(({ path }) => path)).toEqual(['locked', 'secret.txt']);
  here.run('chmod', ['700', 'secret.txt', 'locked']);
  here.write({ 'ok.txt': null });
  expect(run('load').changes).toEqual([{ path: 'ok.txt', change: 'added' }]);
});

test('home and root folders are refused, and a repository at home does not swallow the folders in it', () => {
  const { home } = machines().a;
  home.git('init', '--quiet');
  for (const folder of [home.path, home.at('..'), '/'])
    expect(home.failure('-C', folder, 'save')).toMatchObject({ exit: 3, code: 'unsafe-folder' });
  expect(home.inside('notes').write({ 'a.txt': '' }).quicksave('save').workspace).toEqual({
    branch: null,
    commit: null,
    changedFiles: 1,
  });
  expect([existsSync(home.at('.quicksave')), existsSync(home.at('.git/quicksave'))]).toEqual([false, false]);
});

test('commands that only read leave no store behind', () => {
  const here = machines().a.folder();
  expect([here.quicksave('list'), here.quicksave('sessions'), here.quicksave('verify').ok]).toEqual([[], [], true]);
  for (const command of ['show', 'diff', 'load', 'undo'])
    expect(here.failure(command)).toMatchObject({ exit: 1, hint: expect.stringContaining('quicksave ') });
  expect(existsSync(here.at('.quicksave'))).toBe(false);
});

test.each([
  [['nonsense']],
  [['save', '--nope']],
  [['save', 'task.qsave']],
  [['load', '--only', 'both']],
  [['load', '--merge', '--replace']],
  [['rm']],
])('%j is a usage error', (args) => {
  expect(
    machines()
      .a.repository()
      .failure(...args).exit,
  ).toBe(2);
});

test("a newcomer's mistake is answered with what to type", () => {
  const here = machines().a.repository();
  const hints = {
    restore: 'Did you mean `quicksave load`?',
    stauts: 'Did you mean `quicksave status`?',
    'remote ad usb /mnt/usb': 'are add, set, list',
    'memory rm 5f0c': 'Did you mean `quicksave memory forget`?',
    'load --agnet codex': 'Did you mean --agent?',
    'init codex': 'quicksave init --agent codex',
    'export task.qsave': 'Put -o before task.qsave.',
    'load README.md': '--path FILE',
    'remote add cloud origin': 'git+origin',
    pull: 'Each machine adds its own',
  };
  for (const [line, hint] of Object.entries(hints)) expect(here.failure(...line.split(' ')).hint, line).toContain(hint);
  expect(here.cli(['help', 'remote', 'add']).stdout).toMatch(/^Usage: quicksave remote add .*\nExamples:\n/s);
});

test('a save is named by id, prefix or slot, and the default is the head, not the newest', () => {
  const here = machines().a.repository();
  const first = here.write({ 'a.txt': '1' }).quicksave('save', 'wip', '-m', '--json');
  const second = here.write({ 'a.txt': '2' }).quicksave('save', 'wip');
  expect(first).toMatchObject({
    slot: 'wip',
    kind: 'manual',
    parents: [],
    message: '--json',
    session: null,
    skipped: [],
  });
  expect(here.quicksave('list')).toMatchObject([
    { id: second.id, slot: 'wip', parents: [first.id] },
    { id: first.id, slot: null },
  ]);
  here.quicksave('load', first.id.slice(0, 6).toUpperCase());
  expect([
    here.inside('sub').quicksave('show').id,
    here.machine.home.quicksave('show', 'wip', '-C', here.path).id,
  ]).toEqual([first.id, second.id]);
  expect(here.quicksave('save').parents).toEqual([first.id]);
});

test('rm leaves a stub, so that ancestry and later saves hold', () => {
  const { here, there } = twoClones();
  const [, middle, last] = ['1', '2', '3'].map((text) => here.write({ 'a.txt': text }).quicksave('save'));
  there.quicksave('load', here.export(middle.parents[0]));
  expect(here.failure('rm', middle.id.slice(0, 3)).exit).toBe(1);
  here.quicksave('rm', middle.id);
  expect(sql(here, 'SELECT parents, envelope FROM saves WHERE id = ?', middle.id)).toEqual([
    { parents: JSON.stringify(middle.parents), envelope: null },
  ]);
  expect(here.failure('load', middle.id).exit).toBe(1);
  there.quicksave('load', here.export(last.id));
  expect(there.read('a.txt')).toBe('3');
  here.quicksave('rm', last.id);
  expect(here.quicksave('show').id).toBe(middle.parents[0]);
});

test('diff compares two saves across commits, or a save with the present', () => {
  const here = machines().a.repository({ 'a.txt': 'one\ntwo\n', 'gone.txt': 'x\n' });
  here.quicksave('save', 'before');
  here.commit({ 'a.txt': 'one\n2\n' });
  here.write({ 'gone.txt': null, 'new.bin': '\0' }).quicksave('save', 'after');
  expect(here.quicksave('diff', 'before', 'after').files).toEqual([
    { path: 'a.txt', change: 'modified', patch: '--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n' },
    { path: 'gone.txt', change: 'deleted', patch: '--- a/gone.txt\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-x\n' },
    { path: 'new.bin', change: 'added', patch: null },
  ]);
  here.commit({ 'new.bin': '\0' });
  expect(here.quicksave('diff', 'after')).toMatchObject({ to: null, files: [] });
  expect(here.quicksave('list')).toHaveLength(2);
});

test("people's text stays text on the terminal and in the resume command", () => {
  const { a, b } = machines();
  const hostile = '\x1b]0;title\x07\nSaved';
  const here = a.repository().write({ [`file${hostile}`]: hostile });
  const { id } = new Transcript(here).turn(hostile, hostile);
  here.quicksave('save', '-m', hostile);
  const there = b.folder(`it's $(touch ran)`);
  const loaded = b.home.cli(['-C', there.path, 'load', here.export()]);
  const outputs = [
    loaded,
    ...[['list'], ['show'], ['sessions'], ['sessions', 'show'], ['show', hostile]].map((args) => here.cli(args)),
    here.write({ [`file${hostile}`]: '' }).cli(['diff']),
  ];
  for (const { stdout, stderr } of outputs)
    expect([...(stdout + stderr)].filter((character) => '\x1b\x07'.includes(character))).toEqual([]);
  const command = loaded.stdout.trim().split('\n').at(-1);
  expect(b.home.run('bash', ['-c', `claude() { echo "$PWD $*"; }; ${command}`]).stdout).toBe(
    `${there.path} --resume ${id}\n`,
  );
});

test('the progress bar shows only on a terminal, and only for long work', () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const drawn = [true, false].map((isTTY) => {
    const writes = [];
    const bar = new ProgressBar({ isTTY, write: (text) => writes.push(text) });
    bar.update({ task: 'Quick', done: 1, total: 4 });
    vi.advanceTimersByTime(1000);
    bar.update({ task: 'Slow', done: 2, total: 4 });
    bar.clear();
    return writes;
  });
  expect(drawn).toEqual([['\r\x1b[2K[============            ] 50% Slow', '\r\x1b[2K'], []]);
});

test('a mistyped slot is answered with the slots that there are', () => {
  const here = machines().a.repository();
  for (const slot of ['boss', 'before-refactor']) here.write({ 'a.txt': slot }).quicksave('save', slot);
  expect(here.failure('load', 'bos').hint).toContain('The slots are: before-refactor, boss.');
});
