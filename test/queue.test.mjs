import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { open } from '../dist/index.js';
import { machines, twoClones } from './support/machine.mjs';
import { rewriteSaveFile, textOfSaveFile } from './support/save-file.mjs';

const WORKER = fileURLToPath(new URL('./support/queue-worker.mjs', import.meta.url));
const TOKEN = `ghp_${'aB3dE5fG7hJ9kL1mN2'.repeat(2)}`;

async function opened(folder) {
  folder.machine.enter();
  const project = await open(folder.path);
  onTestFinished(project.close);
  return project;
}

test('eight workers, some killed at random, drain 1,000 items with none lost and none held by two at once', async () => {
  const folder = machines().a.repository();
  const [{ queue }, log] = [await opened(folder), folder.machine.home.write({ log: '' }).at('log')];
  for (let number = 0; number < 1000; number++) await queue.add(`item-${number}`);
  const spawnWorker = () => {
    const child = spawn(process.execPath, [WORKER, log], {
      cwd: folder.path,
      env: folder.machine.env,
      stdio: 'inherit',
    });
    onTestFinished(() => child.kill());
    return { child, exited: once(child, 'exit') };
  };
  const workers = Array.from({ length: 8 }, spawnWorker);
  const lines = () =>
    folder.machine.home
      .read('log')
      .trim()
      .split('\n')
      .map((line) => line.split(' '));
  const picks = fc.sample(fc.nat(7), { seed: Number(process.env.QUICKSAVE_SEED ?? 1), numRuns: 16 });
  for (const [round, pick] of picks.entries()) {
    while (lines().length < (round + 1) * 150) await sleep(10);
    // Stopped first, so that its death is in the log after its last word and before anyone can take its item.
    const { child, exited } = workers[pick];
    child.kill('SIGSTOP');
    await sleep(20);
    appendFileSync(log, `killed - ${child.pid}\n`);
    child.kill('SIGKILL');
    await exited;
    workers[pick] = spawnWorker();
  }
  for (const { exited } of workers) expect(await exited).toEqual([0, null]);

  const [holders, starts, killed] = [new Map(), new Map(), new Set()];
  for (const [what, item, pid, attempts] of lines()) {
    if (what === 'killed') killed.add(pid);
    else if (what !== 'claimed') expect(holders.get(item)).toBe(pid);
    else {
      expect(!holders.has(item) || killed.has(holders.get(item)), `${item} was held by two`).toBe(true);
      expect(Number(attempts), 'work that began is never offered as new').toBeGreaterThanOrEqual(starts.get(item) ?? 0);
      holders.set(item, pid);
    }
    if (what === 'started') starts.set(item, Number(attempts));
  }
  const items = await queue.list();
  expect(items.map(({ prompt, state, result }) => `${prompt} ${state} ${result}`)).toEqual(
    Array.from({ length: 1000 }, (_, number) => `item-${number} done ${holders.get(`item-${number}`)}`),
  );
  expect(items.filter(({ attempts }) => attempts > 1).length).toBeGreaterThan(0);
});

test('a lapsed lease fences its holder out, and only work that had begun comes back as begun, with its effects', async () => {
  const folder = machines().a.repository();
  const project = await opened(folder);
  const { queue } = project;
  const { id: save } = await project.save();
  for (const prompt of ['begun', 'untouched']) await queue.add(prompt, { maxAttempts: 2 });
  const [begun, untouched] = [await queue.claim(), await queue.claim()];
  await begun.start();
  await project.effects.claim('invoice-1');
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 50_000 });
  onTestFinished(() => vi.useRealTimers());
  await untouched.heartbeat();
  vi.setSystemTime(Date.now() + 50_000);
  const second = await queue.claim();
  expect(second).toMatchObject({ item: { prompt: 'begun', attempts: 1, save }, effects: [{ key: 'invoice-1' }] });
  expect(await queue.claim()).toBeNull();
  await expect(queue.rm(second.item.id)).rejects.toMatchObject({ code: 'busy' });
  await expect(begun.complete()).rejects.toMatchObject({ code: 'lease-lost' });
  await begun.release();
  await second.start();
  await second.fail('It broke.');
  vi.setSystemTime(Date.now() + 50_000);
  expect(await queue.list()).toMatchObject([
    { state: 'failed', attempts: 2, result: 'It broke.' },
    { state: 'queued', attempts: 0, holder: null },
  ]);
});

test('items go by priority and then by age, a key adds once, and bad input changes nothing', async () => {
  const project = machines().a.repository();
  const add = (...args) => project.quicksave('queue', 'add', ...args);
  add('later', '--priority', '-1');
  const { id } = add('first\nof two', '--key', 'k');
  const piped = project.cli(['queue', 'add', '-', '--key', 'k', '--json'], { input: '\ufefffirst\r\nof two\r\n' });
  expect(JSON.parse(piped.stdout)).toMatchObject({ id, isNew: false });
  add('second');
  add('urgent \x1b[2J', '--priority', '9');
  project.quicksave('queue', 'rm', add('mistake').id.slice(0, 6));
  const refused = [
    ['add', 'other', '--key', 'k'],
    ['add', ' '],
    ['add', 'x', '--priority', '1.5'],
    ['add', 'x', '--run', 'nowhere'],
    ['rm', 'nothing'],
  ];
  expect(refused.map((args) => project.failure('queue', ...args).exit)).toEqual([3, 2, 2, 2, 1]);
  expect(project.cli(['queue']).stdout).toContain('urgent \\x1b[2J');
  const [{ queue }, order] = [await opened(project), []];
  for (let claim = await queue.claim(); claim; claim = await queue.claim())
    order.push(claim.item.prompt.split(/\s/)[0]);
  expect(order).toEqual(['urgent', 'first', 'second', 'later']);
});

test('the queue travels without its claims or secrets, and an ending is never undone by an older copy', async () => {
  const { here, there } = twoClones();
  const ours = (await opened(here)).queue;
  for (const prompt of [`Log in with ${TOKEN}`, 'claimed', 'dropped']) await ours.add(prompt);
  await (await ours.claim()).start();
  const claimed = await ours.claim();
  const file = here.export();
  expect(textOfSaveFile(file)).not.toContain(TOKEN);
  there.quicksave('load', file);
  const theirs = (await opened(there)).queue;
  const arrived = await theirs.list();
  expect(arrived.map(({ state }) => state)).toEqual(['interrupted', 'queued', 'queued']);
  await (await theirs.claim()).complete('there');
  await theirs.rm(arrived[2].id);
  await claimed.complete('here');
  there.quicksave('load', file);
  here.quicksave('load', there.export());
  expect(await ours.list()).toMatchObject([
    { prompt: `Log in with ${TOKEN}`, state: 'done', result: 'there' },
    { state: 'done', result: 'here' },
  ]);

  const forged = rewriteSaveFile(file, ({ manifests }) => {
    manifests.queue.items[0].session = { agent: 'codex', id: '--dangerously-bypass-approvals-and-sandbox' };
  });
  expect(there.failure('load', forged)).toMatchObject({ exit: 4, message: expect.stringContaining('queue') });
});

const listOf = (project) =>
  project
    .quicksave('queue')
    .map(({ id, prompt, state }) => [prompt, state, id])
    .sort();

test.each(['queued', 'done', 'removed'])(
  'a prompt outlives a %s one that another machine gave the same key',
  async (state) => {
    const { here, there } = twoClones();
    here.quicksave('queue', 'add', 'Fix the login', '--key', 'todo');
    const { queue } = await opened(there);
    await queue.add('Update the changelog', { key: 'todo' });
    if (state === 'done') await (await queue.claim()).complete();
    if (state === 'removed') await queue.rm('todo');
    const [ours, theirs] = [here.export(), there.export()];
    for (const { warnings } of [here.quicksave('load', theirs), there.quicksave('load', ours, '--replace')])
      expect(warnings.join().includes('"todo" was used for different prompts')).toBe(state !== 'removed');
    const merged = listOf(here);
    expect(merged.map((item) => item.slice(0, 2))).toEqual([
      ['Fix the login', 'queued'],
      ...(state === 'removed' ? [] : [['Update the changelog', state]]),
    ]);
    expect(listOf(there)).toEqual(merged);
    for (const file of [theirs, ours, there.export()])
      expect(here.quicksave('load', file, '--replace').warnings.join()).not.toContain('"todo"');
    expect(here.quicksave('queue', 'add', 'Fix the login', '--key', 'todo').isNew).toBe(false);
    expect(listOf(here)).toEqual(merged);
  },
);

test.each([
  ['first', 'Send teh invoice', false],
  ['last', 'Send the invoice', false],
  ['first', 'Send the invoice', true],
  ['last', 'Send teh invoice', true],
])('an item added %s stays done, though its twin replaced %j (met while queued: %s)', async (order, replaced, met) => {
  const { here, there } = twoClones();
  const add = (project, prompt) => project.quicksave('queue', 'add', prompt, '--key', 'invoice');
  const load = (project, file) => project.quicksave('load', file, '--replace');
  if (order === 'first') add(here, 'Send the invoice');
  add(there, replaced);
  there.quicksave('queue', 'rm', 'invoice');
  add(there, 'Send the invoice');
  if (order === 'last') add(here, 'Send the invoice');
  if (met) load(there, here.export());
  await (await (await opened(here)).queue.claim()).complete();
  const [ours, theirs] = [here.export(), there.export()];
  for (const file of [theirs, theirs]) load(here, file);
  for (const file of [ours, theirs]) load(there, file);
  expect(listOf(here)).toEqual([['Send the invoice', 'done', expect.any(String)]]);
  expect(listOf(there)).toEqual(listOf(here));
});

test('a claim holds while a clash of keys gives its item another id', async () => {
  const { here, there } = twoClones();
  there.quicksave('queue', 'add', 'Theirs', '--key', 'todo');
  const { queue } = await opened(here);
  await queue.add('Ours', { key: 'todo' });
  const claim = await queue.claim();
  here.quicksave('load', there.export());
  expect(await claim.complete()).toMatchObject({ prompt: 'Ours', state: 'done' });
});

test('one key with one prompt is one item, redacted or not, and a replacement of it travels', () => {
  const { here, there } = twoClones();
  const add = (project, prompt) => project.quicksave('queue', 'add', prompt, '--key', 'todo');
  for (const project of [there, here]) add(project, `Log in with ${TOKEN}`);
  const first = there.export();
  here.quicksave('load', first);
  expect(here.quicksave('queue')).toMatchObject([{ prompt: `Log in with ${TOKEN}` }]);
  here.quicksave('queue', 'rm', 'todo');
  add(here, `Log out with ${TOKEN}`);
  here.quicksave('load', first);
  there.quicksave('load', here.export());
  for (const project of [here, there])
    expect(project.quicksave('queue')).toMatchObject([{ prompt: expect.stringContaining('Log out') }]);
  expect(add(there, `Log out with ${TOKEN}`).isNew).toBe(false);
  expect(there.failure('queue', 'add', 'Something else', '--key', 'todo').code).toBe('key-conflict');
});

test('a claim fails with whatever was thrown, and a bad argument costs no claim', async () => {
  const { queue } = await opened(machines().a.repository());
  const thrown = [
    [new Error('SMTP is down'), 'SMTP is down'],
    [new RangeError(), 'RangeError'],
    [{ status: 503 }, '{ status: 503 }'],
    [404, '404'],
    [undefined, 'No cause was given.'],
  ];
  await queue.add('send', { maxAttempts: 9 });
  for (const [error, result] of thrown) expect(await (await queue.claim()).fail(error)).toMatchObject({ result });
  const claim = await queue.claim();
  for (const call of [
    () => claim.complete({ sent: true }),
    () => queue.add({ text: 'send' }),
    () => queue.add('send', { key: 7 }),
    () => queue.add('send', { run: 7 }),
    () => queue.rm(claim.item),
    () => queue.claim({ leaseMs: '60000' }),
  ])
    await expect(call()).rejects.toMatchObject({ code: 'bad-argument' });
  expect(await claim.complete('Sent')).toMatchObject({ state: 'done', result: 'Sent' });
});

test('a worker hears of the effects of an attempt in another worktree', async () => {
  const folder = machines().a.repository();
  folder.git('worktree', 'add', '../beside');
  const beside = await opened(folder.inside('../beside'));
  await beside.queue.add('send');
  const first = await beside.queue.claim();
  await first.start();
  await beside.effects.claim('invoice-1');
  await first.release();
  expect((await (await opened(folder)).queue.claim()).effects).toMatchObject([{ key: 'invoice-1' }]);
});
