// What holds for every call of the library: importing it, progress, and signals.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { open } from '../dist/index.js';
import { machines, scratch, twoClones } from './support/machine.mjs';
import { become, fleet, folderRemote, libraryOn } from './support/remotes.mjs';
import { Transcript } from './support/transcript.mjs';

const LIBRARY = new URL('../dist/index.js', import.meta.url);

test('importing it loads no command line, server or remote code, and no package but SQLite', () => {
  const [files, packages] = [new Set([LIBRARY.href]), new Set()];
  const sources = [];
  for (const file of files) {
    const text = readFileSync(fileURLToPath(file), 'utf8');
    sources.push(...Array.from(text.matchAll(/^\/\/ src\/(.*)$/gm), ([, path]) => path));
    for (const [, name] of text.matchAll(/^(?:import|import .* from|\} from) "(.*)";$/gm))
      if (name.startsWith('.')) files.add(new URL(name, file).href);
      else if (!name.startsWith('node:')) packages.add(name);
  }
  expect(sources).toContain('project/project.ts');
  // The exception only says which remotes the project has.
  expect(sources.filter((path) => /^(cli|mcp|ui|langgraph|sync)\//.test(path))).toEqual(['sync/tables.ts']);
  expect([...packages].filter((name) => name !== '@photostructure/sqlite')).toEqual([]);
});

test('importing it, and opening a project, leave no trace', () => {
  const folder = machines().a.repository();
  const before = folder.machine.folder('.').files();
  const program = `
    const state = () => JSON.stringify([Object.keys(globalThis), process.eventNames(), process.env, process.getActiveResourcesInfo().filter((name) => /Time|Proc|TCP/.test(name))]);
    const before = state();
    (await (await import(${JSON.stringify(LIBRARY.href)})).open('.')).close();
    process.exitCode = state() === before ? 0 : 9;`;
  expect(folder.run(process.execPath, ['--input-type=module', '--eval', program])).toMatchObject({
    code: 0,
    stdout: '',
    stderr: '',
  });
  expect([folder.machine.folder('.').files(), existsSync(folder.at('.git/quicksave'))]).toEqual([before, false]);
});

/** Aborts at the first report of progress, then at the second, until the call gets through. */
async function abortedAtEachStep(call, expectUnchanged) {
  for (let step = 1; ; step++) {
    const [stop, reason, tasks] = [new AbortController(), new Error(`step ${step}`), []];
    const onProgress = ({ task }) => tasks.push(task) === step && stop.abort(reason);
    const outcome = await call({ signal: stop.signal, onProgress }).catch((error) => error);
    if (outcome !== reason) {
      expect([outcome instanceof Error ? outcome : null, step > 1]).toEqual([null, true]);
      return { outcome, lastTask: tasks[step - 1] };
    }
    await expectUnchanged();
  }
}

test('an aborted save, export or load changes nothing, and a load that has begun to write is finished', async () => {
  const { here, there } = twoClones();
  new Transcript(here.write({ 'a.txt': 'a', 'b.txt': 'b' })).turn('Go');
  const project = await libraryOn(here);
  await abortedAtEachStep(project.save, async () => expect(await project.list()).toEqual([]));
  const output = `${scratch()}/task.qsave`;
  await abortedAtEachStep(
    (options) => project.export({ output, ...options }),
    () => expect(existsSync(output)).toBe(false),
  );
  for (const call of [
    (options) => project.verify(output, options),
    (options) => project.verify(undefined, options),
    project.gc,
    (options) => project.search('go', options),
  ])
    await abortedAtEachStep(call, async () => expect(await project.verify()).toMatchObject({ ok: true, saves: 1 }));

  const [other, before] = [await libraryOn(there), there.state()];
  const { lastTask } = await abortedAtEachStep(
    (options) => other.load(output, options),
    async () => expect([there.state(), await other.list(), await other.sessions.list()]).toEqual([before, [], []]),
  );
  expect([lastTask, there.state()]).toEqual([expect.stringMatching(/Restoring|Writing files/), here.state()]);
});

test.each(['plain', 'encrypted'])('an export that is aborted between blocks leaves no file: %s', async (kind) => {
  const here = machines()
    .a.folder()
    .write({ 'long.txt': 'word '.repeat(1_000_000) });
  const recipients = kind === 'plain' ? [] : [here.quicksave('key').recipient];
  const [project, folder] = [await libraryOn(here), scratch()];
  const { outcome } = await abortedAtEachStep(
    (options) => project.export({ output: `${folder}/task.qsave`, recipients, ...options }),
    () => expect(readdirSync(folder)).toEqual([]),
  );
  expect(here.quicksave('verify', outcome.file)).toMatchObject({ ok: true });
});

test('a progress callback that throws cannot leave a load half done', async () => {
  const folder = machines().a.repository().write({ 'a.txt': 'a', 'b.txt': 'b' });
  const [{ id }, saved] = [folder.quicksave('save'), folder.state()];
  folder.write({ 'a.txt': 'later', 'b.txt': 'later' }).machine.enter();
  const project = await open(folder.path, { onProgress: ({ task }) => task === 'Writing files' && JSON.parse('{') });
  await project.load(id).finally(project.close);
  expect(folder.state()).toEqual(saved);
});

test('an aborted push or pull leaves nothing half done', async () => {
  const { join } = fleet(folderRemote());
  const [a, b] = [join('laptop').write({ 'a.txt': 'a' }), join('desktop')];
  const [ofB, ofA] = [await libraryOn(b), await libraryOn(a)];
  await abortedAtEachStep(ofA.push, () => expect(b.quicksave('pull')).toMatchObject({ saves: [], problems: [] }));
  become(b);
  const { outcome } = await abortedAtEachStep(ofB.pull, async () => expect(await ofB.list()).toEqual([]));
  expect(outcome).toMatchObject({ saves: [{ name: 'laptop/main' }], problems: [] });
});

test("a signal ends a call's wait behind another, and is no other call's concern", async () => {
  const project = await libraryOn(machines().a.repository().write({ 'a.txt': 'a' }));
  const [stop, order] = [new AbortController(), []];
  const calls = [{ slot: 'first' }, { slot: 'second', signal: stop.signal }, { slot: 'third' }].map((options) =>
    project.save(options).then(
      ({ slot }) => order.push(slot),
      ({ name }) => order.push(name),
    ),
  );
  stop.abort();
  await Promise.all(calls);
  expect(order).toEqual(['AbortError', 'first', 'third']);
  await expect(project.load('first', { signal: stop.signal })).rejects.toBe(stop.signal.reason);
});

const HOME = { name: 'home', version: 1, rewinds: true, travels: false };

test('`close` loses nothing of a call that is under way, and a later call opens the store again', async () => {
  const project = await libraryOn(machines().a.repository());
  const bucket = await project.bucket(HOME);
  for (let ticks = 0; ticks < 20; ticks++) {
    const writing = bucket.set('key', ticks);
    for (let tick = 0; tick < ticks; tick++) await null;
    project.close();
    await writing;
    expect(await bucket.get('key')).toBe(ticks);
  }
  expect([await project.once('key', () => project.close() ?? 1), await project.once('key', () => 2)]).toEqual([1, 1]);
});

test('an open project moves on to the store that takes the place of a purged one', async () => {
  const folder = machines().a.repository();
  const project = await libraryOn(folder);
  const [bucket, session] = [await project.bucket(HOME), await project.sessions.open('s')];
  folder.quicksave('uninstall', '--purge');
  folder.quicksave('save');
  await bucket.set('pin', 1);
  await session.append({ role: 'user', text: 'Go' });
  expect(folder.quicksave('export', '-o', `${scratch()}/task.qsave`).ignored).toMatchObject([
    { path: '(bucket home)' },
  ]);
  expect(folder.quicksave('list')[0].session).toMatchObject({ id: session.id });
});

test('a value of the wrong type is refused, and not stored where it would spoil every export', async () => {
  const project = await libraryOn(machines().a.repository());
  const [{ effect }, session] = [await project.effects.claim('key'), await project.sessions.open('s')];
  for (const call of [
    () => project.effects.resolve(effect.id, true),
    () => project.effects.report('key', 'ok'),
    () => project.once('other', () => 1, { description: 5 }),
    () => project.once('other', () => 1, { isHarmless: true }),
    () => project.save({ message: 5 }),
    () => project.save({ slot: 5 }),
    () => session.snapshot({ sections: [{ id: 'a', text: 'b', isCut: 1 }] }),
    () => session.snapshot({ sections: 'a' }),
  ])
    await expect(call()).rejects.toMatchObject({ code: 'bad-argument' });
});

test('a write takes its value as it is when the call is made', async () => {
  const project = await libraryOn(machines().a.folder());
  const [bucket, session] = [await project.bucket(HOME), await project.sessions.open('s', { autosave: false })];
  const message = { role: 'user', text: 'First' };
  const writes = [bucket.set('key', message), session.append(message)];
  message.text = 'Second';
  await Promise.all(writes);
  expect([await bucket.get('key'), ...(await session.messages())]).toMatchObject([
    { text: 'First' },
    { text: 'First' },
  ]);
});

test('an option that a method does not know is refused before anything changes', async () => {
  const here = machines().a.repository();
  const project = await libraryOn(here.write({ 'a.txt': 'old', 'b.txt': 'old' }));
  await project.save({ slot: 'one' });
  here.write({ 'a.txt': 'new', 'b.txt': 'new' });
  const refusal = (message) => ({ code: 'bad-argument', message: expect.stringContaining(message) });
  await expect(project.load('one', { path: 'a.txt' })).rejects.toMatchObject(refusal('no option "path"'));
  await expect(project.gc({ dryrun: true })).rejects.toMatchObject(refusal('no option "dryrun"'));
  await expect(project.uninstall({ purge: true, dryRun: true })).rejects.toMatchObject(refusal('"dryRun"'));
  await expect(project.runs.start('.', { budget: 5 })).rejects.toMatchObject(refusal('"budget"'));
  await expect(project.load('one', { paths: 'a.txt' })).rejects.toMatchObject(refusal('is a list'));
  await expect(project.load({ dryRun: true })).rejects.toMatchObject(refusal('named by text'));
  await expect(project.save('two')).rejects.toMatchObject(refusal('as an object'));
  await expect(project.memory.add('Private', { scopes: 'local' })).rejects.toMatchObject(refusal('"scopes"'));
  expect([here.read('b.txt'), (await project.list()).length, await project.memory.list()]).toEqual(['new', 1, []]);
});

test('a load says which custom buckets it takes back', async () => {
  const project = await libraryOn(machines().a.repository());
  const cart = await project.bucket({ name: 'cart', version: 1, rewinds: true, travels: true });
  await cart.set('tea', 1);
  await project.save({ slot: 'one' });
  expect((await project.load('one', { dryRun: true })).changedBuckets).toEqual([]);
  await cart.set('tea', 2);
  expect((await project.load('one', { dryRun: true })).changedBuckets).toEqual(['cart']);
});
