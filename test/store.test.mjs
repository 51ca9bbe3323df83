import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { open, QuicksaveError } from '../dist/index.js';
import { journalModeFor, openStore } from '../src/store/open-store.ts';
import { CLI, machines, scratch } from './support/machine.mjs';
import { bytesIn, sql, storeFolder } from './support/store.mjs';

test('saves from many processes and worktrees at once all land, each in its own line', async () => {
  const main = machines().a.repository();
  main.git('worktree', 'add', '--quiet', '../side');
  const folders = [main, main.machine.folder('side')].map((folder, index) =>
    folder.write({ 'who.txt': String(index) }),
  );
  const save = ({ path, machine }) =>
    promisify(execFile)(process.execPath, [CLI, 'save'], { cwd: path, env: machine.env });
  await Promise.all([0, 1, 2, 3].flatMap(() => folders.map(save)));
  const saves = main.quicksave('list');
  expect([saves.length, new Set(saves.flatMap(({ parents }) => parents)).size, main.quicksave('verify').ok]).toEqual([
    8,
    6,
    true,
  ]);
});

test('calls on one open project take turns', async () => {
  const here = machines().a.repository();
  here.machine.enter();
  const project = await open(here.path);
  const [first, second] = await Promise.all([project.save({ slot: 'one' }), project.save()]);
  expect(second.parents).toEqual([first.id]);
  await expect(project.load('missing')).rejects.toBeInstanceOf(QuicksaveError);
  project.close();
});

test('a store filled with NUL bytes is named, is not written over, and affects no other project', () => {
  const { a } = machines();
  const [broken, other] = [a.repository(), a.repository(undefined, 'other')];
  for (const project of [broken, other]) project.quicksave('save');
  const file = `${storeFolder(broken)}/runtime.db`;
  const zeros = Buffer.alloc(statSync(file).size);
  writeFileSync(file, zeros);
  for (const command of ['save', 'list', 'load'])
    expect(broken.failure(command)).toMatchObject({ exit: 4, message: expect.stringContaining(file) });
  expect(JSON.parse(broken.cli(['verify', '--json']).stdout)).toMatchObject({
    ok: false,
    problems: [{ message: expect.stringContaining(file) }],
  });
  expect([readFileSync(file).equals(zeros), other.quicksave('save').kind]).toEqual([true, 'manual']);
});

test.each([
  [
    'manifest',
    (id) =>
      `DELETE FROM chunks WHERE hash = (SELECT envelope ->> '$.buckets.workspace.object' FROM saves WHERE id = '${id}')`,
  ],
  ['envelope', (id) => `UPDATE saves SET envelope = replace(envelope, 'manual', 'safety') WHERE id = '${id}'`],
])('a damaged %s is named by verify, and costs no other save', (_, damage) => {
  const here = machines().a.repository();
  const good = here.write({ 'a.txt': 'good' }).quicksave('save');
  const bad = here.write({ 'b.txt': 'bad' }).quicksave('save');
  sql(here, damage(bad.id));
  const { code, stdout } = here.cli(['verify', '--json']);
  expect([code, JSON.parse(stdout).problems.map(({ save }) => save)]).toEqual([4, [bad.id]]);
  expect(here.write({ 'c.txt': '' }).quicksave('save').parents).toEqual([bad.id]);
  here.quicksave('rm', bad.id);
  here.quicksave('load', good.id);
  expect([here.read('a.txt'), here.quicksave('verify').ok]).toEqual(['good', true]);
});

test('verify notices a base commit that is gone', () => {
  const here = machines().a.repository();
  const commit = here.commit({ 'a.txt': '' });
  here.quicksave('save');
  here.git('reset', '--quiet', '--hard', 'HEAD~1');
  here.write({ '.git/quicksave/state/bases': null, [`.git/objects/${commit.slice(0, 2)}/${commit.slice(2)}`]: null });
  expect(here.cli(['verify'])).toMatchObject({ code: 4, stdout: expect.stringContaining(commit.slice(0, 8)) });
});

test.each(['PRAGMA user_version = 2', "UPDATE schema_versions SET version = 99 WHERE owner = 'saves'"])(
  'a newer store asks for an upgrade and is left as it is: %s',
  (statement) => {
    const here = machines().a.repository();
    here.quicksave('save');
    sql(here, statement);
    const bytes = readFileSync(`${storeFolder(here)}/runtime.db`);
    for (const command of ['save', 'verify'])
      expect(here.failure(command)).toMatchObject({ exit: 3, hint: expect.stringContaining('Upgrade') });
    expect(readFileSync(`${storeFolder(here)}/runtime.db`).equals(bytes)).toBe(true);
  },
);

test('migrations run a step at a time, once, and all or not at all', () => {
  const folder = scratch();
  const steps = ['CREATE TABLE notes (text)', "INSERT INTO notes VALUES ('two')"];
  const notesAfter = (migrations) => {
    const store = openStore(folder, [{ owner: 'notes', migrations }]);
    const notes = store.all('SELECT text FROM notes').map(({ text }) => text);
    store.close();
    return notes;
  };
  expect([notesAfter(steps.slice(0, 1)), notesAfter(steps), notesAfter(steps)]).toEqual([[], ['two'], ['two']]);
  expect(() => notesAfter([...steps, 'DELETE FROM notes', 'not sql'])).toThrow();
  expect(notesAfter(steps)).toEqual(['two']);
});

test('only a known local disk gets a write-ahead log', () => {
  const [ext4, nfs, smb, fuse, plan9] = [0xef53, 0x6969, 0xfe534d42, 0x65735546, 0x01021997];
  expect([ext4, nfs, smb, fuse, plan9].map((type) => journalModeFor('linux', type))).toEqual([
    'wal',
    'delete',
    'delete',
    'delete',
    'delete',
  ]);
  expect(journalModeFor('darwin', ext4)).toBe('delete');
});

test('a repeat save of a large plain folder stores little, and never the store itself', () => {
  const here = machines()
    .a.folder()
    .write(
      Object.fromEntries(Array.from({ length: 5000 }, (_, index) => [`d${index % 50}/${index}.txt`, `file ${index}`])),
    );
  here.quicksave('save');
  const stored = () => sql(here, 'SELECT sum(length(data)) AS bytes FROM chunks')[0].bytes;
  const first = stored();
  expect(here.write({ 'd7/7.txt': 'edited' }).quicksave('save').workspace.changedFiles).toBe(5000);
  expect(stored() - first).toBeLessThan(first / 4);
  expect(bytesIn(storeFolder(here))).toBeLessThan(5 * 2 ** 20);
});

test('damaged caches and locks cost nothing', () => {
  const here = machines().a.repository().write({ 'a.txt': 'a' });
  here.quicksave('save');
  const cache = `${storeFolder(here)}/cache/main`;
  for (const name of readdirSync(cache).filter((file) => !/^index.*json$/.test(file)))
    writeFileSync(`${cache}/${name}`, 'garbage '.repeat(200));
  expect(here.quicksave('save').workspace.changedFiles).toBe(1);
});
