import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { QuicksaveSaver } from '../dist/langgraph.js';
import { all, on, projectIn } from './support/graphs.mjs';
import { machines } from './support/machine.mjs';
import { fleet, folderRemote } from './support/remotes.mjs';
import { sampleOf } from './support/sample.mjs';
import { shopGraph } from './support/shop-graph.mjs';
import { sql, storeFolder, withFrozenStore } from './support/store.mjs';
import { Transcript } from './support/transcript.mjs';

const spoil = (project, text) => {
  const spoilt = sql(project, "UPDATE chunks SET data = x'00' WHERE data = CAST(? AS BLOB) RETURNING hash", text);
  expect(spoilt).toHaveLength(1);
};

function rewrite(project, change) {
  const path = join(storeFolder(project), 'runtime.db');
  const bytes = readFileSync(path);
  writeFileSync(path, change(bytes) ?? bytes);
}

const replacing = (from, to) => (bytes) => Buffer.from(bytes.toString('latin1').replaceAll(from, to), 'latin1');

function repair(project) {
  const { code, stdout } = project.warm(['verify', '--repair']);
  expect(JSON.parse(stdout).error).toBeUndefined();
  return { exit: code, ...JSON.parse(stdout) };
}

function twoSaves(here = machines().a.repository()) {
  const transcript = new Transcript(here).turn('Remember the sloes');
  const older = here.write({ 'work.txt': 'older\n' }).quicksave('save', 'older').id;
  transcript.turn('And the damsons');
  const newest = here.write({ 'work.txt': 'newest\n' }).quicksave('save', 'newest').id;
  return { here, transcript, older, newest };
}

test('a sound store only has its indexes built again', () => {
  const { here } = twoSaves();
  here.quicksave('memory', 'add', 'Tea is brewed for three minutes');
  const turns = here.quicksave('sessions', 'show');
  sql(here, "UPDATE turn_results SET prompt = 'wrong', save_id = 'gone'");
  sql(here, 'DELETE FROM memory_terms');
  expect(repair(here)).toMatchObject({ exit: 0, ok: true, saves: 2, copy: null, mended: [] });
  expect(here.quicksave('sessions', 'show').turns).toEqual(turns.turns);
  expect(sql(here, 'SELECT save_id AS id FROM turn_results ORDER BY turn DESC')).toEqual(
    here.quicksave('list').map(({ id }) => ({ id })),
  );
  expect(here.quicksave('memory', 'search', 'tea')).toHaveLength(1);
});

test.each(
  sampleOf([
    ['its first page is wiped', (bytes) => bytes.fill(0, 0, 4096)],
    ['its header is overwritten', (bytes) => bytes.fill('x', 0, 100)],
    ['the definition of a table is garbled', replacing('TABLE chunks (', '?ABLE chunks (')],
    ['a column is renamed', replacing('has_title', 'xas_title')],
  ]),
)('everything comes back from a store when %s', (_, damage) => {
  const { here, newest } = twoSaves();
  here.quicksave('memory', 'add', 'Tea is brewed for three minutes');
  here.cli(['once', 'invoice', '--', 'echo', 'sent']);
  const contents = () => [['list'], ['effects'], ['memory', 'list']].map((args) => here.quicksave(...args));
  const before = contents();
  rewrite(here, damage);
  const spoilt = readFileSync(join(storeFolder(here), 'runtime.db'));
  expect(here.cli(['verify'])).toMatchObject({ code: 4, stdout: expect.stringContaining('verify --repair') });

  const { copy, ...result } = repair(here);
  expect(result).toMatchObject({ exit: 0, saves: 2, incompleteTables: [] });
  expect(readFileSync(copy).equals(spoilt)).toBe(true);
  expect(contents()).toEqual(before);
  expect(here.write({ 'work.txt': null }).quicksave('load').save.id).toBe(newest);
  expect(here.read('work.txt')).toBe('newest\n');
});

test.each(sampleOf(['v1', 'v2', 'v3', 'v4']))(
  'a salvaged store of format %s has the rows that a migrated one has',
  (version) => {
    const store = gunzipSync(
      readFileSync(fileURLToPath(new URL(`fixtures/${version}/runtime.db.gz`, import.meta.url))),
    );
    const [sound, spoilt] = [store, Buffer.from(store).fill(0, 0, 16)].map((bytes) => {
      const project = machines().a.folder().write({ '.quicksave/state/runtime.db': bytes });
      expect(repair(project).incompleteTables).toEqual([]);
      const tables = ['saves', 'slots', 'chunks', 'links', 'effects', 'queue', 'run_records', 'brief_notes'];
      return tables.map((table) => sql(project, `SELECT * FROM ${table}`));
    });
    expect(spoilt).toEqual(sound);
    expect(sound[0].length).toBeGreaterThan(0);
  },
);

test('saves whose table has lost its top page are found by their checksums, and a removed one stays removed', () => {
  const here = machines().a.repository();
  const ids = Array.from({ length: 14 }, (_, n) => here.write({ 'n.txt': `${n}` }).quicksave('save', `n${n}`).id);
  here.quicksave('rm', ids[3]);
  const before = here.quicksave('list');
  const tops = sql(here, "SELECT pageno FROM dbstat WHERE name IN ('saves', 'chunks') AND pagetype = 'internal'");
  expect(tops).toHaveLength(2);
  rewrite(here, (bytes) => void tops.map(({ pageno }) => bytes.fill(0, (pageno - 1) * 4096, pageno * 4096)));
  expect(repair(here)).toMatchObject({ exit: 0, saves: 13 });
  expect(here.quicksave('list')).toEqual(before);
});

test('a damaged save is mended from the files and the transcript that are still here', () => {
  const { here, older, newest } = twoSaves();
  spoil(here, 'newest\n');
  sql(here, "UPDATE chunks SET data = x'00' WHERE hash IN (SELECT previous FROM links)");
  expect(repair(here)).toMatchObject({ exit: 0, mended: [newest, older], refetched: [] });
});

test('what was pushed is mended exactly, secrets and all, or else gives way to the pushed copy', () => {
  const { here, transcript, older, newest } = twoSaves(fleet(folderRemote()).join('laptop'));
  const secret = here.write({ '.env': 'PASSWORD=swordfish\n', 'work.txt': 'exact\n' }).quicksave('save', 'secret').id;
  here.quicksave('push');
  here.write({ 'work.txt': null, '.env': null });
  for (const folder of [transcript.path, join(storeFolder(here), 'cache')]) rmSync(folder, { recursive: true });
  spoil(here, 'exact\n');
  sql(here, "UPDATE chunks SET data = x'00' WHERE hash IN (SELECT chunk FROM links)");
  sql(here, "UPDATE saves SET envelope = replace(envelope, 'manual', 'mangle') WHERE id = ?", older);

  const result = repair(here);
  expect(result).toMatchObject({ exit: 0, refetched: [older], warnings: [] });
  expect(result.mended).toEqual(expect.arrayContaining([secret, newest]));
  here.quicksave('load', 'secret');
  expect([here.read('work.txt'), here.read('.env')]).toEqual(['exact\n', 'PASSWORD=swordfish\n']);
  expect(here.quicksave('load', 'older', '--replace').save).toMatchObject({ id: older, session: { turns: 1 } });
  expect(here.read('work.txt')).toBe('older\n');
});

test('a staged version that the pushed copy lacks is written out too', () => {
  const { here } = twoSaves(fleet(folderRemote()).join('laptop'));
  here.write({ '.env': 'PASSWORD=swordfish\n' }).git('add', '.env');
  here
    .write({ '.env': 'PASSWORD=stickleback\n', '.gitignore': 'notes/\n', 'notes/lost.txt': 'spoilt\n' })
    .quicksave('save', 'one');
  here.quicksave('push');
  spoil(here.write({ notes: null }), 'spoilt\n');
  const [folder] = repair(here).rescued;
  const staged = readdirSync(folder).filter((name) => name.startsWith('.env.staged-'));
  expect(staged.map((name) => readFileSync(join(folder, name), 'utf8'))).toEqual(['PASSWORD=swordfish\n']);
});

test('a save that gives way to its pushed copy first has the files written out that the copy lacks', () => {
  const { here } = twoSaves(fleet(folderRemote()).join('laptop'));
  const files = { 'notes/todo.txt': 'only here\n', '.env': 'PASSWORD=swordfish\n' };
  const { id } = here
    .write({ '.gitignore': 'notes/\n', 'notes/lost.txt': 'spoilt\n', ...files })
    .quicksave('save', 'one');
  here.quicksave('push');
  spoil(here.write({ notes: null, '.env': null }), 'spoilt\n');
  const { refetched, rescued, warnings } = repair(here);
  expect(warnings).toEqual([expect.stringContaining('notes/lost.txt is lost')]);
  expect([refetched, rescued.length]).toEqual([[id], 1]);
  for (const [path, text] of Object.entries(files)) expect(readFileSync(join(rescued[0], path), 'utf8')).toBe(text);
  expect(readdirSync(rescued[0], { recursive: true }).sort()).toEqual(['.env', 'notes', 'notes/todo.txt']);
  expect(existsSync(join(storeFolder(here), 'cache/unfinished-repair'))).toBe(false);
});

test('a save that nothing can mend is named and kept, and a remote that is out of reach is only a warning', () => {
  const remote = folderRemote();
  const { here, newest } = twoSaves(fleet(remote).join('laptop'));
  here.quicksave('push');
  rmSync(remote.url, { recursive: true });
  spoil(here.write({ 'work.txt': 'since\n' }), 'newest\n');
  expect(repair(here)).toMatchObject({
    exit: 4,
    problems: [{ save: newest }],
    warnings: [expect.stringContaining('The remote cloud could not help')],
  });
  expect(here.quicksave('load', newest, '--only', 'conversation').session).not.toBeNull();
});

test.each([
  ['content', (here) => spoil(here, 'newest\n')],
  ['envelope', (here, id) => sql(here, "UPDATE saves SET envelope = 'x' || envelope WHERE id = ?", id)],
])('where the newest save has damaged %s, load offers the last good one, and the brief says so', (_, damage) => {
  const { here, older, newest } = twoSaves();
  damage(here.write({ 'work.txt': 'since\n' }), newest);
  const told = `The newest save, ${newest.slice(0, 8)}, is damaged.`;
  expect(here.failure('load')).toMatchObject({
    exit: 4,
    hint: expect.stringContaining(`\`quicksave load ${older.slice(0, 8)}\``),
  });
  expect(here.read('work.txt')).toBe('since\n');
  expect(here.quicksave('brief').text).toContain(told);
  expect(here.quicksave('load', older, '--fresh').brief).toContain(told);
  expect(here.read('work.txt')).toBe('older\n');
  expect(here.quicksave('brief').text).toContain(told);
  new Transcript(here).turn('Something else');
  here.quicksave('save');
  expect(here.quicksave('brief').text).not.toContain('damaged');
});

const pagesOf = (project, table, type = 'leaf') =>
  sql(project, 'SELECT (pageno - 1) * 4096 AS at FROM dbstat WHERE name = ? AND pagetype = ?', table, type).map(
    ({ at }) => at,
  );

function wipe(project, table) {
  const pages = pagesOf(project, table);
  rewrite(project, (bytes) => void pages.map((at) => bytes.fill(0, at, at + 4096)));
}

function everyRow(project) {
  const query =
    "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'memory_[wti]*' AND name != 'memory_folders'";
  return Object.fromEntries(sql(project, query).map(({ name }) => [name, sql(project, `SELECT * FROM ${name}`)]));
}

function shop() {
  const here = withFrozenStore((name) => fileURLToPath(new URL(`fixtures/v5/${name}`, import.meta.url)));
  sql(here, 'DELETE FROM remotes');
  return here;
}

/** The migration from that format leaves the sessions to be read again, which any repair does. */
function settledShop() {
  const here = shop();
  repair(here);
  return here;
}

test('a repair leaves every other row as it was, and a project that is open carries on', async () => {
  const here = settledShop();
  const project = await projectIn(here);
  await project.memory.search('Fridays');
  await project.queue.add('Count the jam');
  await project.once('receipt', () => 'sent');
  const before = everyRow(here);
  // Another process makes the damage, since closing the file here would let go of the open project's locks.
  const [at] = pagesOf(here, 'effects_by_intent');
  sql(here, 'PRAGMA wal_checkpoint(TRUNCATE)');
  here.run('dd', [
    'if=/dev/zero',
    'of=.git/quicksave/state/runtime.db',
    'bs=4096',
    `seek=${at / 4096}`,
    'count=1',
    'conv=notrunc',
  ]);
  expect(repair(here)).toMatchObject({ exit: 0, copy: expect.any(String), incompleteTables: [] });
  expect(everyRow(here)).toEqual(before);
  expect(await project.once('receipt', () => 'sent again')).toBe('sent');
  expect(await project.memory.search('Fridays')).toHaveLength(1);
  const { id } = await project.save();
  expect(here.quicksave('list')[0].id).toBe(id);
});

test('rows are not lost where a page undercounts them', () => {
  const here = settledShop();
  here.quicksave('list');
  const before = everyRow(here);
  const pages = ['effects', 'app_values', 'slots', 'sqlite_schema'].flatMap((table) => pagesOf(here, table));
  rewrite(here, (bytes) => void pages.map((at) => bytes[at + 4]--));
  expect(repair(here)).toMatchObject({ exit: 0, incompleteTables: [] });
  expect(everyRow(here)).toEqual(before);
});

test('a table is named if it is led to the top page of another', () => {
  const here = shop();
  const [{ rootpage }] = sql(here, "SELECT rootpage FROM sqlite_schema WHERE name = 'sweeps'");
  rewrite(here, (bytes) => void bytes.writeUInt8(rootpage, bytes.lastIndexOf('tableapp_valuesapp_values') + 25));
  expect(repair(here).incompleteTables).toContain('app_values');
});

test('a thread that has lost its name keeps its checkpoints, and no new thread inherits them', async () => {
  const here = shop();
  wipe(here, 'threads');
  expect(repair(here)).toMatchObject({ exit: 0, incompleteTables: ['threads'] });
  const [{ name }] = sql(here, 'SELECT name FROM threads');
  const graph = shopGraph(new QuicksaveSaver(await projectIn(here)));
  await graph.updateState(on('new'), { messages: [] }, '__start__');
  expect(await all(graph.getStateHistory(on('new')))).toHaveLength(1);
  expect(await all(graph.getStateHistory(on(name)))).toHaveLength(3);
});

/** Rows in each of these tables hold the word. */
function withRowsAbout(word) {
  const here = fleet(folderRemote()).join('laptop');
  here.quicksave('memory', 'add', `Stew the ${word} slowly`, '--title', 'Stewing');
  here.cli(['once', 'order', '--', 'echo', word]);
  here.quicksave('queue', 'add', `Pick the ${word}`);
  here.quicksave('save', word);
  return { here, tables: ['memory_entries', 'memory_revisions', 'effects', 'queue', 'slots'] };
}

test.each(sampleOf(['', '_spare_1', '_spare_2']))('a changed letter in TABLE%s is noticed, and put right', (copy) => {
  const { here, tables } = withRowsAbout('quinces');
  const before = everyRow(here);
  for (const table of tables) {
    sql(here, 'PRAGMA wal_checkpoint(TRUNCATE)');
    const [page] = pagesOf(here, table + copy);
    rewrite(here, (bytes) => {
      const at = bytes.subarray(page, page + 4096).lastIndexOf('quinces');
      expect(at).toBeGreaterThan(0);
      bytes[page + at] ^= 1;
    });
    expect(repair(here), table).toMatchObject({ exit: 0, copy: expect.any(String), incompleteTables: [] });
    expect(everyRow(here), table).toEqual(before);
  }
});

test.each([
  ['app_values', true],
  ['app_records', false],
])('a changed letter in %s is noticed, and put right', async (table, rewinds) => {
  const here = machines().a.repository();
  const project = await projectIn(here);
  await (await project.bucket({ name: 'fruit', version: 1, rewinds, travels: false })).set('best', 'quinces');
  project.close();
  const before = everyRow(here);
  sql(here, 'PRAGMA wal_checkpoint(TRUNCATE)');
  const [page] = pagesOf(here, table);
  rewrite(here, (bytes) => void bytes.write('j', bytes.indexOf('quinces', page)));
  expect(here.cli(['verify']).code).toBe(4);
  expect([repair(here).exit, everyRow(here)]).toEqual([0, before]);
});

test('a wiped table comes back from its spares, in its order', () => {
  const { here, tables } = withRowsAbout('quinces');
  for (const fruit of ['pears', 'apples', 'medlars']) here.quicksave('queue', 'add', `Pick the ${fruit}`);
  const before = everyRow(here);
  const pages = [...tables, 'remotes'].flatMap((table) => pagesOf(here, table));
  rewrite(here, (bytes) => void pages.map((at) => bytes.fill(0, at, at + 4096)));
  expect(repair(here)).toMatchObject({ exit: 0, incompleteTables: [] });
  expect(everyRow(here)).toEqual(before);
});

test('a table is named where both it and a spare are gone', () => {
  const { here } = withRowsAbout('quinces');
  const pages = ['effects', 'effects_spare_2'].flatMap((table) => pagesOf(here, table));
  rewrite(here, (bytes) => void pages.map((at) => bytes.fill(0, at, at + 4096)));
  expect(repair(here).incompleteTables).toEqual(['effects']);
});

test.each([
  ['a letter has changed', (bytes) => void bytes.write('j', bytes.indexOf('tabs'))],
  ['its header is gone', (bytes) => bytes.fill(0, 0, 100)],
])('the store of user memories is checked and repaired too, where %s', (_, damage) => {
  const here = machines().a.repository();
  here.quicksave('memory', 'add', 'I indent with tabs', '--scope', 'user');
  const before = here.quicksave('memory', 'list');
  const path = here.run('sh', ['-c', 'find "$HOME" -name runtime.db -not -path "*/.git/*"']).stdout.trim();
  const bytes = readFileSync(path);
  writeFileSync(path, damage(bytes) ?? bytes);
  expect(here.cli(['verify'])).toMatchObject({ code: 4, stdout: expect.stringContaining(path) });
  const { userCopy, ...result } = repair(here);
  expect(result).toMatchObject({ exit: 0, copy: null, incompleteTables: [] });
  expect(readFileSync(userCopy).equals(bytes)).toBe(true);
  expect(here.quicksave('memory', 'list')).toEqual(before);
  expect(here.quicksave('memory', 'search', 'indent')).toHaveLength(1);
});

test('a store that was cut to nothing does not pass for a new one, but a deleted one is made again', () => {
  const { here } = twoSaves();
  rewrite(here, () => Buffer.alloc(0));
  expect(here.cli(['verify']).code).toBe(4);
  expect(here.cli(['once', 'pay', '--', 'touch', 'paid']).code).toBe(4);
  expect(here.read('paid')).toBeNull();
  expect(repair(here)).toMatchObject({ exit: 0, incompleteTables: expect.arrayContaining(['effects', 'saves']) });
  rmSync(join(storeFolder(here), 'runtime.db'));
  expect(here.quicksave('save', 'again').slot).toBe('again');
});

test('a removed session stays removed', () => {
  const { here, transcript } = twoSaves();
  here.quicksave('sessions', 'rm', transcript.id);
  rmSync(transcript.path, { force: true });
  repair(here);
  expect(here.quicksave('sessions', 'list')).toEqual([]);
});

test("a newer build's store is refused even where its header is gone", () => {
  const here = shop();
  sql(here, "UPDATE schema_versions SET version = 99 WHERE owner = 'threads'");
  rewrite(here, (bytes) => bytes.fill(0, 0, 16));
  const spoilt = readFileSync(join(storeFolder(here), 'runtime.db'));
  expect(here.failure('verify', '--repair').code).toBe('too-new');
  expect(readFileSync(join(storeFolder(here), 'runtime.db')).equals(spoilt)).toBe(true);
});

test('a lost save is refetched by a later repair, if the first could not reach the remote', () => {
  const remote = folderRemote();
  const { here, newest } = twoSaves(fleet(remote).join('laptop'));
  here.quicksave('push');
  renameSync(remote.url, `${remote.url}.away`);
  wipe(here, 'saves');
  const { incompleteTables, refetched } = repair(here);
  expect(refetched).toEqual([]);
  renameSync(`${remote.url}.away`, remote.url);
  expect(repair(here)).toMatchObject({ exit: 0, incompleteTables, refetched: expect.arrayContaining([newest]) });
  expect(repair(here)).toMatchObject({ incompleteTables: [], refetched: [] });
});

test('--repair refuses a file, and makes no store where there is none', () => {
  const here = machines().a.folder();
  expect(here.failure('verify', 'task.qsave', '--repair')).toMatchObject({ exit: 2 });
  expect(repair(here)).toMatchObject({ exit: 0, saves: 0 });
  expect(here.files({ emptyFolders: true })).toEqual({});
  expect(here.read('.quicksave/state/.gitignore')).toBeNull();
});
