// What was protected stays protected, whatever becomes of the place where a secret was learnt.

import { createHash, randomBytes } from 'node:crypto';
import {
  appendFileSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { open } from '../dist/index.js';
import { HookedSession, useWarmHooks } from './support/hooks.mjs';
import { machines, twoClones } from './support/machine.mjs';
import { fleet, folderRemote } from './support/remotes.mjs';
import { sampleOf } from './support/sample.mjs';
import { textOfSaveFile } from './support/save-file.mjs';
import { withDatabase } from './support/sqlite.mjs';
import { sql, storeFolder } from './support/store.mjs';
import { Transcript } from './support/transcript.mjs';

useWarmHooks();

const PASSWORD = 'Zk83hQp1Lm92Xw';
const ENV = `DB_PASSWORD=${PASSWORD}\n`;
const USE = { 'try.js': `connect('${PASSWORD}')\n`, 'fine.js': 'work\n' };

const project = () => twoClones({ '.gitignore': 'ignored/\n' }).here;
const learntFile = (here) => join(storeFolder(here), 'known-secrets.jsonl');
const withheldBy = (here, ...args) => here.quicksave('export', '--dry-run', ...args).withheld.map(({ path }) => path);

/** A later session uses the value, and nothing there says what it is. */
function expectProtected(here, ...excluded) {
  const later = Date.now() / 1000 + 5;
  utimesSync(new Transcript(here).turn(`Try ${PASSWORD} there`).path, later, later);
  const { file, withheld } = here.write(USE).quicksave('export', '-o', '../task.qsave');
  expect(withheld.map(({ path }) => path)).toEqual(['try.js', ...excluded]);
  const report = readFileSync(here.quicksave('report', '-o', '../report.html').file, 'utf8');
  for (const text of [textOfSaveFile(file), report]) {
    expect(text).toMatch(/Try \[REDACTED/);
    expect(text).not.toContain(PASSWORD);
  }
}

const inFile =
  (path, text, cleaned = null) =>
  (here) =>
    here.write({ [path]: text }) && (() => here.write({ [path]: cleaned }));

/** Each plants the secret, and gives what takes it away. */
const SOURCES = Object.entries({
  'an earlier session': (here) => {
    const { path } = new Transcript(here).turn(`the db password is ${PASSWORD}`);
    return () => rmSync(path);
  },
  'a withheld file': inFile('local.py', `DB_PASSWORD = '${PASSWORD}'\n`, "DB_PASSWORD = os.environ['X']\n"),
  'ignored settings': inFile('ignored/database.yml', `password: ${PASSWORD}\n`),
  'a row of an ignored database': (here) => {
    const file = here.write({ 'ignored/keep': '' }).at('ignored/dev.db');
    withDatabase(file, `CREATE TABLE t(job, note, at); INSERT INTO t VALUES ('dump', 'mysql -p${PASSWORD}', '2026')`);
    return () => withDatabase(file, 'PRAGMA secure_delete = ON; DELETE FROM t');
  },
  'an ignored .env': inFile('ignored/.env', ENV, 'PORT=1\n'),
  'a dropped commit': (here) => {
    here.commit({ '.env': ENV });
    return () => {
      here.git('reset', '-q', '--hard', 'HEAD~1');
      here.git('reflog', 'expire', '--expire=now', '--all');
      here.git('gc', '-q', '--prune=now');
    };
  },
});

describe.each(sampleOf(SOURCES))('a secret from %s stays one after that has gone', (_, plant) => {
  test('where only a save saw it', () => {
    const here = project();
    const takeAway = plant(here);
    here.quicksave('save');
    takeAway();
    expectProtected(here);
  });

  test('where that save was removed before any export', () => {
    const here = project();
    const takeAway = plant(here);
    const { id } = here.quicksave('save');
    takeAway();
    here.quicksave('rm', id);
    here.quicksave('gc');
    expectProtected(here);
  });
});

test.each(sampleOf(SOURCES.slice(1)))(
  'a secret from %s outlasts the autosave that expires with it',
  async (_, plant) => {
    const here = project();
    here.machine.enter();
    const opened = await open(here.path);
    onTestFinished(() => opened.close());
    const takeAway = plant(here);
    const { save } = await opened.init();
    takeAway();
    here.write({ '.quicksave/workspace.yaml': 'retention:\n  newestAutosaves: 1\n' });
    for (let step = 0; step < 12; step++) {
      here.write({ step: String(step) });
      await opened.init();
    }
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 3 * 86_400_000 });
    const { removed } = await opened.gc({ maxBytes: 1 }).finally(() => vi.useRealTimers());
    expect(removed).toContain(save.id);
    expectProtected(here);
  },
);

const filler = (bytes) =>
  'x'
    .repeat(99)
    .concat('\n')
    .repeat(bytes / 64)
    .slice(-bytes);
const SETTING = `password: ${PASSWORD}\n`;
const database = (path, script) => (here) =>
  withDatabase(here.at(path), `CREATE TABLE filler AS SELECT zeroblob(1500000); ${script}`);
const LONG_ID = '1'.repeat(100);
const IN_COLUMN = `CREATE TABLE users(name, api_key); INSERT INTO users VALUES ('ann', '${PASSWORD}')`;

test.each(
  sampleOf([
    ['a large ignored file', 'ignored/app.log', filler(3 * 2 ** 20) + SETTING],
    ['a large changed file', 'dump.txt', filler(2 * 2 ** 20) + SETTING],
    [
      'a late row of a large CSV file',
      'users.csv',
      `address,api_key\n${`"1 High St\n${'x'.repeat(200)}",\n`.repeat(6000)}2,${PASSWORD}\n`,
    ],
    [
      'a late row of a large dump',
      'ignored/dump.sql',
      `-- dump\nCOPY users (id, password) FROM stdin;\n${'1\t\\N\n'.repeat(250_000)}2\t${PASSWORD}\n`,
    ],
    [
      'a late row of a dump that names its columns once',
      'dump.sql',
      `CREATE TABLE t(id, token);\n${'INSERT INTO t VALUES(1,NULL);\n'.repeat(40_000)}INSERT INTO t VALUES(2,'${PASSWORD}');\n`,
    ],
    ...Object.entries({
      'CSV under another name': `id,api_key\n${`${LONG_ID},\n`.repeat(25_000)}2,${PASSWORD}\n`,
      'CSV with empty and short rows': `id,api_key,note\n1,,\n\n${`${LONG_ID},\n`.repeat(12_000)}2,${PASSWORD},\n`,
      'CSV in UTF-16': Buffer.from(`\ufeffid,api_key\r\n${`${LONG_ID},\r\n`.repeat(6000)}2,${PASSWORD}\r\n`, 'utf16le'),
      'a table that a log printed': `$ psql\n id | password\n----+---------\n${`  ${LONG_ID} | \n`.repeat(12_000)}  2 | ${PASSWORD}\n`,
      'a table whose header two chunks share': `${filler(2 ** 20 - 5)}id,api_key\n${'1,\n'.repeat(9000)}2,${PASSWORD}\n`,
      'one long INSERT': `INSERT INTO \`t\` (\`a\`, \`token\`) VALUES ${"('x,\\')',NULL),".repeat(200_000)}('y','${PASSWORD}');`,
      'a COPY with CRLF': `COPY t (id, token) FROM stdin;\r\n${'1\t\\N\r\n'.repeat(200_000)}2\t${PASSWORD}\r\n\\.\r\n`,
    }).flatMap(([what, text]) => [
      [`a late row of ${what}`, 'ignored/users.txt', text],
      [`a late row of ${what}, in an archive`, 'users.gz', gzipSync(text)],
    ]),
    ['where two chunks of a file meet', 'dump.txt', filler(2 ** 20 - 8) + SETTING],
    [
      'a large archive',
      'dump.txt.gz',
      gzipSync(
        randomBytes(2 ** 21)
          .toString('hex')
          .concat('\n', SETTING),
      ),
    ],
    ['a column of an ignored database', 'ignored/dev.db', database('ignored/dev.db', IN_COLUMN)],
    ['a column of a changed database', 'dev.db', database('dev.db', IN_COLUMN)],
    ...[100, 4096].map((at) => [
      `an ignored database that is damaged at byte ${at}`,
      'ignored/dev.db',
      (here) => {
        withDatabase(here.at('ignored/dev.db'), `CREATE TABLE jobs AS SELECT '{"apiKey":"${PASSWORD}"}' AS config`);
        writeFileSync(here.at('ignored/dev.db'), readFileSync(here.at('ignored/dev.db')).fill(0xee, at, at + 12));
      },
    ]),
    [
      'JSON in an ignored database',
      'ignored/dev.db',
      database('ignored/dev.db', `CREATE TABLE apps AS SELECT '{"apiKey":"${PASSWORD}"}' AS config`),
    ],
  ]),
)('a secret is learnt from %s that only an earlier save holds', (_, path, content) => {
  const here = project().write({ 'ignored/keep': '' });
  if (typeof content === 'function') content(here);
  else here.write({ [path]: content });
  here.quicksave('save');
  here.write({ [path]: null }).quicksave('save');
  expectProtected(here);
});

test("a record's own fields are not read as more of the column that its text ends with", () => {
  const here = project();
  const { path } = new Transcript(here).turn('Which column?');
  const record = { type: 'system', content: 'email\napi_key', nonce: 'Yh4Tc9Wm2Qx7Bv5Nk8Rd3Lp6' };
  appendFileSync(path, `${JSON.stringify(record)}\n`);
  expect(textOfSaveFile(here.export())).toContain(record.nonce);
});

describe('what a command prints with no name', () => {
  test.each(
    sampleOf([
      ['sqlite3 /srv/app.db "select id, u.name, u.password from users u"', '1|ann|\n2|bob|§'],
      ["psql -tAc 'SELECT api_key\nFROM users LIMIT 2'", 'revoked\n§'],
      ['mysql -Ne "select lower(a, b), value as token from t"', 'x\t§'],
      ['psql -tc "insert into users default values returning id, token"', '  7 | §\n\nINSERT 0 1'],
      ['python -c "print(db.execute(\'select id, token from t\').fetchall())"', "[(1, None), (2, '§')]"],
      ['echo "$DB_PASSWORD"', '§\n'],
      ["docker exec db sh -c 'echo $DB_PASSWORD'", '§'],
      ['curl -s localhost/login | jq -r .access_token 2>/dev/null', '§'],
      ["kubectl get secret db -o jsonpath='{.data.password}' | base64 -d; echo", '§'],
    ]),
  )('is a secret after %s', (command, output) => {
    const here = project();
    new Transcript(here).turn('Look').call('Bash', { command }, output.replace('§', PASSWORD));
    here.quicksave('save');
    expectProtected(here);
  });

  test('is one though an export and other calls came between the two', () => {
    const here = project();
    const call = (id, command) => ({ type: 'tool_use', id, name: 'Bash', input: { command } });
    const result = (id, content) => ({ type: 'tool_result', tool_use_id: id, content });
    const session = new Transcript(here).turn('Look').assistant([call('one', 'printenv API_KEY'), call('two', './id')]);
    here.export();
    session.user([result('two', 'Yh4Tc9Wm2Qx7Bv5Nk8Rd3Lp6')]).user([result('one', PASSWORD)]);
    expect(withheldBy(here.write({ ...USE, 'id.js': 'Yh4Tc9Wm2Qx7Bv5Nk8Rd3Lp6' }))).toEqual(['try.js']);
  });

  test.each(
    sampleOf([
      ['sqlite3 /srv/app.db "select ref, api_key from users where token is null"', '§|'],
      ['sqlite3 /srv/app.db "select ref from users order by token"', '§'],
      ['git rev-parse fix-token', '§'],
      ['git log --format=%H -G"secret|token"', '§'],
      ['./create-order && echo PASS', '§\nPASS'],
      ['./list-ids --token $API_TOKEN', '§'],
      ['curl -H "Authorization: Bearer $TOKEN" localhost | jq -r .id', '§'],
    ]),
  )('is none after %s', (command, output) => {
    const here = project();
    new Transcript(here).turn('Look').call('Bash', { command }, output.replace('§', PASSWORD));
    expect(withheldBy(here.write(USE))).toEqual([]);
  });
});

describe('a file that no save holds', () => {
  const excluding = (pattern) => ({ '.quicksave/workspace.yaml': `paths: {exclude: ['${pattern}']}\n` });
  const large = (here) =>
    withDatabase(here.at('ignored/dev.db'), `CREATE TABLE filler AS SELECT zeroblob(34000000); ${IN_COLUMN}`);

  test.each(
    sampleOf([
      ['an ignored database past the limit', large],
      ['an ignored log past the limit', (here) => here.write({ 'ignored/app.log': filler(6 * 2 ** 20) + SETTING })],
      [
        'a file in an excluded folder',
        (here) => here.write({ ...excluding('data/'), 'data/a/app.yml': SETTING }),
        'data',
      ],
      [
        'an excluded file that is ignored too',
        (here) => here.write({ ...excluding('*.ini'), 'ignored/a.ini': SETTING }),
      ],
      [
        'a database that an ignored link leads to',
        (here) => {
          withDatabase(here.at('../shared.db'), IN_COLUMN);
          symlinkSync(here.at('../shared.db'), here.at('ignored/dev.db'));
        },
      ],
      [
        'a text file that an ignored link leads to',
        (here) => here.write({ '../app.yml': SETTING, 'ignored/app.yml': { symlink: '../../app.yml' } }),
      ],
      [
        'a folder that an excluded link leads to, past a ring of links',
        (here) =>
          here.write({
            ...excluding('data'),
            '../shared/a/app.yml': SETTING,
            '../shared/a/up': { symlink: '..' },
            data: { symlink: '../shared' },
          }),
        'data',
      ],
      [
        'a database in a cache folder that an ignored link leads to',
        (here) => {
          here.write({ 'ignored/.cache/keep': '', 'ignored/dev.db': { symlink: '.cache/dev.db' } });
          withDatabase(here.at('ignored/.cache/dev.db'), IN_COLUMN);
        },
      ],
      ...['../.cache/shop', '../tagged/shop', '../shared/cache', '.cache/shop'].map((folder) => [
        `a folder that an ignored link leads to, at ${folder}`,
        (here) =>
          here.write({
            '.git/info/exclude': '.cache\n',
            '../tagged/CACHEDIR.TAG': '',
            [`${folder}/app.yml`]: SETTING,
            'ignored/data': { symlink: `../${folder}` },
          }),
      ]),
      [
        'a credentials file in a folder that is linked under another name',
        (here) =>
          here.write({
            '../keys/secrets/db': PASSWORD,
            'ignored/vault': { symlink: '../../keys/secrets' },
          }),
      ],
      ['an excluded database', (here) => withDatabase(here.write(excluding('*.db')).at('dev.db'), IN_COLUMN), 'dev.db'],
    ]),
  )('teaches its secrets: %s', (_, plant, ...excluded) => {
    const here = project().write({ 'ignored/keep': '' });
    plant(here);
    expectProtected(here, ...excluded);
  });

  test.each(['ignored', 'inner'])(
    'teaches them to another worktree from %s/, though its own was never saved',
    (folder) => {
      const here = project().write({ 'ignored/keep': '', 'inner/.gitignore': '*.db' });
      here.git('init', 'inner');
      withDatabase(here.at(`${folder}/dev.db`), IN_COLUMN);
      here.git('worktree', 'add', '../side');
      expectProtected(here.machine.folder('side'));
    },
  );

  test('is said to be unsearched where git cannot list it', () => {
    const here = project();
    here.git('worktree', 'add', '../side');
    here.write({ '.git/worktrees/side/index': 'torn' });
    expect(here.quicksave('export', '--dry-run').warnings).toEqual([
      expect.stringMatching(/^Not all of the ignored files of \S+side could be searched/),
    ]);
  });

  test('is not crowded out by pictures', () => {
    const here = project().write({ 'ignored/app.log': filler(6 * 2 ** 20) + SETTING });
    for (let at = 0; at < 260; at++) {
      here.write({ [`ignored/${at}.jpg`]: Buffer.of(0xff, 0, 0) });
      truncateSync(here.at(`ignored/${at}.jpg`), 2 ** 20);
    }
    expectProtected(here);
  });

  test('is named where it is too large to search, unless it has no text', () => {
    const here = project().write({ 'ignored/dump.sql': filler(8192), 'ignored/film.mp4': Buffer.of(0xff, 0, 0) });
    for (const name of ['dump.sql', 'film.mp4']) truncateSync(here.at(`ignored/${name}`), 2 ** 29);
    expect(here.quicksave('export', '--dry-run').warnings).toEqual([
      expect.stringContaining('Not all of ignored/dump.sql could be searched for secrets'),
    ]);
  });

  test("is not read through a link to an agent's folder or to dependencies, and a link to the home folder is named", () => {
    const here = project().write(USE);
    const home = here.machine.env.HOME;
    here.inside(relative(here.path, home)).write({ '.claude/notes.yml': SETTING, '.claude.json': SETTING });
    here.write({
      '../shared/node_modules/a/app.yml': SETTING,
      '../shared/agent': { symlink: join(home, '.claude') },
      'ignored/shared': { symlink: '../../shared' },
      'ignored/packages': { symlink: '../../shared/node_modules/a' },
      '../.cache/_bazel_me/out/app.yml': SETTING,
      'ignored/bazel-out': { symlink: '../../.cache/_bazel_me/out' },
      '../environments/shop/pyvenv.cfg': '',
      '../environments/shop/app.yml': SETTING,
      'ignored/env': { symlink: '../../environments/shop' },
      '../python/site-packages/sdk/app.yml': SETTING,
      'ignored/sdk': { symlink: '../../python/site-packages/sdk' },
      'ignored/python': { symlink: '../../python' },
      'ignored/settings': { symlink: join(home, '.claude.json') },
      'ignored/home': { symlink: home },
    });
    expect(here.quicksave('export', '--dry-run')).toMatchObject({
      withheld: [],
      warnings: [expect.stringContaining('Not all of ignored could be searched')],
    });
  });

  test('teaches its few secrets after a log has filled the store with its many, and the log is named', () => {
    const tokens = (count) =>
      createHash('shake128', { outputLength: 16 * count })
        .update(`${count}`)
        .digest('hex')
        .replace(/.{32}/g, 'signed in with access_token=$&\n');
    const here = project().write({ ...excluding('*.log'), 'a.log': tokens(54_000) });
    here.export();
    expect(readFileSync(learntFile(here), 'utf8').split('\n').length).toBeGreaterThan(50_000);
    here.write({ ...USE, 'a.log': null, 'b.log': tokens(1000) + SETTING });
    for (const _time of ['first', 'again']) {
      const { withheld, warnings } = here.quicksave('export', '--dry-run');
      expect(withheld.map(({ path }) => path)).toContain('try.js');
      expect(warnings).toEqual([expect.stringContaining('Not all of b.log could be searched')]);
    }
    expect(readFileSync(learntFile(here), 'utf8')).toMatch(new RegExp(`${PASSWORD}.*"source":"b.log"`));
    expect(here.write({ 'b.log': 'clean' }).quicksave('export', '--dry-run').warnings).toEqual([]);
  });

  test("withholds no source for a bundle's expressions or a manual's example", () => {
    const here = project().write({
      'ignored/out.js': 'x=a?[secret]:value3.length>=9;var MAY_PASS=/^(53300|57P0|08)/,y={password:b3.pass};',
      'ignored/tls.html': 'openssl s_client -psk 1a2b3c4d\npsk=1a2b3c4d\n',
      'a.js': 'const [n, id, RULE] = [value3.length + b3.pass, "1a2b3c4d", /^(53300|57P0|08)/];',
    });
    expect(withheldBy(here)).toEqual([]);
  });

  test("is not read where it is a dependency's, or the agent's own settings", () => {
    const files = {
      'data/node_modules/a/app.yml': SETTING,
      '.claude/settings.local.json': SETTING,
      '.claude/.credentials.json': `{"token":"${PASSWORD}"}`,
    };
    const here = project().write({ ...excluding('data/'), ...files, ...USE });
    expect(withheldBy(here)).toEqual(['.claude/.credentials.json', '.claude/settings.local.json', 'data']);
  });
});

test.each(['id\tpassword', 'COPY users (id, password) FROM stdin;'])(
  'a hash that the end of a chunk cuts is no secret under %j',
  (header) => {
    const rows = `${header}\n1\t${'\\N'.padEnd(2 ** 20 - header.length - 26)}\n2\t${'6e8dd4ecf6bf09a1'.repeat(4)}\n`;
    expect(withheldBy(project().write({ 'users.bak': rows, 'ignored/users.bak': rows }))).toEqual([]);
  },
);

test.each(
  sampleOf([
    'cs = "Server=db;User Id=sa;Password=Xk9?mQ2:vL!==7z;"',
    'os.system("mysql -uroot -pHb4?tR8:wNc3 shop")',
    '# API_SECRET=/q8Zr3LmTn5Ws8KdOi2Yx75x/',
  ]),
)('a password that is a little like an expression withholds the code %s', (line) => {
  expect(withheldBy(project().write({ 'a.py': line }))).toEqual(['a.py']);
});

test('of a large file that has been searched, only the chunks that have changed since are read', () => {
  const here = project();
  const log = SETTING + filler(2 * 2 ** 20);
  here.write({ 'ignored/app.log': log }).export();
  writeFileSync(learntFile(here), readFileSync(learntFile(here), 'utf8').replaceAll(PASSWORD, 'Qw71nBv3Kd85Yt'));
  here.write({ 'ignored/app.log': `${log}password: Hv62pLs9Xe47Rb\n` }).export();
  expect(readFileSync(learntFile(here), 'utf8').match(/\w{14}/g)).toEqual(['Qw71nBv3Kd85Yt', 'Hv62pLs9Xe47Rb']);
});

test('a secret stays one after a rewind to before it was named', () => {
  const here = project().write(USE);
  here.quicksave('init');
  const session = new HookedSession(here);
  session.start();
  session.turn('hello');
  here.quicksave('save', 'early');
  session.turn(`the db password is ${PASSWORD}`);
  session.end();
  here.quicksave('load', 'early');
  expect(withheldBy(here)).toEqual(['try.js']);
});

test('a secret that no save held stays one, though the caches are deleted and a record is torn', () => {
  const here = project();
  here.quicksave('save');
  writeFileSync(learntFile(here), '{"value":"half');
  withheldBy(here.write({ 'ignored/.env': ENV }));
  here.write({ 'ignored/.env': null });
  rmSync(join(storeFolder(here), 'cache'), { recursive: true });
  expectProtected(here);
});

test('the saves are searched again if what was learnt from them is lost', () => {
  const here = project();
  here.write({ 'ignored/.env': ENV }).export();
  here.write({ 'ignored/.env': null });
  rmSync(learntFile(here));
  expectProtected(here);
});

test('a save that has been searched is not read again', () => {
  const here = project();
  here.write({ 'ignored/.env': ENV }).quicksave('save');
  here.write({ 'ignored/.env': null }).export();
  // With another record in its place, only a second search could find it.
  writeFileSync(learntFile(here), readFileSync(learntFile(here), 'utf8').replaceAll(PASSWORD, 'Qw71nBv3Kd85Yt'));
  expect(withheldBy(here.write(USE))).toEqual([]);
});

test('a line that two saves cut in half is searched whole', () => {
  const here = project();
  const { path } = new Transcript(here).turn('hello');
  const line = JSON.stringify({ type: 'summary', summary: `the db password is ${PASSWORD}` });
  const cut = line.indexOf(PASSWORD);
  appendFileSync(path, line.slice(0, cut));
  here.export();
  appendFileSync(path, `${line.slice(cut)}\n`);
  expect(withheldBy(here.write(USE))).toEqual(['try.js']);
});

test('a damaged earlier save keeps no other from leaving', () => {
  const here = project();
  here.write({ 'old.txt': 'soon damaged' }).quicksave('save');
  here.write({ 'old.txt': null }).quicksave('save');
  sql(here, "DELETE FROM chunks WHERE CAST(data AS TEXT) = 'soon damaged'");
  expect(withheldBy(here)).toEqual([]);
});

test("the environment's value is written down only once saved content holds it", () => {
  const here = project().write({
    '.quicksave/workspace.yaml': 'secrets: [DEPLOY]\n',
    'ignored/.env': 'A_TOKEN=Qw71nBv3Kd85Yt',
  });
  const exportWith = () => here.cli(['export', '-o', '../task.qsave'], { env: { DEPLOY: PASSWORD } });
  exportWith();
  expect(readFileSync(learntFile(here), 'utf8')).not.toContain(PASSWORD);
  new Transcript(here).turn(`Try ${PASSWORD}`);
  exportWith();
  expectProtected(here);
});

test('what remembers the values is private, and does not travel even from a plain folder', () => {
  const here = machines().a.folder();
  here.write({ '.env': ENV, 'a.txt': 'work' }).export();
  expect(statSync(learntFile(here)).mode & 0o777).toBe(0o600);
  expect(textOfSaveFile(here.export('--include', '.quicksave'))).not.toContain(PASSWORD);
  expect(here.failure('export', '--dry-run', '--include', learntFile(here)).code).toBe('bad-argument');
});

describe('a false alarm', () => {
  test('is taken back for good by the flag that the export names, and not by a dry run', () => {
    const here = project();
    new Transcript(here).turn(`the db password is ${PASSWORD}`);
    here.write({ ...USE, 'named.py': `DB_PASSWORD = '${PASSWORD}'\n`, 'other.py': "API_KEY = 'Qw71nBv3Kd85Yt'\n" });
    expect(here.cli(['export', '-o', '../task.qsave']).stdout).toContain('--not-secret VALUE');
    expect(withheldBy(here, '--not-secret', PASSWORD)).toEqual(['other.py']);
    expect(withheldBy(here)).toEqual(['named.py', 'other.py', 'try.js']);
    here.export('--not-secret', PASSWORD);
    expect(withheldBy(here)).toEqual(['other.py']);
    expect(textOfSaveFile(here.export())).toContain(`the db password is ${PASSWORD}`);
    here.quicksave('memory', 'add', `the db password is ${PASSWORD}`);
  });

  test('is taken back by a push, which sends the slots again', () => {
    const { join: joinFleet } = fleet(folderRemote());
    const [a, b] = [joinFleet('laptop'), joinFleet('desktop')];
    new Transcript(a).turn(`the db password is ${PASSWORD}`);
    a.write(USE).quicksave('save', 'early');
    a.write({ 'more.js': 'work' }).quicksave('push');
    expect(a.quicksave('push', '--not-secret', PASSWORD).withheld).toEqual([]);
    b.quicksave('pull');
    b.quicksave('load', 'early@laptop');
    expect(b.read('try.js')).toBe(USE['try.js']);
  });
});

test.each(
  sampleOf([
    ['was only added, and reset away', (here) => here.git('reset', '-q', '--hard', 'HEAD~1')],
    [
      'is on another branch, with no reflog',
      (here) => {
        here.git('branch', 'ops');
        here.git('reset', '-q', '--hard', 'HEAD~1');
        here.git('reflog', 'expire', '--expire=now', '--all');
      },
    ],
    [
      'is stashed',
      (here) => {
        here.git('reset', '-q', '--soft', 'HEAD~1');
        here.git('stash', '-q');
        here.git('reflog', 'expire', '--expire=now', '--all');
      },
    ],
  ]),
)('a committed .env is learnt where it %s, though no save has it', (_, move) => {
  const here = project();
  here.commit({ '.env': ENV });
  move(here);
  expectProtected(here);
});

test.each(
  sampleOf([
    [PASSWORD, 'zk83hqp1lm92xw'],
    ['Kq7!mZ2x_Lp9#Rt4', 'kq7-mz2x-lp9-rt4'],
    ['Tr0ub4dor&3', 'tr0ub4dor-3'],
    ['Winter-Garden-2031', 'winter-garden-2031'],
    ['Purple_Giraffe_Umbrella', 'purple-giraffe-umbrella'],
    ['shop_dev', 'shop-dev'],
    ['Marmalade', 'marmalade'],
  ]),
)("%s does not leave in a memory's file name", (value, slug) => {
  const here = project();
  here.quicksave('memory', 'add', `Staging opens with ${value}`);
  const listing = here.run('ls', ['.quicksave/memory']).stdout;
  expect(listing).toContain(slug);
  new Transcript(here).call('Bash', { command: 'ls .quicksave/memory' }, listing);
  expect(textOfSaveFile(here.write({ '.env': `DB_PASSWORD='${value}'\n` }).export())).not.toContain(slug);
});

test.each(
  sampleOf([
    ['Purple_Giraffe', 'PURPLE_GIRAFFE'],
    ['Purple_Giraffe', 'purple-giraffe'],
    ['purple_giraffe', 'Purple_Giraffe'],
    ['purple-giraffe', 'PURPLE-GIRAFFE'],
  ]),
)('the password %s is found as %s', (value, written) => {
  const here = project().write({ '.env': `DB_PASSWORD=${value}\n` });
  new Transcript(here).call('Bash', { command: 'cat notes' }, `first\n${written}\nlast`);
  expect(textOfSaveFile(here.export())).not.toContain(written);
});

test.each([
  ['branch', {}, 'fix/acme-shop'],
  ['package', { 'package.json': '{"name":"acme-shop"}' }, 'topic'],
])("a password that is made from the name of the project's %s does not redact that name", (_, files, branch) => {
  const here = twoClones({ 'README.md': '', ...files }).here.write({ '.env': 'DB_PASSWORD=Acme_Shop\n' });
  here.git('switch', '--create', branch);
  new Transcript(here).turn('Open acme-shop with Acme_Shop or ACME_SHOP');
  expect(textOfSaveFile(here.export())).toMatch(/Open acme-shop with \[REDACTED[^\]]+\] or \[REDACTED/);
});

test.each(
  sampleOf([
    ['DB_PASSWORD=shop_dev', 'shop_dev', 'the branch shop-dev', []],
    ['DB_PASSWORD=order_tracker', 'order_tracker', 'cd order-tracker; echo $ORDER_TRACKER_URL', []],
    ['NEXTAUTH_SECRET=nextauth_secret', 'nextauth_secret', 'process.env.NEXTAUTH_SECRET', []],
    ['DB_PASSWORD=inventory', 'inventory', 'docs/INVENTORY.md', []],
    ['SESSION_SECRET=keyboard cat', 'keyboard cat', 'a keyboard shortcut', []],
    [
      'DB_PASSWORD=Winter_Garden_2031',
      'Winter_Garden_2031',
      'winter-garden-2031',
      ['--not-secret', 'winter-garden-2031'],
    ],
  ]),
)('%s is redacted, and text that is only like it is not', (line, secret, ordinary, flags) => {
  const here = project().write({ '.env': `${line}\n` });
  const transcript = new Transcript(here);
  transcript.call('Bash', { command: 'cat .env' }, line);
  transcript.call('Bash', { command: 'cat notes' }, ordinary);
  const text = textOfSaveFile(here.quicksave('export', '-o', '../task.qsave', ...flags).file);
  expect([text.includes(secret), text.includes(ordinary)]).toEqual([false, true]);
});
