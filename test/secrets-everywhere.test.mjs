// One set of values is learnt for all that leaves, and it keeps out nothing else.
import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { deflateRawSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { score } from '../bench/secrets/score.mjs';
import { secretsInFile } from '../src/model/secrets.ts';
import { secretsInCredentialFile } from '../src/secrets/credential-files.ts';
import { ProjectSecrets } from '../src/secrets/filter.ts';
import { HookedSession, useWarmHooks } from './support/hooks.mjs';
import { TOKEN } from './support/library.mjs';
import { machines, twoClones } from './support/machine.mjs';
import { libraryOn } from './support/remotes.mjs';
import { RUN, withRun } from './support/runs.mjs';
import { sampleOf } from './support/sample.mjs';
import { textOfSaveFile } from './support/save-file.mjs';
import { sitting, standIn } from './support/stand-in.mjs';
import { sessionFolder, Transcript } from './support/transcript.mjs';

useWarmHooks();

const PASSWORD = 'Zk83hQp1Lm92Xw';
const ENV = `DB_PASSWORD=${PASSWORD}\n`;
const base64 = (text, encoding = 'base64') => Buffer.from(text).toString(encoding);
const withheldBy = (project, ...args) =>
  project.quicksave('export', '--dry-run', ...args).withheld.map(({ path }) => path);

function reportOf(project, ...args) {
  return readFileSync(project.quicksave('report', ...args, '-o', '../report.html').file, 'utf8');
}

test('the tuning samples keep their rates', () => {
  const { secrets, ordinaryText, ordinaryFiles } = score(
    { ProjectSecrets, secretsInCredentialFile, secretsInFile },
    'tuning',
  );
  expect(secrets.rate).toBeGreaterThanOrEqual(0.98);
  expect([...ordinaryText.stopped, ...ordinaryFiles.stopped]).toEqual([]);
});

describe('a value that is used bare is learnt', () => {
  const said =
    (...call) =>
    (_, transcript) =>
      transcript.call('Bash', ...call);
  const written = (files) => (project) => project.write(files);
  test.each(
    sampleOf([
      ['from an ignored .netrc', written({ 'ignored/.netrc': `machine h login me password ${PASSWORD}\n` })],
      ['from an ignored .npmrc, in base64', written({ 'ignored/.npmrc': `_auth=${base64(`me:${PASSWORD}`)}\n` })],
      ['from an ignored .pgpass', written({ 'ignored/.pgpass': `db:5432:app:me:${PASSWORD}\n` })],
      ['from a UTF-16 .env', written({ 'ignored/.env': Buffer.from(`\ufeff${ENV}`, 'utf16le') })],
      ['from a default in .envrc', written({ 'ignored/.envrc': `export DB=\${DB_PASSWORD:-${PASSWORD}}\n` })],
      ['from ignored settings', written({ 'ignored/database.yml': `password: ${PASSWORD}\n` })],
      [
        'from an earlier ignored .env',
        (project) =>
          project.write({ 'ignored/.env': ENV }).quicksave('save') && project.write({ 'ignored/.env': 'A=1' }),
      ],
      ['from a withheld file', written({ 'compose.yml': `environment:\n  POSTGRES_PASSWORD: ${PASSWORD}\n` })],
      ['from a later command', said({ command: `mysql -u root -p${PASSWORD} app` }, 'ok')],
      ['from a later output', said({ command: 'env' }, ENV)],
      ["from a member of a tool's input", said({ password: PASSWORD }, 'ok')],
      ['from later words', (_, transcript) => transcript.turn(`the admin password is ${PASSWORD}`)],
      [
        'from a subagent',
        (project, { id }) =>
          new Transcript(project, { id, path: `${sessionFolder(project)}/${id}/subagents/agent-a.jsonl` }).turn(ENV),
      ],
      ['from an effect', (project) => project.cli(['once', 'show', '--', 'echo', ENV])],
      [
        'from an earlier save',
        (project) => project.write({ '.env': ENV }).quicksave('save') && project.write({ '.env': null }),
      ],
      [
        'from an earlier commit',
        (project) => {
          project.commit({ '.env': ENV });
          project.commit({ '.env': 'PORT=1\n' });
          project.git('update-ref', 'refs/remotes/origin/main', 'HEAD');
        },
      ],
    ]),
  )('%s', (_, plant) => {
    const { here } = twoClones({ '.gitignore': 'ignored/\n' });
    const transcript = new Transcript(here).turn(`Try ${PASSWORD} there`);
    here.write({ 'try.js': `connect('${PASSWORD}')\n`, 'fine.js': 'work\n' });
    plant(here, transcript);
    const { file, withheld } = here.quicksave('export', '-o', '../task.qsave');
    expect(withheld.map(({ path }) => path)).toContain('try.js');
    for (const text of [textOfSaveFile(file), reportOf(here)]) {
      expect(text).toMatch(/Try \[REDACTED/);
      expect(text).not.toContain(PASSWORD);
    }
  });

  test('after the start of a long conversation has been searched and remembered', () => {
    const here = machines().a.repository();
    const transcript = new Transcript(here).turn(`Try ${PASSWORD}`).turn('lorem '.repeat(100_000));
    const { id } = here.quicksave('save');
    expect(textOfSaveFile(here.export())).toContain(PASSWORD);
    transcript.turn(ENV);
    expect(textOfSaveFile(here.export())).not.toContain(PASSWORD);
    expect(textOfSaveFile(here.export(id))).not.toContain(PASSWORD);
  });
});

describe('a known value is found', () => {
  const KEY = 'q7Rt55yHn2Qa01VbUq7Bn2Xc9Lk4Pw8Z';
  const wrapped = base64(`${'.'.repeat(50)}${PASSWORD}${'.'.repeat(60)}`).replace(/.{76}/g, '$&\n');
  const FORMS = {
    ...Object.fromEntries(['', 'a', 'ab'].map((lead) => [`in base64 after "${lead}"`, base64(lead + PASSWORD)])),
    'in URL-safe base64': base64('a?>a?>Zk8>?9', 'base64url'),
    'in wrapped base64': wrapped,
    'in hex': base64(PASSWORD, 'hex'),
    'in UTF-16': Buffer.from(PASSWORD, 'utf16le').toString(),
    'as a Buffer in JSON': JSON.stringify([...Buffer.from(PASSWORD)]),
    'as Node prints a Buffer': `<Buffer ${base64(PASSWORD, 'hex').match(/../g).join(' ')}>`,
    'without its end': KEY.slice(0, 26),
    'without its start': KEY.slice(-18),
  };

  test('in every form, in a conversation and in a file', () => {
    const here = machines().a.repository({ '.gitignore': '.env\n' });
    here.write({ '.env': `${ENV}API_KEY=${KEY}\nOTHER_PASSWORD='a?>a?>Zk8>?9'\n` });
    const transcript = new Transcript(here);
    const forms = Object.entries(FORMS);
    for (const [name, form] of forms) transcript.turn(`${name}: ${form} (end)`);
    transcript.turn(`cut short: ${PASSWORD.slice(0, 7)}… (end)`);
    here.write(Object.fromEntries(forms.map(([, form], at) => [`form-${at}.txt`, form])));
    const { file, withheld } = here.quicksave('export', '-o', '../task.qsave');
    const text = textOfSaveFile(file);
    for (const [at, [name, form]] of forms.entries()) {
      expect(text, name).not.toContain(JSON.stringify(form).slice(3, -4));
      expect(withheld, name).toContainEqual(expect.objectContaining({ path: `form-${at}.txt` }));
    }
    expect(text).toContain('cut short: [REDACTED');
  });

  test("wherever a run's records and report shorten the text around it", () => {
    const here = withRun(machines().a.repository({ '.gitignore': '.env\n' }), { items: 0 });
    here.write({ '.env': `API_KEY=${KEY}\n` });
    // Wherever the text is cut, it is at or inside a key.
    const text = (shift) => `${'x'.repeat(shift)}${` ${KEY}`.repeat(80)}`;
    for (const shift of [1, 12, 23]) here.quicksave('queue', 'add', text(shift), '--run', RUN);
    standIn(here.machine, { doer: `echo 'BLOCKED: ${text(7)}'` });
    expect(sitting(here).failures).toHaveLength(3);
    const all = here.read(`${RUN}/artifacts/report.html`) + textOfSaveFile(here.export());
    expect(all).toContain('xxx [REDACTED');
    expect(all).not.toContain(KEY.slice(0, 4));
  });

  test('in archives', () => {
    const header = Buffer.alloc(30);
    header.write('PK\x03\x04', 'latin1');
    header.writeUInt16LE(8, 8);
    header.writeUInt16LE(5, 26);
    const content = `${'filler '.repeat(50)}${PASSWORD}`;
    const here = machines().a.repository({ '.gitignore': '.env\n' });
    here.write({ '.env': ENV, 'dump.sql.gz': gzipSync(content), 'fine.gz': gzipSync('fine') });
    here.write({ 'backup.zip': Buffer.concat([header, Buffer.from('a.txt'), deflateRawSync(content)]) });
    expect(withheldBy(here)).toEqual(['.env', 'backup.zip', 'dump.sql.gz']);
  });

  test.each(
    sampleOf([
      ['a Buffer', (text) => Buffer.from(text), ({ data }) => data],
      ['a long Buffer', (text) => Buffer.from(`${'. '.repeat(900)}${text}`), ({ data }) => data],
      ['a typed array', (text) => new TextEncoder().encode(text), Object.values],
    ]),
  )('in %s that `once` returns', async (_, encode, bytesOf) => {
    const { here, there } = twoClones({ '.gitignore': '.env\n' });
    await (await libraryOn(here.write({ '.env': ENV }))).once('read', () => encode(`It is ${PASSWORD}`));
    const file = here.export();
    expect(textOfSaveFile(file)).not.toContain([...Buffer.from(PASSWORD)].join());
    there.quicksave('load', file);
    const result = await (await libraryOn(there)).once('read', () => null);
    expect(Buffer.from(bytesOf(result)).toString()).toMatch(/It is \[REDACTED by Quicksave: DB_PASSWORD/);
  });

  test.each(
    sampleOf([
      ['file', (project) => project.write({ [`out-${PASSWORD}.txt`]: 'x' })],
      ['branch', (project) => project.git('switch', '--quiet', '-c', `try-${PASSWORD}`)],
      ['slot', (project) => project.quicksave('save', `try-${PASSWORD}`)],
    ]),
  )("in a %s's name, which is refused", (thing, name) => {
    const here = machines().a.repository({ '.gitignore': '.env\n' }).write({ '.env': ENV });
    name(here);
    expect(here.failure('export', '-o', '../task.qsave')).toMatchObject({
      code: 'secret',
      message: expect.stringContaining(`The ${thing} `),
    });
  });
});

describe('work arrives', () => {
  const FIXTURES = {
    'test/auth.test.js': `const token = '${TOKEN}';\n`,
    'compose.yml': `url: postgres://app:${PASSWORD}@db.internal/app\n`,
    'ci/.env': 'ADMIN_PASSWORD=swordfish\n',
    'test/key.p12': Buffer.from([0x30, 0x82, 0, 1, 2, 0xff, 0x41, 0x42]),
  };

  test.each(['as changes', 'as a commit'])('where origin has the fixture: %s', (how) => {
    const { here, there } = twoClones(FIXTURES);
    here.git('mv', 'test/key.p12', 'test/moved.p12');
    here.git('mv', 'test/auth.test.js', 'test/moved.test.js');
    here.write({ 'compose.yml': `${FIXTURES['compose.yml']}ports: []\n`, 'ci/.env': `${FIXTURES['ci/.env']}PORT=1\n` });
    if (how === 'as a commit') here.commit({ 'copy.js': TOKEN });
    new Transcript(here).turn(`Why does ${TOKEN} fail?`);
    const { file, ...result } = here.quicksave('export', '-o', '../task.qsave');
    expect(result).toMatchObject({ withheld: [], warnings: [], redactions: 0 });
    there.quicksave('load', file);
    expect(there.files()).toEqual(here.files());
    // Its reader has no clone.
    expect(reportOf(here)).not.toContain(TOKEN);
  });

  test('but not a new secret beside the fixture, nor one that only an unpushed commit has', () => {
    const { here } = twoClones(FIXTURES);
    here.commit({ 'local.yml': 'password: Rt55yHn2Qa01Vb\n' });
    here.write({
      'local.yml': 'password: Rt55yHn2Qa01Vb\nport: 1\n',
      'ci/.env': `${FIXTURES['ci/.env']}DB_PASSWORD=ports\n`,
    });
    here.write({ 'compose.yml': `${FIXTURES['compose.yml']}password: Uq7Bn2Xc9Lk4Pw\n` });
    expect(withheldBy(here)).toEqual(['ci/.env', 'compose.yml', 'local.yml']);
  });

  test('where a password is a word that the project already uses', () => {
    const { here } = twoClones({ '.gitignore': '.env\n', 'README.md': 'An analytics tool.\n' });
    here.write({ '.env': 'DB_PASSWORD=analytics\n', 'notes.md': 'More analytics.\n' });
    new Transcript(here).turn('Improve the analytics page', 'DB_PASSWORD=analytics');
    const { file, withheld } = here.quicksave('export', '-o', '../task.qsave');
    expect(withheld.map(({ path }) => path)).toEqual(['.env']);
    expect(textOfSaveFile(file)).toContain('Improve the analytics page');
    expect(textOfSaveFile(file)).not.toContain('DB_PASSWORD=analytics');
  });

  test('where the agent has written a test with a made-up password', () => {
    const here = machines().a.repository();
    const content = `login({ password: '${PASSWORD}' });\n`;
    new Transcript(here).call('Write', { file_path: 'test/login.test.js', content }, 'ok');
    expect(withheldBy(here.write({ 'test/login.test.js': content, 'src/login.js': content }))).toEqual([
      'src/login.js',
    ]);
  });
});

describe('an unpushed commit with a secret', () => {
  test.each(
    sampleOf([
      ['a file that a later commit mends', [{ 'oops.txt': TOKEN }], 'oops.txt (GitHub token)'],
      ['a .env file', [{ '.env': ENV }], '.env (DB_PASSWORD)'],
      ['its message', [{ 'a.txt': 'a' }, `Use ${TOKEN}`], 'the message of'],
    ]),
  )('in %s leaves only when asked', (_, commit, place) => {
    const { here, there } = twoClones();
    here.commit(...commit);
    here.commit({ 'oops.txt': 'fixed' });
    const naming = expect.stringContaining(place);
    expect(here.quicksave('export', '--dry-run').warnings).toEqual([naming]);
    expect(here.failure('export', '-o', '../task.qsave')).toMatchObject({ exit: 3, code: 'secret', message: naming });
    const { file, warnings } = here.quicksave('export', '--include-commits', '-o', '../task.qsave');
    expect(warnings).toEqual([naming]);
    there.quicksave('load', file);
    expect(there.read('oops.txt')).toBe('fixed');
  });
});

describe('an unpushed commit with a path that the plan excludes', () => {
  const plan = (pattern) => ({ '.quicksave/workspace.yaml': `version: 1\npaths:\n  exclude: ['${pattern}']\n` });

  test.each(
    sampleOf([
      ['in a folder', 'data/', {}],
      ['by a pattern', '*.csv', {}],
      ['that a later commit deletes', 'data/people.csv', { 'data/people.csv': null }],
    ]),
  )('%s leaves only when asked, though it passed before', (_, pattern, later) => {
    const { here } = twoClones();
    here.commit({ 'data/people.csv': 'Ada,Lovelace\n' });
    here.commit({ 'a.txt': 'a', ...later });
    here.export();
    here.write(plan(pattern));
    const naming = expect.stringContaining('data/people.csv (the plan excludes it)');
    expect(here.failure('export', '-o', '../task.qsave')).toMatchObject({ exit: 3, code: 'secret', message: naming });
    expect(here.quicksave('export', '--include-commits', '-o', '../task.qsave').warnings).toEqual([naming]);
  });

  test('is refused while a shield stands in for a rule that a load took away', () => {
    const { here } = twoClones();
    here.quicksave('save', 'early');
    here
      .write({ 'data/people.csv': 'Ada,Lovelace\n', 'data/more.csv': 'x', ...plan('data/') })
      .quicksave('load', 'early');
    here.git('add', 'data/people.csv');
    here.git('commit', '-m', 'Add data');
    expect(here.failure('export', '-o', '../task.qsave').message).toContain('data/people.csv (the plan excludes it)');
  });

  test('is no obstacle if origin has the file, or it is empty', () => {
    const { here } = twoClones({ 'data/people.csv': 'Ada,Lovelace\n' });
    here.commit({ 'data/.gitkeep': '', ...plan('data/') });
    expect(here.quicksave('export', '-o', '../task.qsave').warnings).toEqual([]);
  });
});

test('a commit that passed is checked again once its value is known to be a secret', () => {
  const { here } = twoClones({ '.gitignore': '.env\n' });
  here.commit({ 'try.js': `connect('${PASSWORD}')\n` });
  here.export();
  expect(here.write({ '.env': ENV }).failure('export', '-o', '../task.qsave').code).toBe('secret');
});

describe('text that was blanked out of a transcript', () => {
  const filler = 'lorem '.repeat(200_000);
  const blank = (path, to) => writeFileSync(path, readFileSync(path, 'utf8').replace('PELICAN-4471', to));

  test.each(
    sampleOf([
      ['with as many characters', (path) => blank(path, 'XXXXXXXXXXXX')],
      ['with fewer', (path) => blank(path, '')],
      [
        'with its whole line',
        (path) => writeFileSync(path, readFileSync(path, 'utf8').replace(/(?<=\n).*PELICAN-4471.*\n/, '')),
      ],
    ]),
  )('%s leaves in no save, old or new', (_, edit) => {
    const here = machines().a.repository();
    here.quicksave('init');
    const session = new HookedSession(here);
    session.start();
    for (const prompt of [filler, 'The door code is PELICAN-4471', filler, 'Before the edit']) session.turn(prompt);
    const [{ id: old }] = here.quicksave('list');
    edit(session.transcript.path);
    session.turn('After the edit');
    const [{ id: quick }] = here.quicksave('list');
    for (const id of [old, quick]) {
      const text = textOfSaveFile(here.export(id));
      expect([
        /PELICAN/.test(text + reportOf(here, id)),
        text.includes('Before the edit'),
        text.includes('After the edit'),
      ]).toEqual([false, true, id === quick]);
    }

    const exact = readFileSync(session.transcript.path);
    const { id } = here.quicksave('save');
    here.machine.home.write({ '.claude': null });
    return session.crash().then(() => {
      here.quicksave('load', id);
      expect(readFileSync(session.transcript.path).equals(exact)).toBe(true);
    });
  });

  test("leaves in no subagent's file or spilled output, and another branch's text is kept", () => {
    const here = machines().a.repository();
    const transcript = new Transcript(here).turn('First');
    const start = readFileSync(transcript.path);
    transcript.turn('On a branch that is left');
    const folder = `${sessionFolder(here)}/${transcript.id}`;
    const files = [
      new Transcript(here, { id: transcript.id, path: `${folder}/subagents/agent-a.jsonl` }).turn('PELICAN-4471'),
      new Transcript(here, { path: `${folder}/tool-results/${randomUUID()}.txt` }).raw('PELICAN-4471'),
    ];
    const { id } = here.quicksave('save');
    for (const { path } of files) blank(path, 'gone');
    writeFileSync(transcript.path, start);
    transcript.turn('On another');
    const text = textOfSaveFile(here.export(id));
    expect([/PELICAN|On another/.test(text), text.includes('On a branch that is left')]).toEqual([false, true]);
  });
});

test("a private memory's title and short text stay home, and everyday words do not", () => {
  const here = machines().a.repository();
  const add = (text, ...flags) => here.quicksave('memory', 'add', text, '--scope', 'user', ...flags);
  add('Keep Fridays free of deploys until then.', '--title', 'Interviewing at PELICAN Corp');
  add('Salary is 95k');
  add('i hate bob');
  add('npm run test');
  new Transcript(here)
    .call('Bash', { command: 'quicksave memory list' }, here.cli(['memory', 'list']).stdout)
    .turn('Now npm run test', 'Salary is 95k');
  const text = textOfSaveFile(here.export());
  expect(text).not.toMatch(/PELICAN|95k|hate bob/);
  expect(text).toContain('Now npm run test');
});

describe('an effect with a short secret has no fingerprint to test guesses against', () => {
  test('and the guard still knows it on another machine', () => {
    const { here, there } = twoClones();
    const command = (item) => `curl -u me:${PASSWORD} -d item=${item} https://shop.example/orders`;
    const [ours, theirs] = [here, there].map((project) => project.quicksave('init') && new HookedSession(project));
    ours.start();
    ours.turn('Get ready');
    const { id } = here.quicksave('save');
    ours.beginCall(command('tea')).succeed();
    const file = here.export(id);
    expect(textOfSaveFile(file)).not.toContain(here.quicksave('effects')[0].fingerprint);
    const resumed = new HookedSession(theirs.project, { id: there.quicksave('load', file).session.id });
    resumed.start('resume');
    expect(['tea', 'jam'].map((item) => resumed.beginCall(command(item)).ask !== undefined)).toEqual([true, false]);
  });

  test('and `once` still replays it', () => {
    const { here, there } = twoClones();
    const once = ['once', 'login', '--', 'echo', `--password=${PASSWORD}`];
    here.cli(once);
    const [{ fingerprint }] = here.quicksave('effects');
    const file = here.export();
    expect(textOfSaveFile(file)).not.toContain(fingerprint);
    there.quicksave('load', file);
    expect(there.cli(once).stdout).toMatch(/^--password=\[REDACTED/);
    expect(there.cli(['once', 'login', '--', 'echo', 'other']).stderr).toContain('used for another command');
  });
});
