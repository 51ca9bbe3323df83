import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, readdirSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { open } from '../dist/index.js';
import { CLI, machines, twoClones } from './support/machine.mjs';
import { add, edit, FOLDER } from './support/memory.mjs';
import { isSampled } from './support/sample.mjs';
import { addRows, rowsIn, schema, startServer } from './support/sqlite.mjs';
import { bytesIn, sql, storeFolder } from './support/store.mjs';
import { IS_THOROUGH } from './support/thorough.mjs';
import { Transcript } from './support/transcript.mjs';

const KILL_AT = fileURLToPath(new URL('./support/kill-at.cjs', import.meta.url));

/** False once the command has fewer steps than that, and so finishes. */
async function killedAt(step, project, args, { skipsRepeats = false } = {}) {
  const env = { ...project.machine.env, KILL_AT_STEP: String(step), KILL_SKIPS_REPEATS: String(skipsRepeats) };
  const child = spawn(process.execPath, ['--require', KILL_AT, CLI, ...args], {
    cwd: project.path,
    env,
    detached: true,
    stdio: 'ignore',
  });
  const [code, signal] = await once(child, 'exit');
  expect([code, signal]).not.toEqual([1, null]);
  return signal === 'SIGKILL';
}

/** Kills the command at each sampled step in turn, on a fresh copy of the machine each time. */
async function atEveryStep(project, args, check) {
  const { path } = project.machine;
  const copy = { recursive: true, preserveTimestamps: true, verbatimSymlinks: true };
  cpSync(path, `${path}-template`, copy);
  project.machine.enter();
  let step = 1;
  for (; ; step++) {
    if (!isSampled(step, 3)) continue;
    if (!(await killedAt(step, project, args, { skipsRepeats: !IS_THOROUGH }))) break;
    // A git command that holds a lock is left to finish on its own.
    await expect
      .poll(
        () =>
          readdirSync(project.at('.git'), { recursive: true }).filter(
            (name) => name.endsWith('.lock') && !name.startsWith('quicksave') && !name.startsWith('index.quicksave'),
          ),
        { timeout: 20_000 },
      )
      .toEqual([]);
    const library = await open(project.path);
    await check(library, `killed at step ${step}`).finally(() => library.close());
    rmSync(path, { recursive: true, maxRetries: 5 });
    cpSync(`${path}-template`, path, copy);
  }
  return step;
}

function busyProject() {
  const { here, there } = twoClones({ 'keep.txt': 'keep\n', 'edit.txt': 'base\n', 'gone.txt': 'gone\n' });
  here.git('switch', '--quiet', '--create', 'topic');
  here.commit({ 'committed/file.txt': 'committed\n' });
  here.write({ 'edit.txt': 'staged\n' }).git('add', 'edit.txt');
  here.write({ 'edit.txt': 'unstaged\n', 'gone.txt': null, 'new.txt': 'new\n', link: { symlink: 'new.txt' } });
  return { here, there, transcript: new Transcript(here).turn('Remember the sloes') };
}

test('a save killed at any step changes nothing, and the next one is whole', async () => {
  const { here } = busyProject();
  here.inside('vendor/lib').git('init', '--quiet');
  here.inside('vendor/lib').commit({ 'lib.txt': 'lib\n' });
  const repositoryOf = (folder) => [
    folder.state(),
    folder.git('for-each-ref', 'refs/heads', 'refs/stash'),
    folder.read('.git/config'),
  ];
  const before = [here, here.inside('vendor/lib')].map(repositoryOf);

  const steps = await atEveryStep(here, ['save'], async (project, when) => {
    expect([here, here.inside('vendor/lib')].map(repositoryOf), when).toEqual(before);
    const { id } = await project.save();
    expect(await project.verify(), when).toMatchObject({ ok: true });
    here.write({ 'edit.txt': 'later\n', 'new.txt': null });
    await project.load(id);
    expect(here.state(), when).toEqual(before[0][0]);
  });
  expect(steps).toBeGreaterThan(20);
}, 600_000);

test('a load killed at any step is either not begun or finished by the next command, and can be undone', async () => {
  const { here, there, transcript } = busyProject();
  const [file, saved] = [here.export(), here.state()];
  there.write({ 'edit.txt': 'mine\n', 'mine/only.txt': 'mine\n' }).git('add', 'mine');
  const before = there.state();
  const outcomes = new Set();

  await atEveryStep(there, ['load', file, '--replace'], async (project, when) => {
    expect(await project.verify(), when).toMatchObject({ ok: true });
    const hasBegun = (await project.list()).length > 0;
    outcomes.add(hasBegun);
    expect(there.state(), when).toEqual(hasBegun ? saved : before);
    if (!hasBegun) return;
    expect(await project.sessions.list(), when).toMatchObject([{ id: transcript.id, live: true, turns: 1 }]);
    await project.undo();
    expect(there.state(), when).toEqual(before);
  });
  expect(outcomes.size).toBe(2);
}, 600_000);

test('finishing a killed load touches no path that was edited since', async () => {
  const here = machines().a.repository({ 'a.txt': 'saved\n', 'b.txt': 'saved\n', 'c.txt': 'saved\n' });
  const { id } = here.quicksave('save');
  const later = { 'a.txt': 'later\n', 'b.txt': 'later\n', 'c.txt': 'later\n', 'z.txt': 'later\n' };
  here.write(later);
  for (let step = 1; sql(here, 'SELECT * FROM pending_loads').length === 0; step++)
    expect(await killedAt(step, here, ['load', id])).toBe(true);
  here.write({ 'b.txt': 'typed after the crash\n', 'z.txt': 'this too\n' });

  const { stderr } = here.cli(['list']);
  expect(stderr).toMatch(/was interrupted, and has now been finished.*b\.txt was edited after the load began/s);
  expect(Object.keys(later).map((name) => here.read(name))).toEqual([
    'saved\n',
    'typed after the crash\n',
    'saved\n',
    'this too\n',
  ]);
});

test('killed saves of a large file leave nothing behind', async () => {
  const here = machines().a.repository();
  here.quicksave('save');
  here.write({ 'large.bin': randomBytes(24 * 2 ** 20) });
  const sizeBefore = bytesIn(storeFolder(here));
  for (let step = 8; step < 18; step++) expect(await killedAt(step, here, ['save'])).toBe(true);
  expect(here.quicksave('list')).toHaveLength(1);
  expect(bytesIn(storeFolder(here))).toBeLessThan(sizeBefore + 2 ** 20);
  expect(bytesIn(here.machine.env.TMPDIR)).toBe(0);
});

test('a change to memory that is killed at any step loses no memory and no edit, and makes no duplicate', async () => {
  const project = machines().a.repository();
  for (const title of ['Tea', 'Jam']) add(project, `${title} is old`, '--title', title);
  project.write({ [`${FOLDER}/figs.md`]: 'Figs are by hand' });
  edit(project, 'jam.md', 'old', 'edited');
  const steps = await atEveryStep(
    project,
    ['memory', 'add', 'Tea is new', '--title', 'Tea'],
    async ({ memory }, when) => {
      const bodies = (await memory.list()).map(({ body }) => body).sort();
      expect(bodies, when).toEqual(['Figs are by hand', 'Jam is edited', expect.stringMatching(/^Tea is (old|new)$/)]);
      expect(
        readdirSync(project.at(FOLDER)).filter((name) => name.endsWith('.md')),
        when,
      ).toEqual(['MEMORY.md', 'figs.md', 'jam.md', 'tea.md']);
      expect(project.read(`${FOLDER}/tea.md`), when).toContain(bodies[2]);
    },
  );
  expect(steps).toBeGreaterThan(8);
});

test('a load that is killed under a server leaves its database whole, and loses no row', async () => {
  const project = machines().a.repository();
  const server = await startServer(project.at('dev.db'), schema('WAL') + addRows(5));
  project.quicksave('save', 'five');
  await server.run(addRows(15));
  for (let step = 1, wasKilled = true; wasKilled; step++) {
    if (!isSampled(step, 3)) continue;
    wasKilled = await killedAt(step, project, ['load', 'five'], { skipsRepeats: true });
    project.quicksave('status');
    if ((await server.run()).rows === 5) project.quicksave('undo');
    expect([step, (await server.run()).rows, rowsIn(project.at('dev.db'))]).toEqual([step, 20, 20]);
  }
});

test('a power cut before a load has flushed its files leaves the load to be finished', () => {
  const project = machines().a.repository().write({ 'a.txt': 'saved', 'new/b.txt': 'saved' });
  const saved = project.files();
  project.quicksave('save');
  project.write({ 'a.txt': 'later', new: null });
  // What was renamed and not flushed is empty after the cut.
  const cut = project.machine.home.write({
    'cut.cjs': `const fs = require('node:fs'), { open } = fs.promises;
      fs.promises.open = async (path, ...rest) => Object.assign(await open(path, ...rest), { sync() {
        if (!path.endsWith('.txt')) return Promise.resolve();
        for (const name of ['a.txt', 'new/b.txt']) fs.truncateSync(name);
        process.kill(process.pid, 'SIGKILL');
      } });`,
  });
  expect(project.run(process.execPath, ['--require', cut.at('cut.cjs'), CLI, 'load']).signal).toBe('SIGKILL');
  expect(project.cli(['status']).stderr).toContain('has now been finished');
  expect(project.files()).toEqual(saved);
});
