import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { runProgram, TOKEN } from './support/library.mjs';
import { machines, scratch, twoClones } from './support/machine.mjs';
import { fleet, folderRemote, libraryOn, loadAs } from './support/remotes.mjs';
import { rewriteSaveFile, textOfSaveFile } from './support/save-file.mjs';

const CART = { name: 'cart', version: 1, rewinds: true, travels: true };
const union = (one, other) => [...new Set([...one, ...other])].sort();
const SEEN = { name: 'seen', version: 1, rewinds: false, travels: true, merge: union };
const all = async (bucket) => Object.fromEntries(await bucket.entries());

async function opened(folder, definition) {
  const project = await libraryOn(folder);
  return Object.assign(await project.bucket(definition), { project });
}

describe('a bucket that rewinds', () => {
  test('goes back with the files and comes again with undo, on the command line too', async () => {
    const folder = machines().a.repository();
    const before = folder.quicksave('save');
    const cart = await opened(folder, CART);
    await cart.set('tea', { boxes: 1 });
    const one = folder.quicksave('save');
    await cart.update('tea', ({ boxes }) => ({ boxes: boxes + 1 }));
    await cart.set('jam', null);
    const present = { jam: null, tea: { boxes: 2 } };

    for (const flags of [['--dry-run'], ['--path', 'README.md']]) folder.quicksave('load', one.id, ...flags);
    expect(await all(cart)).toEqual(present);
    folder.quicksave('load', one.id);
    expect(await all(cart)).toEqual({ tea: { boxes: 1 } });
    folder.quicksave('gc', '--max-size', '1KB');
    folder.quicksave('undo');
    expect(await all(cart)).toEqual(present);
    folder.quicksave('load', before.id);
    expect([await all(cart), await cart.get('tea')]).toEqual([{}, undefined]);
    folder.quicksave('undo');
    expect([await all(cart), folder.quicksave('verify').ok]).toEqual([present, true]);
  });

  test('is not displaced by a save from elsewhere, and merges key by key', async () => {
    const { here, there } = twoClones();
    const ours = await opened(here, CART);
    for (const key of ['both', 'theirs', 'gone', 'ours']) await ours.set(key, 0);
    there.quicksave('load', here.export());
    const theirs = await opened(there, CART);
    await Promise.all([theirs.set('both', 'B'), theirs.set('theirs', 'B'), theirs.delete('gone')]);
    await Promise.all([ours.set('both', 'A'), ours.set('ours', 'A')]);
    const file = there.export();

    expect(here.failure('load', file)).toMatchObject({
      exit: 3,
      paths: ['(bucket cart: both)', '(bucket cart: ours)'],
    });
    const { warnings, save } = here.quicksave('load', file, '--merge');
    const merged = { both: 'A', ours: 'A', theirs: 'B' };
    expect([await all(ours), warnings]).toEqual([merged, [expect.stringContaining('(bucket cart: both)')]]);
    here.quicksave('load', file, '--replace');
    expect(await all(ours)).toEqual({ both: 'B', ours: 0, theirs: 'B' });
    here.quicksave('load', save.id);
    expect(await all(ours)).toEqual(merged);
  });

  test('a value with a secret, and a bucket that stays home, survive a round trip that they were not part of', async () => {
    const { here, there } = twoClones();
    const [cart, home] = [await opened(here, CART), await opened(here, { ...CART, name: 'home', travels: false })];
    await cart.set('login', 'none yet');
    there.quicksave('load', here.export());
    await Promise.all([cart.set('login', `x\n${TOKEN}`), cart.set(TOKEN, 1), home.set('pin', 'persimmon')]);
    const { file, withheld, ignored } = here.quicksave('export', '-o', `${scratch()}/task.qsave`);
    expect([...withheld, ...ignored].map(({ path }) => path)).toEqual([
      `(bucket cart: ${TOKEN})`,
      '(bucket cart: login)',
      '(bucket home)',
    ]);
    expect(textOfSaveFile(file)).not.toMatch(new RegExp(`${TOKEN}|persimmon`));

    there.quicksave('load', file);
    await (await opened(there, CART)).set('new', 1);
    here.quicksave('load', there.export());
    here.quicksave('load', there.export('--layers', 'policy,memory'));
    expect([await all(cart), await all(home)]).toEqual([
      { login: `x\n${TOKEN}`, [TOKEN]: 1, new: 1 },
      { pin: 'persimmon' },
    ]);
  });

  test('keeps its values where only one release of the program lets it travel', async () => {
    const { here, there } = twoClones();
    const cart = await opened(here, { ...CART, travels: false });
    await Promise.all([cart.set('tea', 1), cart.set('jam', 1)]);
    const theirs = await opened(there, { ...CART, travels: false });
    await theirs.set('egg', 1);
    expect(there.quicksave('load', here.export()).warnings).toEqual([]);
    for (const { project } of [cart, theirs]) await project.bucket(CART);
    expect(here.quicksave('load', there.export()).warnings).toEqual([expect.stringContaining('"cart"')]);
    expect(await all(cart)).toEqual({ egg: 1, jam: 1, tea: 1 });

    there.quicksave('load', here.export());
    await theirs.delete('jam');
    here.quicksave('load', there.export());
    expect(await all(cart)).toEqual({ egg: 1, tea: 1 });
  });

  test('each worktree has its own, and a change to it alone is worth an autosave', async () => {
    const folder = machines().a.repository();
    const cart = await opened(folder, CART);
    const session = await cart.project.sessions.open('s');
    await session.append({ role: 'user', text: 'One' });
    await cart.set('tea', 1);
    await session.append({ role: 'user', text: 'Two' });
    const beside = folder.machine.folder('beside');
    folder.quicksave('load', '--worktree', beside.path);
    await cart.set('tea', 2);
    expect(await all(await opened(beside, CART))).toEqual({ tea: 1 });
  });
});

describe('a bucket that lasts', () => {
  test('stays through a load, and merges over a remote', async () => {
    const { join } = fleet(folderRemote());
    const [a, b] = [join('laptop'), join('desktop')];
    const send = (from, to) =>
      from.quicksave('push') && loadAs(to, [...to.quicksave('pull').saves[0].load, '--replace']);
    const start = a.quicksave('save');
    const ours = await opened(a, SEEN);
    await Promise.all([ours.set('both', ['old']), ours.set('gone', ['old']), ours.set('key', [TOKEN])]);
    a.quicksave('load', start.id);
    send(a, b);
    const theirs = await opened(b, SEEN);
    await Promise.all([theirs.set('both', ['b']), theirs.delete('gone'), ours.set('both', ['a'])]);
    send(b, a);
    send(a, b);
    expect([await all(ours), await all(theirs)]).toEqual([{ both: ['a', 'b'], key: [TOKEN] }, { both: ['a', 'b'] }]);
  });

  test('in any order of writes and loads, a value is replaced only by a write that had seen it', async () => {
    const folders = [0, 1, 2].map(() => machines().a.folder());
    const buckets = [];
    for (const folder of folders) buckets.push(await opened(folder, SEEN));
    const [file, machine] = [`${scratch()}/task.qsave`, fc.nat(2)];
    let count = 0;
    const property = fc.asyncProperty(
      fc.array(fc.tuple(machine, machine), { minLength: 8, maxLength: 14 }),
      async (steps) => {
        const key = `key-${count++}`;
        const models = folders.map(() => ({ seen: new Set(), replaced: new Set() }));
        for (const [index, [from, to]] of steps.entries()) {
          const [source, target] = [models[from], models[to]];
          if (from === to) {
            target.replaced = new Set(target.seen);
            target.seen.add(`write-${index}`);
            await buckets[to].set(key, [`write-${index}`]);
          } else {
            await buckets[from].project.export({ output: file, layers: ['memory'] });
            await buckets[to].project.load(file);
            for (const part of ['seen', 'replaced']) for (const write of source[part]) target[part].add(write);
          }
          expect((await buckets[to].get(key)) ?? []).toEqual(
            [...target.seen].filter((write) => !target.replaced.has(write)).sort(),
          );
        }
      },
    );
    await fc.assert(property, {
      seed: Number(process.env.QUICKSAVE_SEED ?? 1),
      numRuns: Number(process.env.QUICKSAVE_RUNS ?? 6),
    });
  });

  test('updates from several processes all count', async () => {
    const folder = machines().a.repository();
    const tally = { name: 'tally', version: 1, rewinds: false, travels: false };
    const body = `const tally = await project.bucket(${JSON.stringify(tally)});
      const add = () => Promise.all(Array.from({ length: 40 }, () => tally.update('n', (n = 0) => n + 1)));
      if (process.env.IS_CHILD) await add();
      else {
        const child = (await import('node:child_process')).spawn(process.execPath, process.execArgv, { env: { ...process.env, IS_CHILD: '1' } });
        let total = 0;
        for (; child.exitCode === null; total += 40) await add().then(() => new Promise(setImmediate));
        console.log(total + 40);
      }`;
    const { stdout } = runProgram(folder, body);
    expect(await (await opened(folder, tally)).get('n')).toBe(Number(stdout));
  });
});

describe.each([CART, SEEN])('versions, where rewinds is $rewinds', (first) => {
  const third = {
    ...first,
    version: 3,
    migrations: { 1: (count) => ({ count }), 2: (old) => ({ ...old, unit: 'box' }) },
  };

  test('old values are migrated, and a program that is older, or absent, keeps new ones whole', async () => {
    const { here, there } = twoClones();
    await (await opened(here, first)).set('old', 5);
    const newer = await opened(here, third);
    await newer.set('new', { count: 1, unit: 'tin' });
    const expected = { old: { count: 5, unit: 'box' }, new: { count: 1, unit: 'tin' } };
    expect(await all(newer)).toEqual(expected);

    there.quicksave('load', here.export());
    there.write({ 'work.txt': 'more' }).quicksave('save');
    there.quicksave('gc');
    const older = await opened(there, first);
    for (const use of [older.get('new'), older.set('new', 1), older.delete('new')].map((call) =>
      call.catch((error) => error),
    ))
      expect(await use).toMatchObject({ code: 'too-new' });
    const last = machines().b.folder();
    last.quicksave('load', there.export('--full'));
    expect(await all(await opened(last, third))).toEqual(expected);
  });
});

test('bad input is named, and changes nothing', async () => {
  const cart = await opened(machines().a.repository(), CART);
  for (const [definition, said] of [
    [{ name: 'My Cart' }, /name/],
    [{ version: 0 }, /version/],
    [{ version: 3, migrations: { 1: String } }, /from version 2/],
    [{ travels: undefined }, /must say/],
    [{ name: 'other', rewinds: false }, /how to join/],
    [{ rewinds: false, travels: false }, /cannot change/],
  ])
    await expect(cart.project.bucket({ ...CART, ...definition })).rejects.toThrow(said);
  await cart.set('key', 1);
  const cycle = [];
  cycle.push(cycle);
  for (const value of [
    undefined,
    new Date(),
    { a: new Map() },
    [undefined],
    Number.NaN,
    1n,
    String,
    cycle,
    Promise.resolve(1),
    { toJSON: () => 1 },
  ])
    await expect(cart.set('key', value)).rejects.toMatchObject({ code: 'bad-argument' });
  await expect(cart.set('key', 'x'.repeat(2 ** 24))).rejects.toMatchObject({ code: 'too-large' });
  await expect(cart.update('key', () => JSON.parse('{'))).rejects.toThrow(SyntaxError);
  for (const key of ['', 5, 'a\0b', '\ud83d']) await expect(cart.set(key, 1)).rejects.toThrow(/A key/);
  for (const migration of [() => undefined, async (old) => old]) {
    const newer = await cart.project.bucket({ ...CART, version: 2, migrations: { 1: migration } });
    await expect(newer.update('key', (old) => ({ ...old }))).rejects.toThrow(/migration from version 1/);
  }
  await cart.set('realm', runInNewContext('({ list: [1] })'));
  expect(await all(cart)).toEqual({ key: 1, realm: { list: [1] } });
});

test('a malformed list in a save file is refused', async () => {
  const { here, there } = twoClones();
  await (await opened(here, CART)).set('key', 1);
  await (await opened(here, SEEN)).set('key', []);
  for (const spoil of [
    (manifests) => Object.assign(manifests['app-state'].values[0], { key: 'other' }),
    (manifests) => Object.assign(manifests['app-records'].records[0], { writes: [] }),
  ])
    expect(
      there.failure(
        'load',
        rewriteSaveFile(here.export(), ({ manifests }) => spoil(manifests)),
      ),
    ).toMatchObject({ exit: 4, message: expect.stringContaining('custom') });
});
