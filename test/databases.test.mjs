import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CLI, machines, scratch, twoClones } from './support/machine.mjs';
import { rewriteSaveFile, textOfSaveFile } from './support/save-file.mjs';
import { addRows, DRIVER, rowsIn, schema, startServer, withDatabase } from './support/sqlite.mjs';

const PLACES = [
  ['untracked, with its logs', 'dev.db', ''],
  ['untracked, with its logs ignored', 'dev.db', '*-wal\n*-shm\n'],
  ['ignored, under a name that does not say what it is', 'var/state', 'var/\n'],
  ['committed, with its logs ignored', 'app.sqlite3', '*-wal\n*-shm\n'],
];

function withDatabaseAt(path, ignored, mode = 'WAL') {
  const project = machines().a.repository({ '.gitignore': ignored });
  project.inside('var');
  withDatabase(project.at(path), schema(mode) + addRows(10));
  if (path === 'app.sqlite3') project.commit({ [path]: readFileSync(project.at(path)) });
  const restore = (name) => project.quicksave('load', name, ...(path === 'var/state' ? ['--path', path] : []));
  return { project, file: project.at(path), restore };
}

describe.each(PLACES)('a database that is %s', (_, path, ignored) => {
  test.each(['WAL', 'DELETE'])('goes back and forth under a server that has it open, in %s mode', async (mode) => {
    const { project, file, restore } = withDatabaseAt(path, ignored, mode);
    const server = await startServer(file, addRows(10));
    const { files } = project.quicksave('show', project.quicksave('save', 'twenty').id);
    expect(files.map((one) => one.path)).toEqual([path]);
    await server.run(`${addRows(300)} ALTER TABLE t ADD COLUMN later;`);

    expect(restore('twenty').changes).toEqual([{ path, change: 'modified' }]);
    expect([(await server.run()).rows, rowsIn(file)]).toEqual([20, 20]);
    await server.run(`ALTER TABLE t ADD COLUMN later; ${addRows(1)}`);
    expect(rowsIn(file)).toBe(21);
    project.quicksave('undo');
    expect([(await server.run()).rows, rowsIn(file)]).toEqual([320, 320]);
    project.quicksave('undo');
    expect(rowsIn(file)).toBe(21);
  });

  test('is not laid under the log that a killed server left, whose rows undo brings back', async () => {
    const { project, file, restore } = withDatabaseAt(path, ignored);
    const bytes = readFileSync(file);
    project.quicksave('save', 'ten');
    await (await startServer(file, addRows(500))).kill();
    restore('ten');
    expect([readFileSync(file).equals(bytes), existsSync(`${file}-wal`)]).toEqual([true, false]);
    project.quicksave('undo');
    expect(rowsIn(file)).toBe(510);
  });
});

test('an old log is never put beside a newer ignored database', async () => {
  const { project, file } = withDatabaseAt('dev.db', 'dev.db*\n');
  await (await startServer(file, addRows(1))).kill();
  project.quicksave('save', 'old');
  withDatabase(file, addRows(19));
  expect(project.quicksave('load', 'old').warnings.join()).toContain('dev.db differs');
  expect(rowsIn(file)).toBe(30);
});

test('nor is the log of a database that has no header', () => {
  const project = machines().a.repository({ '.gitignore': '*.duckdb*\n' });
  project.write({ 'a.duckdb': 'old', 'a.duckdb.wal': 'old log' }).quicksave('save', 'old');
  project.write({ 'a.duckdb': 'new', 'a.duckdb.wal': null }).quicksave('load', 'old');
  expect(project.read('a.duckdb.wal')).toBeNull();
  project.write({ 'a.duckdb': null }).quicksave('load', 'old');
  expect(['a.duckdb', 'a.duckdb.wal'].map((name) => project.read(name))).toEqual(['old', 'old log']);
});

test('a deleted database comes back whole, though its stray log is newer', async () => {
  const { project, file } = withDatabaseAt('dev.db', 'dev.db*\n');
  const server = await startServer(file, addRows(5));
  project.quicksave('save', 'fifteen');
  await server.run(`PRAGMA wal_checkpoint(TRUNCATE); ${addRows(900)}`);
  await server.kill();
  project.write({ 'dev.db': null }).quicksave('load', 'fifteen');
  expect(rowsIn(file)).toBe(15);
});

test('a load that removes a database removes its logs, and undo has their rows', async () => {
  const project = machines().a.repository();
  project.quicksave('save', 'none');
  await (await startServer(project.at('dev.db'), schema('WAL') + addRows(7))).kill();
  project.quicksave('load', 'none');
  expect(Object.keys(project.files())).toEqual(['README.md']);
  project.quicksave('undo');
  expect(rowsIn(project.at('dev.db'))).toBe(7);
});

test.each(['WAL', 'DELETE'])('but it leaves one that a server has open, in %s mode', async (mode) => {
  const project = machines().a.repository();
  project.quicksave('save', 'none');
  const server = await startServer(project.at('dev.db'), schema(mode) + addRows(7));
  expect(project.quicksave('load', 'none').warnings).toEqual([expect.stringContaining('a program has it open')]);
  await server.run(addRows(1));
  expect(rowsIn(project.at('dev.db'))).toBe(8);
});

test('the stray log of an ignored database does not travel, and undo gives it back', async () => {
  const { project, file } = withDatabaseAt('dev.db', '*.db\n');
  project.quicksave('save', 'ten');
  await (await startServer(file, "INSERT INTO t (v) VALUES ('a private row')")).kill();
  const stray = project.write({ 'dev.db': null }).files();
  expect(textOfSaveFile(project.export())).not.toContain('a private row');
  project.quicksave('load', 'ten');
  expect(rowsIn(file)).toBe(10);
  project.quicksave('undo');
  expect(project.files()).toEqual(stray);
});

test('a database that was committed with its log loads as one', async () => {
  const project = machines().a.repository();
  const file = project.at('dev.db');
  await (await startServer(file, schema('WAL') + addRows(7))).kill();
  project.git('add', '--all');
  project.git('commit', '--quiet', '--message', 'by mistake');
  project.quicksave('save', 'seven');
  withDatabase(file, addRows(100));
  project.quicksave('save', 'more');
  project.quicksave('load', 'seven');
  expect(rowsIn(file)).toBe(7);
  project.quicksave('load', 'more');
  expect(rowsIn(file)).toBe(107);
});

test('so does one that the first release saved beside its log', async () => {
  const { here, there } = twoClones();
  const source = here.machine.folder('source');
  await (await startServer(source.at('dev.db'), schema('WAL') + addRows(7))).kill();
  const file = rewriteSaveFile(here.export(), ({ manifests, put }) => {
    manifests.workspace.files = ['dev.db', 'dev.db-shm', 'dev.db-wal'].map((path) => ({
      path,
      change: 'added',
      content: { type: 'file', mode: 0o644, ...put(readFileSync(source.at(path))) },
    }));
  });
  const server = await startServer(there.at('dev.db'), schema('WAL') + addRows(20));
  there.quicksave('load', file, '--replace');
  expect([(await server.run()).rows, rowsIn(there.at('dev.db'))]).toEqual([7, 7]);
});

test('the rows in its log reach another machine', async () => {
  const { here, there } = twoClones();
  await startServer(here.at('dev.db'), schema('WAL') + addRows(40));
  there.quicksave('load', here.export());
  expect(readdirSync(there.path).filter((name) => name.startsWith('dev'))).toEqual(['dev.db']);
  expect(rowsIn(there.at('dev.db'))).toBe(40);

  await startServer(here.write({ '.gitignore': 'var/\n' }).inside('var').at('db'), schema('WAL') + addRows(9));
  there.quicksave('load', here.export('--include', 'var'));
  expect([readdirSync(there.at('var')), rowsIn(there.at('var/db'))]).toEqual([['db'], 9]);
});

test.each([
  ['that its server keeps locked', `PRAGMA locking_mode = EXCLUSIVE; ${addRows(5)}`, 'WAL', 15],
  ['in the middle of a transaction', `PRAGMA cache_size = 1; BEGIN; ${addRows(5000)}`, 'DELETE', 10],
])('a database %s is saved as last committed, and a load refuses to write to it', async (_, script, mode, rows) => {
  const { project, file } = withDatabaseAt('dev.db', '', mode);
  project.quicksave('save', 'first');
  withDatabase(file, 'UPDATE t SET v = id');
  const server = await startServer(file, script);
  expect(project.quicksave('save', 'second').skipped).toEqual([]);
  expect(project.failure('load', 'first')).toMatchObject({ exit: 3, message: expect.stringContaining('locked') });
  await server.kill();
  project.quicksave('load', 'first');
  project.quicksave('load', 'second');
  expect(rowsIn(file)).toBe(rows);
});

test('a database of another page size is restored under its server', async () => {
  const project = machines().a.repository();
  withDatabase(project.at('dev.db'), `PRAGMA page_size = 1024; ${schema('WAL')} ${addRows(3)}`);
  project.quicksave('save', 'small pages');
  project.write({ 'dev.db': null });
  const server = await startServer(project.at('dev.db'), schema('WAL') + addRows(50));
  project.quicksave('load', 'small pages');
  expect((await server.run()).rows).toBe(3);
});

describe.each(['WAL', 'DELETE', 'MEMORY'])('under a writer that never stops, in %s mode', (mode) => {
  const ACCOUNTS = `PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 50; ${addRows(5000)}
    CREATE TABLE beats (beat); UPDATE t SET v = 0 WHERE id % 100 = 0;`;
  const BEAT = 'BEGIN IMMEDIATE; UPDATE t SET v = $BEAT WHERE id % 100 = 0; INSERT INTO beats VALUES ($BEAT); COMMIT';
  const VERSIONS = 'SELECT count(DISTINCT v) FROM t WHERE id % 100 = 0';
  const beatsIn = (file) => JSON.parse(withDatabase(file, '', 'SELECT json_group_array(beat) FROM beats')[0]);

  test('no save is torn, and a load loses no commit', async () => {
    const { project, file } = withDatabaseAt('dev.db', '', mode);
    const server = await startServer(file, `PRAGMA journal_mode = ${mode}; ${ACCOUNTS}`);
    await server.run('', BEAT);
    const saves = [1, 2, 3].map(() => project.quicksave('save').id);
    const { safety, warnings } = project.quicksave('load', saves[0]);
    const { beats } = await server.run();
    await server.kill();
    const seen = new Set(beatsIn(file));
    expect([warnings, seen.size < beats]).toEqual([[], true]);

    for (const id of [...saves, safety]) {
      project.quicksave('load', id);
      expect([rowsIn(file), ...withDatabase(file, '', VERSIONS)]).toEqual([5010, 1]);
      for (const beat of beatsIn(file)) seen.add(beat);
    }
    expect(seen.size).toBe(beats);
  });
});

test('an application that saves and loads its own open database keeps its locks', () => {
  const project = machines().a.repository();
  const program = `
    import { execFileSync } from 'node:child_process';
    import { existsSync } from 'node:fs';
    import { open } from '${CLI.replace('cli.cjs', 'index.js')}';
    import driver from '${DRIVER}';
    const database = new driver.DatabaseSync('app.db');
    database.exec(${JSON.stringify(schema('WAL') + addRows(3))});
    const project = await open('.');
    await project.save({ slot: 'three' });
    database.exec(${JSON.stringify(addRows(4))});
    await project.load('three');
    // A visitor that finds no lock takes itself for the last user, and deletes the log.
    execFileSync(process.execPath, ['-e', 'const d = new (require("${DRIVER}").DatabaseSync)("app.db"); d.exec("SELECT * FROM t"); d.close()']);
    console.log(database.prepare('SELECT count(*) AS n FROM t').get().n, existsSync('app.db-wal'));`;
  expect(project.run('node', ['--input-type=module', '-e', program])).toMatchObject({ stdout: '3 true\n', stderr: '' });
});

test('a file that only looks like a database is saved as it is', () => {
  const project = machines().a.repository();
  const files = { fake: 'SQLite format 3\0'.padEnd(1024, 'x'), 'sea-wal': 'no database is beside it' };
  const state = project.write(files).files();
  project.quicksave('save', 'one');
  project.write({ fake: 'SQLite format 3\0'.padEnd(2048, 'y'), 'sea-wal': null }).quicksave('load', 'one');
  expect(project.files()).toEqual(state);
});

describe('any other file that is being written', () => {
  async function whileWriting(project, loop) {
    const code = `const fd = fs.openSync('busy', 'r+'); const nap = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
      console.log(); for (let n = 1, end = Date.now() + 60000; Date.now() < end; n++) { ${loop} }`;
    const child = spawn(process.execPath, ['-e', code], { cwd: project.path });
    const ended = once(child, 'exit');
    const stop = () => child.kill('SIGKILL') && ended;
    onTestFinished(stop);
    await once(child.stdout, 'data');
    await sleep(50);
    const saves = [1, 2, 3].map(() => project.quicksave('save'));
    await stop();
    return saves;
  }

  test('is saved as it was at one moment, or named', async () => {
    const project = machines(scratch()).a.repository();
    project.write({ busy: Buffer.alloc(8 << 20) });
    const saves = await whileWriting(
      project,
      'fs.writeSync(fd, Buffer.alloc(8 << 20, n), 0, 8 << 20, 0); nap(n % 3 ? 1 : 150);',
    );
    for (const { id, skipped } of saves) {
      if (skipped.length > 0)
        expect(skipped).toEqual([{ path: 'busy', reason: expect.stringContaining('kept changing') }]);
      else {
        project.quicksave('load', id);
        const bytes = readFileSync(project.at('busy'));
        expect(bytes.equals(Buffer.alloc(8 << 20, bytes[0]))).toBe(true);
      }
    }
  });

  test('is saved as far as it has got, if it only grows', async () => {
    const project = machines().a.repository().write({ busy: '' });
    const saves = await whileWriting(project, "fs.writeSync(fd, n + '\\n'); nap(0.2);");
    const whole = project.read('busy');
    project.quicksave('load', saves[2].id);
    expect([saves.flatMap(({ skipped }) => skipped), whole.startsWith(project.read('busy'))]).toEqual([[], true]);
    expect(project.read('busy')).toMatch(/^1\n2\n/);
  });
});
