// What each released format wrote must open, whole, in every later build. The fixtures are never edited.
import { copyFileSync, cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { Command } from '@langchain/langgraph';
import { describe, expect, test } from 'vitest';
import { QuicksaveSaver, QuicksaveStore } from '../dist/langgraph.js';
import { sessionAt } from '../src/agents/session-files.ts';
import { all, on, projectIn } from './support/graphs.mjs';
import { handedOver } from './support/handover.mjs';
import { machines } from './support/machine.mjs';
import { RUN, traceOf } from './support/runs.mjs';
import { rewriteSaveFile } from './support/save-file.mjs';
import { shopGraph } from './support/shop-graph.mjs';
import { rowsIn } from './support/sqlite.mjs';
import { sql, withFrozenStore } from './support/store.mjs';
import { sessionFolder } from './support/transcript.mjs';

describe('version 1', () => {
  const fixture = (name) => fileURLToPath(new URL(`fixtures/v1/${name}`, import.meta.url));
  const sessionId = '11111111-1111-4111-8111-111111111111';
  const files = { 'edit.txt': '644 unstaged\n', link: 'link edit.txt', 'long.txt': `755 ${'x'.repeat(1_500_000)}` };

  function contentsOf(project) {
    return {
      files: project.files(),
      staged: project.git('show', ':edit.txt'),
      prompts: project.quicksave('sessions', 'show').turns.map(({ prompt }) => prompt.replace(/\[REDACTED.*/, '…')),
      task: project.machine.home.read(`.claude/tasks/${sessionId}/1.json`),
    };
  }
  const contents = {
    files,
    staged: 'staged',
    prompts: ['First', 'The password is …'],
    task: '{"subject":"Ship it"}\n',
  };

  test('a save file loads', () => {
    const project = machines().a.folder();
    expect(project.quicksave('load', fixture('task.qsave'))).toMatchObject({
      save: { slot: 'second' },
      missing: [{ path: '.env' }],
    });
    expect(contentsOf(project)).toEqual(contents);
  });

  test('a store opens, loads and takes new saves', () => {
    const project = withFrozenStore(fixture);
    expect(project.quicksave('verify')).toEqual({ ok: true, problems: [], saves: 2 });
    const { save } = project.quicksave('load');
    expect(contentsOf(project)).toEqual({
      ...contents,
      files: { ...files, '.env': '644 PASSWORD=swordfish\n' },
      prompts: ['First', 'The password is swordfish'],
    });
    expect(project.quicksave('save').parents).toEqual([save.id]);
    expect(project.quicksave('load', 'first').save.session.turns).toBe(1);
    expect(project.git('status', '--porcelain')).toBe('');
  });
});

describe('version 2 of the tables, and version 1 of the ledger', () => {
  const fixture = (name) => fileURLToPath(new URL(`fixtures/v2/${name}`, import.meta.url));

  function expectWhole(project, loaded) {
    expect(project.files()).toMatchObject({ 'order.txt': '644 tea\n' });
    expect(loaded.save).toMatchObject({
      kind: 'auto',
      trigger: 'turn-end',
      check: { runner: 'npm test', passed: true },
    });
    expect(loaded.effectsSince.map(({ kind, state }) => `${kind} ${state}`)).toEqual([
      'http done',
      'once failed',
      'push in-doubt',
    ]);
    expect(project.quicksave('sessions', 'show', '22222222').snapshots).toMatchObject([{ occasion: 'startup' }]);
    const replay = project.cli(['once', 'receipt', '--', 'sh', '-c', 'echo $$ > ran; echo printed; exit 3']);
    expect([replay.code, replay.stdout, project.read('ran')]).toEqual([3, 'printed\n', null]);
    expect(project.quicksave('brief').text).toMatch(/Never order coffee.*IN DOUBT.*NOT undone/s);
  }

  test('a save file loads', () => {
    const project = machines().a.folder();
    expectWhole(project, project.quicksave('load', fixture('task.qsave')));
  });

  test('a store opens and loads', () => {
    const store = gunzipSync(readFileSync(fixture('runtime.db.gz')));
    const project = machines().a.folder().write({ '.quicksave/state/runtime.db': store });
    expect(project.quicksave('verify')).toEqual({ ok: true, problems: [], saves: 3 });
    expectWhole(project, project.quicksave('load', project.quicksave('list')[1].id));
  });
});

describe('version 1 of memory, notes and the plan', () => {
  const fixture = (name) => fileURLToPath(new URL(`fixtures/v3/${name}`, import.meta.url));
  const memoriesOf = (project, ...flags) =>
    project.quicksave('memory', 'list', ...flags).sort((a, b) => a.body.localeCompare(b.body));

  function expectWhole(project, loaded) {
    expect(loaded).toMatchObject({ save: { slot: 'second' }, session: { id: '33333333-3333-4333-8333-333333333333' } });
    expect(project.files()).toEqual({
      'AGENTS.md': '644 Be brief.\n',
      'order.txt': '644 tea\n',
      'prices.txt': '644 tea 3\n',
    });
    expect(project.read('.quicksave/workspace.yaml')).toBe('version: 1\ntools: [git]\nsecrets: [SHOP_TOKEN]\n');
    expect(loaded.missing).toContainEqual(expect.objectContaining({ kind: 'variable', path: 'SHOP_TOKEN' }));
    expect(project.quicksave('brief').text).toContain('Sell tea by weight.');

    expect(memoriesOf(project)).toMatchObject([
      { title: 'Deliveries', body: 'Deliveries come on Fridays.', expires: 'never' },
      { title: 'Prices', body: 'Prices are in euros.', files: ['prices.txt'], stale: false },
    ]);
    project.write({ 'prices.txt': 'tea 4\n' });
    expect(memoriesOf(project)[1].staleBecause).toContain('prices.txt');
  }

  test('a save file loads', () => {
    const project = machines().a.folder();
    const loaded = project.quicksave('load', fixture('task.qsave'));
    expectWhole(project, loaded);
    expect(loaded.missing).toContainEqual(
      expect.objectContaining({ path: project.machine.home.at('.claude/CLAUDE.md') }),
    );
    expect(readFileSync(join(sessionFolder(project), 'memory/MEMORY.md'), 'utf8')).toBe('The kettle is slow.\n');
  });

  test('a store opens and loads', () => {
    const project = withFrozenStore(fixture);
    expect(project.quicksave('verify')).toEqual({ ok: true, problems: [], saves: 2 });
    expectWhole(project, project.quicksave('load'));
    // Only a store keeps the text of these. A save file has their ids alone.
    const [fridays, mondays, , till] = memoriesOf(project, '--all');
    expect([mondays, till]).toMatchObject([
      { body: 'Deliveries come on Mondays.', state: 'superseded', supersededBy: fridays.id },
      { body: 'The till is broken.', type: 'blocker', state: 'forgotten' },
    ]);
  });
});

describe("version 1 of a session's neutral form, the queue and the records of runs", () => {
  const fixture = (name) => fileURLToPath(new URL(`fixtures/v4/${name}`, import.meta.url));

  function expectWhole(project) {
    expect(project.files()).toMatchObject({
      'order.txt': '644 tea\n',
      'prices.txt': '644 tea 3\n',
      [`${RUN}/artifacts/replies/F001.md`]: '644 Ordered.\n',
    });
    expect(traceOf(project).map(([, kind]) => kind)).toEqual(
      'init start step done verify review failure step end load'.split(' '),
    );
    expect(project.quicksave('queue')).toMatchObject([
      { prompt: 'F001: Make part 1', run: RUN, state: 'done', result: 'Ordered.' },
      { run: RUN, state: 'interrupted', attempts: 1, session: { id: '44444444-4444-4444-8444-444444444444' } },
      { prompt: 'Sweep the floor.', run: null, state: 'queued', key: 'sweep', priority: 2 },
    ]);
    expect(project.quicksave('run', 'status')).toMatchObject({
      status: 'partial',
      reason: 'The supervisor was told to stop.',
      items: [{ status: 'done' }, { status: 'in-progress' }, { status: 'pending' }],
      budgetUsd: 5,
      spend: { usd: 0.5 },
      failures: [{ kind: 'verdict' }],
      verdict: { passed: false, score: 0.5, scores: { length: 5 }, verify: { passed: true } },
    });
  }

  test('a save file loads', () => {
    const project = machines().a.folder();
    project.quicksave('load', fixture('task.qsave'));
    expectWhole(project);
  });

  test('its conversation is read from the neutral form alone', () => {
    const { a } = machines();
    copyFileSync(fixture('task.qsave'), a.home.at('task.qsave'));
    const file = rewriteSaveFile(a.home.at('task.qsave'), ({ envelope, manifests }) => {
      manifests.sessions.agent = envelope.metadata.summary.session.agent = 'newcomer';
    });
    expect(handedOver(a.folder(), file)).toMatch(/Price the tea.*cat prices.txt.*tea 3.*Tea costs three/s);
  });

  test('a store opens and loads', () => {
    const project = withFrozenStore(fixture);
    expect(project.quicksave('verify')).toMatchObject({ ok: true, problems: [] });
    project.quicksave('load');
    expectWhole(project);
  });
});

describe('version 1 of custom sessions and buckets, threads, signatures, encryption and remotes', () => {
  const fixture = (name) => fileURLToPath(new URL(`fixtures/v5/${name}`, import.meta.url));
  const signer = { machine: 'laptop', key: 'ed25519:PyFT4zUQd49sqVaO3oJ1kVwkH4JadwEH5uFTev60Am0', trust: 'unknown' };

  function withKey() {
    const { a } = machines();
    a.home.write({ '.config/quicksave/keys/age.txt': readFileSync(fixture('throwaway-age.txt')) });
    return a.folder();
  }

  async function bucketsOf(project) {
    const rules = { cart: {}, drafts: { travels: false }, tally: { rewinds: false, merge: Math.max } };
    const found = {};
    for (const [name, own] of Object.entries(rules)) {
      const bucket = await project.bucket({ name, version: 1, rewinds: true, travels: true, ...own });
      found[name] = Object.fromEntries(await bucket.entries());
    }
    return found;
  }

  async function expectWhole(folder, drafts = {}) {
    const project = await projectIn(folder);
    expect(folder.files()).toEqual({ 'order.txt': '644 tea\n', 'prices.txt': '644 tea 3\n' });
    expect(await bucketsOf(project)).toEqual({ cart: { jam: 1, tea: 2 }, tally: { sold: 7 }, drafts });
    expect(await project.once('invoice', () => 'sent again')).toEqual({ number: 42 });

    const session = await project.sessions.open('ticket');
    expect(await session.messages()).toMatchObject([
      { role: 'user', text: expect.stringContaining('The shop is open.') },
      { role: 'user', text: 'Price the tea' },
      { role: 'assistant', calls: [{ id: 'c1', name: 'run', input: { command: 'cat prices.txt' }, kind: 'shell' }] },
      { role: 'tool', id: 'c1', text: 'tea 3' },
      { role: 'assistant', text: 'Tea costs three.', native: { stop: 'end' } },
    ]);
    expect(await project.sessions.show(session.id)).toMatchObject({
      turns: [{ prompt: 'Open the shop' }, { prompt: 'Price the tea' }],
      snapshots: [{ model: 'scripted' }],
    });

    expect(await project.memory.search('Fridays')).toMatchObject([{ body: 'Deliveries come on Fridays.' }]);
    expect(await project.memory.search('customers ada')).toEqual([]);
    expect(await new QuicksaveStore(project).search(['customers'])).toMatchObject([
      { namespace: ['customers', 'ada'], key: 'likes', value: { drink: 'tea' } },
    ]);

    const saver = new QuicksaveSaver(project, { files: true });
    const graph = shopGraph(saver);
    const history = await all(graph.getStateHistory(on('order')));
    expect(history.map(({ next }) => next)).toEqual([['ask'], ['quote'], ['__start__']]);
    expect(history[0].tasks).toMatchObject([{ interrupts: [{ value: 'Cash or card?' }] }]);
    expect([await saver.get(on('gone')), sql(folder, 'SELECT id FROM deleted_threads').length]).toEqual([undefined, 1]);
    folder.write({ 'prices.txt': 'tea 4\n' });
    await saver.restoreFiles(on('order'));
    expect(folder.read('prices.txt')).toBe('tea 3\n');
    const { messages, ...rest } = await graph.invoke(new Command({ resume: 'card' }), on('order'));
    expect(messages.map(({ content }) => content)).toEqual(['Order tea', 'That is three euros.', 'Paid by card.']);
    expect(rest).toEqual({ stock: { shelves: [...Array(1000).keys()] }, seal: new Uint8Array([0, 255, 1]) });
    expect(await project.verify()).toMatchObject({ ok: true, problems: [] });
    return project;
  }

  async function expectFirst(project, name, drafts = {}) {
    await project.load(name, { replace: true });
    expect(await bucketsOf(project)).toEqual({ cart: { tea: 1 }, tally: { sold: 7 }, drafts });
    const messages = await (await project.sessions.open('ticket')).messages();
    expect(messages.map(({ text }) => text)).toEqual(['Open the shop', 'Open.']);
  }

  test('a save file loads', async () => {
    const folder = machines().a.folder();
    expect(folder.failure('load', fixture('encrypted.qsave')).code).toBe('no-key');
    expect(folder.quicksave('load', fixture('task.qsave')).signer).toEqual(signer);
    await expectWhole(folder);
  });

  test('an encrypted one loads', async () => {
    const folder = withKey();
    expect(folder.quicksave('load', fixture('encrypted.qsave')).signer).toEqual(signer);
    await expectWhole(folder);
  });

  test('an encrypted remote is pulled, and takes a new push', async () => {
    const folder = withKey();
    const drive = folder.machine.home.at('drive');
    cpSync(fixture('remote'), drive, { recursive: true });
    folder.quicksave('remote', 'add', 'drive', drive);
    const { saves } = folder.quicksave('pull');
    expect(saves).toMatchObject(['first@laptop', 'second@laptop'].map((name) => ({ name, signer })));
    folder.quicksave('load', 'second@laptop');
    const project = await expectWhole(folder);
    await project.push();
    expect(await project.remotes.verify()).toMatchObject({ ok: true, problems: [] });
    await expectFirst(project, 'first@laptop');
  });

  test('a store opens with all that is in it, before any load', async () => {
    const folder = withFrozenStore(fixture).write({ 'prices.txt': 'tea 3\n' });
    cpSync(fixture('sessions'), folder.at('.git/quicksave/state/sessions'), { recursive: true });
    const project = await expectWhole(folder, { sign: 'Open' });
    expect(await project.remotes.list()).toMatchObject([{ name: 'drive', encrypted: true }]);
    await expectFirst(project, 'first', { sign: 'Open' });
  });
});

describe('version 2 of the workspace, with local state, outlines and base commits in the store', () => {
  const fixture = (name) => fileURLToPath(new URL(`fixtures/v6/${name}`, import.meta.url));
  const latin1Name = (project) => Buffer.concat([Buffer.from(project.at('caf')), Buffer.of(0xe9)]);
  const merge = (project, name) => project.quicksave('load', name, '--merge').warnings;

  function expectWork(project) {
    expect([project.read('menu.txt'), rowsIn(project.at('shop.db'))]).toEqual(['tea\n\n\n\njam\n', 3]);
    expect(readFileSync(latin1Name(project), 'utf8')).toBe('latin\n');
  }

  /** Only the outline in the first says what the second's parent held. */
  function expectMerges(project) {
    expect([merge(project, fixture('later.qsave')), project.read('menu.txt')]).toEqual([[], 'tea\n\n\n\nhoney\n']);
  }

  test('a save file loads, and its outlines serve a merge', () => {
    const project = machines().a.folder();
    project.quicksave('load', fixture('task.qsave'));
    expectWork(project);
    expectMerges(project);
  });

  test('a remote is pulled, and takes a new push', () => {
    const project = machines().a.folder();
    cpSync(fixture('remote'), project.machine.home.at('drive'), { recursive: true });
    project.quicksave('remote', 'add', 'drive', project.machine.home.at('drive'), '--no-encrypt');
    project.quicksave('pull');
    project.quicksave('load', 'task@laptop');
    expectWork(project);
    project.quicksave('push');
    expect(project.quicksave('remote', 'verify')).toMatchObject({ ok: true, problems: [] });
  });

  test('a store opens with its ignored files, its shield and a commit that git has dropped', async () => {
    const folder = machines().a.folder();
    expect(folder.run('tar', ['--no-same-owner', '-xzf', fixture('project.tar.gz')]).code).toBe(0);
    expect(folder.quicksave('verify')).toMatchObject({ ok: true, problems: [] });
    expect(folder.quicksave('export', '--dry-run').withheld.map(({ path }) => path)).toEqual(['customers.csv']);
    const cart = await (await projectIn(folder)).bucket({ name: 'cart', version: 1, rewinds: true, travels: true });
    expect(await cart.get('tea')).toBe(2);
    folder.write({ 'notes.local': null }).quicksave('load', 'dropped');
    expect([folder.git('log', '-1', '--format=%s'), folder.read('notes.local')]).toEqual(['Dropped', 'mine\n']);
    folder.quicksave('load', 'task');
    expectWork(folder);
  });
});

test('a session is not here if its path, from the machine that saved it, leads through a file', () => {
  expect(sessionAt(`${fileURLToPath(import.meta.url)}/home/session.jsonl`, 'id')).toBe(null);
});
