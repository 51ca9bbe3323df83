// The store's items are an application's data: kept from coding agents, bounded, and carried without secrets.
import { createHash } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect, test } from 'vitest';
import { QuicksaveStore } from '../dist/langgraph.js';
import { oneNode, projectIn } from './support/graphs.mjs';
import { HookedSession, useWarmHooks } from './support/hooks.mjs';
import { machines, twoClones } from './support/machine.mjs';
import { textOfSaveFile } from './support/save-file.mjs';
import { bytesIn, storeFolder } from './support/store.mjs';

useWarmHooks();

const PASSWORD = 'swordfish-4471';
const storeIn = async (folder, options) => new QuicksaveStore(await projectIn(folder), options);
const named = (items) => Object.fromEntries(items.map(({ key, value }) => [key, value.is]));
const valuesIn = async (folder, scope) => named(await (await storeIn(folder, { scope })).search([]));

function expectUnseen(folder, memories = []) {
  folder.quicksave('init', '--agent', 'claude-code');
  const session = new HookedSession(folder);
  const shown = [
    session.start(),
    session.prompt('Fix the address form for customers on Elm Street'),
    folder.quicksave('memory', 'search', 'customers Elm Street'),
    folder.quicksave('brief'),
  ];
  expect(JSON.stringify(shown)).not.toContain('4 Elm');
  expect(folder.quicksave('memory', 'list', '--all').map(({ body }) => body)).toEqual(memories);
  const files = ['grep', ['-rlE', '--include=*.md', '4 Elm|customers', folder.path, folder.machine.home.at('.config')]];
  expect(folder.run(...files).stdout).toBe('');
}

test('a graph stores and searches items, and no agent is shown one', async () => {
  const folder = machines().a.repository();
  const store = await storeIn(folder);
  expect(await store.search([])).toEqual([]);
  const remember = async (_, config) => {
    await config.store.put(['users', 'ada'], 'tea', { text: 'Drinks\noolong' });
    await config.store.put(['users', 'ada'], 'editor', { text: 'Writes in vim' });
    await config.store.put(['users', 'adam'], 'editor', { text: 'Likes vim' });
    return {};
  };
  await oneNode(undefined, remember).invoke({ messages: [] }, { store });
  const found = await store.search(['users', 'ada'], { query: 'vim or emacs?' });
  expect(found.map(({ key, score }) => [key, score])).toEqual([
    ['editor', expect.any(Number)],
    ['tea', undefined],
  ]);
  expect(await store.search([], { query: 'oolong', limit: 1 })).toMatchObject([{ key: 'tea' }]);
  for (const scope of ['project', 'local', 'user'])
    await (await storeIn(folder, { scope })).put(['customers'], 'jane', { address: '4 Elm Street' });
  expectUnseen(folder);

  await expect(store.put(['a'], 'k', { at: [new Date()] })).rejects.toThrow('value.at.0 is not JSON');
  await expect(store.put(['a'], 'k', { text: 'x'.repeat(300_000) })).rejects.toMatchObject({ code: 'too-large' });
  await expect(store.search([], { filter: { a: { $near: 1 } } })).rejects.toThrow('$near');
  expect(await store.get(['a'], 'k')).toBeNull();
});

test('namespaces are told apart, however long they are', async () => {
  const store = await storeIn(machines().a.folder());
  for (const long of ['', '茶'.repeat(300)]) {
    for (const user of ['ada', 'adam']) await store.put([`u${long}`, user, 'notes'], user, {});
    expect((await store.search([`u${long}`, 'ada'])).map(({ key }) => key)).toEqual(['ada']);
    expect(await store.listNamespaces({ prefix: [`u${long}`, '*', 'notes'] })).toHaveLength(2);
  }
});

test('an item may hold a secret, and then stays home', async () => {
  const folder = machines()
    .a.repository()
    .write({ '.env': `DB_PASSWORD=${PASSWORD}\n` });
  for (const scope of ['project', 'user']) {
    const store = await storeIn(folder, { scope });
    await store.put(['a'], scope, { text: `is\n${PASSWORD}` });
    await store.put(['a'], PASSWORD, {});
    expect((await store.get(['a'], scope)).value.text).toContain(PASSWORD);
  }
  const { file, withheld } = folder.quicksave('export', '--user-memory', '-o', folder.machine.home.at('a.qsave'));
  expect(withheld.map(({ path }) => path)).toEqual(expect.arrayContaining(['(item a/project)', '(item a/user)']));
  expect(JSON.stringify(withheld) + textOfSaveFile(file)).not.toContain(PASSWORD);
});

test('page tokens travel, and a load says that an item was withheld', async () => {
  const { here, there } = twoClones();
  const store = await storeIn(here);
  const names = ['nextPageToken', 'paginationToken', 'nextForwardToken', '$skiptoken', 'accessToken'];
  for (const name of names)
    await store.put(['sync'], name, { [name]: createHash('md5').update(name).digest('base64url') });
  expect(there.quicksave('load', here.export()).warnings).toEqual([expect.stringContaining('without 1 value')]);
  expect(Object.keys(await valuesIn(there)).sort()).toEqual(names.slice(0, -1).sort());
});

test('an item takes the room of its last value', async () => {
  const folder = machines().a.repository();
  const project = await projectIn(folder);
  const put = (round) => new QuicksaveStore(project).put(['u'], 'profile', { round, text: 'tea '.repeat(10_000) });
  await put(0);
  await project.gc();
  const before = bytesIn(storeFolder(folder));
  for (let round = 1; round < 100; round++) await put(round);
  await project.gc();
  expect(bytesIn(storeFolder(folder))).toBeLessThan(before + 50_000);
});

test('items travel and merge: both machines settle on one side of a conflict, and neither is lost', async () => {
  const { here, there } = twoClones();
  const [a, b] = [await storeIn(here), await storeIn(there)];
  for (const key of ['changed', 'deleted', 'both']) await a.put(['n'], key, { is: 'first' });
  for (const scope of ['local', 'user']) await (await storeIn(here, { scope })).put(['n'], scope, { is: 'private' });
  there.quicksave('load', here.export());
  expect([await valuesIn(there, 'local'), await valuesIn(there, 'user')]).toEqual([{}, {}]);
  await b.put(['n'], 'changed', { is: 'second' });
  await b.delete(['n'], 'deleted');
  await b.put(['n'], 'both', { is: 'theirs' });
  await a.put(['n'], 'both', { is: 'ours' });
  expect(here.quicksave('load', there.export()).warnings).toEqual([expect.stringContaining('changed 1 item')]);
  there.quicksave('load', here.export('--user-memory'));
  for (const store of [a, b]) {
    expect(named(await store.search([]))).toEqual({ changed: 'second', both: 'ours' });
    expect(named(await store.conflicts())).toEqual({ both: 'theirs' });
  }
  expect(await valuesIn(there, 'user')).toEqual({ user: 'private' });
  await a.put(['n'], 'both', { is: 'settled' });
  expect(await a.conflicts()).toEqual([]);
});

const filesWith = (folder, text) => folder.run('grep', ['-rlaiE', text, folder.path]).stdout;

test('a deleted item is in no file, even while the store is open', async () => {
  const folder = machines().a.folder();
  const store = await storeIn(folder);
  await store.put(['a'], 'stays', { text: 'Oak Road' });
  for (const times of [1, 3000, 2]) await store.put(['a'], 'goes', { text: '4 Elm Street '.repeat(times) });
  await store.delete(['a'], 'goes');
  expect([filesWith(folder, 'Elm Street'), filesWith(folder, 'Oak Road')]).toEqual([
    '',
    expect.stringContaining('.db'),
  ]);
});

test.each(['project', 'user'])(
  'gc drops the copies that SQLite left as it moved %s items between pages',
  async (scope) => {
    const folder = machines().a.folder();
    const store = await storeIn(folder, { scope });
    const item = (at, value) => ({ namespace: [`n${at % 7}`], key: `k${at}`, value });
    const numbers = Array.from({ length: 1500 }, (_, at) => (at * 611) % 1500);
    const isKept = (at) => at % 5 < 2;
    for (const step of [31, 17])
      await store.batch(
        numbers.map((at) => item(at, { text: (isKept(at) ? 'Oak Road ' : 'Elm Street').repeat(1 + (at % step)) })),
      );
    await store.batch(numbers.filter((at) => !isKept(at)).map((at) => item(at, null)));
    folder.quicksave('gc');
    expect(filesWith(scope === 'user' ? folder.machine.home : folder, 'Elm Street')).toBe('');
  },
);

test('a deletion holds where the disk is too full to overwrite it', async () => {
  const folder = machines().a.folder();
  const store = await storeIn(folder);
  for (const key of ['stays', 'goes'])
    await store.put(['a'], key, { text: key.repeat(key === 'goes' ? 2000 : 50_000) });
  folder.quicksave('gc');
  const from = (name) => `(await import(${JSON.stringify(new URL(`../dist/${name}.js`, import.meta.url))}))`;
  const source = `await new ${from('langgraph')}.QuicksaveStore(await ${from('index')}.open('.')).delete(['a'], 'goes')`;
  const limited = `trap '' XFSZ; ulimit -f 256; exec node --input-type=module --eval "$0"`;
  expect(folder.run('sh', ['-c', limited, source])).toMatchObject({ code: 0, stderr: '' });
  expect(await store.get(['a'], 'goes')).toBe(null);
});

test('gc does not wait out a long read, and erases what that kept once it is over', async () => {
  const folder = machines().a.folder();
  const store = await storeIn(folder, { scope: 'user' });
  await store.put(['a'], 'goes', { text: '4 Elm Street' });
  const { home } = folder.machine;
  const viewer = new DatabaseSync(home.run('find', [home.path, '-name', '*.db']).stdout.trim());
  viewer.exec('BEGIN; SELECT count(*) FROM app_records');
  await store.delete(['a'], 'goes');
  folder.quicksave('gc');
  viewer.close();
  folder.quicksave('gc');
  expect(filesWith(home, 'Elm Street')).toBe('');
});

test('a load that brings a deletion overwrites the item too', async () => {
  const { a, b } = machines();
  const [here, there] = [a.folder(), b.folder()];
  const [store, project] = [await storeIn(here), await projectIn(there)];
  await store.put(['a'], 'goes', { text: '4 Elm Street' });
  await project.load(here.export());
  expect(filesWith(there, 'Elm Street')).not.toBe('');
  await store.delete(['a'], 'goes');
  await project.load(here.export());
  expect(filesWith(there, 'Elm Street')).toBe('');
});

describe('items that the first release kept as memories', () => {
  const fixture = (name) => fileURLToPath(new URL(`fixtures/v5-items/${name}`, import.meta.url));
  const unpack = (folder, name) => expect(folder.run('tar', ['--no-same-owner', '-xzf', fixture(name)]).code).toBe(0);
  const LATER = { changed: 'second', both: 'ours' };
  const MEMORIES = ['Deliveries come on Fridays.'];

  test('leave the memories and files of a store, and keep their values', async () => {
    const folder = machines().a.folder();
    unpack(folder, 'project.tar.gz');
    unpack(folder.machine.home, 'home.tar.gz');
    expectUnseen(folder, MEMORIES);
    expect(folder.quicksave('memory', 'search', 'Fridays')).toHaveLength(1);
    folder.quicksave('load', fixture('earlier.qsave'));
    const all = [await valuesIn(folder), await valuesIn(folder, 'local'), await valuesIn(folder, 'user')];
    expect(all).toEqual([LATER, { local: 'local' }, { user: 'user' }]);
    expect(named(await (await storeIn(folder)).conflicts())).toEqual({ both: 'theirs' });
    expect(folder.quicksave('verify')).toMatchObject({ ok: true, problems: [] });
  });

  test('leave no trace of what was deleted or overwritten', async () => {
    const folder = machines().a.folder();
    unpack(folder, 'project.tar.gz');
    expect(await valuesIn(folder)).toEqual(LATER);
    expect(filesWith(folder, '"is": ?"first"|"key": ?"deleted"')).toBe('');
    await (await storeIn(folder, { scope: 'local' })).delete(['customers'], 'local');
    expect(filesWith(folder, 'Elm Street|elm street')).toBe('');
  });

  test.each([
    ['earlier', 'later'],
    ['later', 'earlier'],
  ])('arrive in the save %s and then the save %s, and undo nothing newer', async (...names) => {
    const folder = machines().a.folder();
    const loadAll = () => names.map((name) => folder.quicksave('load', fixture(`${name}.qsave`)).memories.added);
    expect(loadAll().flat()).toHaveLength(1);
    expect(await valuesIn(folder)).toEqual(LATER);
    const store = await storeIn(folder);
    await store.delete(['customers'], 'both');
    await store.put(['customers'], 'changed', { is: 'third' });
    loadAll();
    expect([await valuesIn(folder), await store.conflicts()]).toEqual([{ changed: 'third' }, []]);
    expect(folder.quicksave('memory', 'list').map(({ body }) => body)).toEqual(MEMORIES);
  });

  test('come with a clone that has their files, which git keeps', async () => {
    const { a, b } = machines();
    const origin = a.repository();
    unpack(origin, 'project.tar.gz');
    origin.git('add', '--force', '.quicksave/memory');
    origin.git('commit', '--quiet', '--message', 'Share');
    const clone = b.clone(origin);
    const files = readdirSync(clone.at('.quicksave/memory'));
    expect(Object.keys(await valuesIn(clone)).sort()).toEqual(['both', 'changed']);
    await (await storeIn(clone)).delete(['customers'], 'changed');
    expect(clone.quicksave('memory', 'list').map(({ body }) => body)).toEqual(MEMORIES);
    expect([Object.keys(await valuesIn(clone)), readdirSync(clone.at('.quicksave/memory'))]).toEqual([['both'], files]);
  });
});
