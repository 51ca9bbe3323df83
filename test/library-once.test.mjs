import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { InDoubtError, open, QuicksaveError } from '../dist/index.js';
import { runProgram, TOKEN } from './support/library.mjs';
import { machines, twoClones } from './support/machine.mjs';
import { libraryOn } from './support/remotes.mjs';
import { textOfSaveFile } from './support/save-file.mjs';

const never = () => expect.unreachable('The function was called again.');

async function fresh() {
  const folder = machines().a.repository();
  return { folder, project: await libraryOn(folder) };
}

test.each([
  [
    { id: 7, at: new Date(0), skipped: undefined },
    { id: 7, at: '1970-01-01T00:00:00.000Z' },
  ],
  [undefined, undefined],
  [null, null],
  ['', ''],
  ['é\ud83d'.repeat(600_000), 'é\ud83d'.repeat(600_000)],
])('the first call and a repeat give the same result (%#)', async (given, kept) => {
  const { project } = await fresh();
  expect(await project.once('key', async () => given)).toEqual(kept);
  await project.gc();
  expect(await project.once('key', never)).toEqual(kept);
});

test('of many callers at once, one runs it and all get its result, while other keys and calls go on', async () => {
  const { folder, project } = await fresh();
  const other = await open(folder.path);
  const act = vi.fn(async () => {
    await project.save();
    return project.once('inner', () => sleep(50, 'sent'));
  });
  const results = await Promise.all([project, other, project, other].map((one) => one.once('outer', act)));
  other.close();
  expect([results, act.mock.calls]).toEqual([Array(4).fill('sent'), [[{ key: 'outer', fence: null }]]]);
});

test('a call that was killed is in doubt until it is resolved', async () => {
  const { folder, project } = await fresh();
  for (const key of ['sent', 'unsent'])
    expect(runProgram(folder, `await project.once('${key}', () => process.kill(process.pid, 'SIGKILL'))`).signal).toBe(
      'SIGKILL',
    );
  const [sent, unsent] = await Promise.all(
    ['sent', 'unsent'].map((key) => project.once(key, never).catch((error) => error)),
  );
  expect(sent).toBeInstanceOf(InDoubtError);
  expect(sent).toBeInstanceOf(QuicksaveError);
  expect(sent).toMatchObject({ code: 'in-doubt', effect: { key: 'sent', state: 'in-doubt' } });

  await project.effects.resolve(sent.effect.id, 'done');
  await project.effects.resolve(unsent.effect.id, 'failed');
  expect([await project.once('sent', never), await project.once('unsent', () => 2)]).toEqual([undefined, 2]);
});

test('a throw uses the key up, unless the caller knows that it was harmless; a timeout leaves it in doubt', async () => {
  const { project } = await fresh();
  const [refused, timeout] = [new Error('Refused'), new DOMException('Too slow', 'TimeoutError')];
  const throwing = (error) => () => Promise.reject(error);
  const options = { isHarmless: async (error) => error === refused };
  await expect(project.once('free', throwing(refused), options)).rejects.toBe(refused);
  expect(await project.once('free', () => 1)).toBe(1);

  await expect(project.once('slow', throwing(timeout), options)).rejects.toBe(timeout);
  await expect(project.once('slow', never)).rejects.toBeInstanceOf(InDoubtError);

  await expect(project.once('failed', throwing(refused))).rejects.toBe(refused);
  await expect(project.once('failed', never)).rejects.toMatchObject({
    code: 'failed-before',
    message: expect.stringContaining('Refused'),
  });
  await project.effects.allow((await project.effects.list())[0].id);
  expect(await project.once('failed', () => 3)).toBe(3);
});

test('misuse is named, and never runs anything twice', async () => {
  const { folder, project } = await fresh();
  await expect(project.once('', never)).rejects.toMatchObject({ code: 'bad-argument' });
  await expect(project.once(42, never)).rejects.toMatchObject({ code: 'bad-argument' });
  await expect(project.once('key', Promise.resolve())).rejects.toMatchObject({ code: 'bad-argument' });
  await expect(project.once('self', () => project.once('self', never))).rejects.toMatchObject({ code: 'key-conflict' });
  for (const act of [() => 1n, never])
    await expect(project.once('big', act)).rejects.toMatchObject({ code: 'no-result' });
  folder.cli(['once', 'command', 'true']);
  await expect(project.once('command', never)).rejects.toMatchObject({ code: 'key-conflict' });
  expect(folder.cli(['once', 'big', 'true']).stderr).toContain('used for another command');
});

test('a signal ends the wait for another caller, and never the function', async () => {
  const { project } = await fresh();
  const stop = new AbortController();
  const options = { signal: stop.signal };
  let release;
  const act = () => new Promise((resolve) => (release = resolve)).then(() => project.save());
  const first = project.once('key', act, options);
  await expect.poll(() => release).toBeDefined();
  const waiting = project.once('key', never, options);
  setTimeout(() => stop.abort(), 100);
  await expect(waiting).rejects.toMatchObject({ name: 'AbortError' });
  release();
  expect(await first).toMatchObject({ kind: 'manual' });
});

test('a function that makes the folder a repository still has its result kept', async () => {
  const folder = machines().a.folder();
  const project = await libraryOn(folder);
  await project.once(
    'init',
    async () => [folder.git('init', '--quiet'), await project.save(), await project.list()].length,
  );
  expect(await project.once('init', never)).toBe(3);
});

test('a result outlives a load, and travels without its secrets', async () => {
  const { here, there } = twoClones();
  const project = await libraryOn(here);
  const { id } = await project.save();
  const result = { number: 4, log: `ok\n${TOKEN}` };
  await project.once('invoice', () => result, { description: 'Mail the invoice' });
  expect((await project.load(id)).effectsSince).toMatchObject([{ command: 'Mail the invoice', state: 'done' }]);
  const file = here.export();
  expect(textOfSaveFile(file)).not.toContain(TOKEN);

  await project.load(file);
  expect(await project.once('invoice', never)).toEqual(result);
  there.quicksave('load', file);
  expect(await (await libraryOn(there)).once('invoice', never)).toEqual({
    number: 4,
    log: expect.stringMatching(/^ok\n\[REDACTED/),
  });
});

test('more calls can be under way at once than there are file handles', () => {
  const program = `let [begun, resolve] = [0];
    const promise = new Promise((given) => { resolve = given; });
    const act = () => { if (++begun === 400) resolve(); return promise; };
    await Promise.all(Array.from({ length: 400 }, (_, n) => project.once('k' + n, act)));
    console.log(begun);`;
  expect(runProgram(machines().a.folder(), program, { mostFiles: 256 })).toMatchObject({
    stdout: '400\n',
    stderr: '',
  });
});
