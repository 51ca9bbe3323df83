import { execFileSync, spawn } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { relative } from 'node:path';
import { gunzipSync, gzipSync, inflateRawSync } from 'node:zlib';
import { Header } from 'tar';
import { describe, expect, test } from 'vitest';
import { CLI, machines, twoClones } from './support/machine.mjs';
import { rewriteSaveFile, textOfSaveFile } from './support/save-file.mjs';
import { sessionFolder, Transcript } from './support/transcript.mjs';

function exported() {
  const { origin, here, there } = twoClones();
  here.commit({ 'unpushed.txt': 'unpushed\n' });
  const transcript = new Transcript(here).turn('Hello');
  return {
    origin,
    here,
    there,
    transcript,
    file: here.write({ 'new.txt': `marker ${randomBytes(20_000).toString('hex')}` }).export(),
  };
}

/** Runs a load that must fail, and proves that nothing on the machine changed. */
function refusal(project, file) {
  const everything = () => [
    project.machine.folder('.').files(),
    project
      .run('find', [project.machine.path, '-name', 'tmp', '-prune', '-o', '-type', 'f', '-printf', '%p %s\n'])
      // This cache takes in a folder's time once that has settled, whatever the command.
      .stdout.replace(/(?<=-others\.json) \d+$/gm, ''),
  ];
  const before = everything();
  const failure = project.failure('load', file);
  expect(everything()).toEqual(before);
  return failure;
}

function tarHeader(path, size) {
  const block = Buffer.alloc(512);
  new Header({ path, size, type: 'File', mode: 0o600 }).encode(block);
  return block;
}

test('a save file is a gzipped tar that starts with its envelope, and can be read anywhere', () => {
  const { here, file } = exported();
  expect(execFileSync('tar', ['-tzf', file], { encoding: 'utf8' })).toMatch(
    /^envelope\.json\n(objects\/[0-9a-f]{64}\n)+$/,
  );
  const envelope = JSON.parse(execFileSync('tar', ['-xzOf', file, 'envelope.json']));
  expect(envelope).toMatchObject({
    magic: 'quicksave',
    schemaVersion: 1,
    checksum: expect.stringMatching(/^sha256:/),
    metadata: { id: here.quicksave('show').id },
  });
  expect(here.machine.home.quicksave('verify', file)).toMatchObject({ ok: true, problems: [] });
  expect(here.machine.home.quicksave('show', file)).toMatchObject({
    files: [{ path: 'new.txt' }],
    session: { turns: 1 },
  });
});

test('blocks that are compressed side by side make one gzip stream, which gzip itself reads', () => {
  const { here, there } = twoClones();
  // Repeats make each block refer to the one before, and noise makes one larger than it was.
  const files = { 'repeats.txt': randomBytes(5000).toString('hex').repeat(450), 'noise.bin': randomBytes(2_500_000) };
  const file = here.write(files).export();
  const tar = execFileSync('gzip', ['-dc', file], { maxBuffer: 2 ** 24 });
  expect(inflateRawSync(readFileSync(file).subarray(10, -8)).equals(tar)).toBe(true);
  there.quicksave('load', file);
  for (const [name, bytes] of Object.entries(files))
    expect(readFileSync(there.at(name)).equals(Buffer.from(bytes))).toBe(true);
});

describe('a bad file gets its own message and changes nothing', () => {
  const inTar = (edit) => (bytes) => gzipSync(Buffer.from(edit(gunzipSync(bytes).toString('latin1')), 'latin1'));
  const afterEnvelope = (extra) => inTar((tar) => tar.slice(0, tar.indexOf('objects/')) + extra.toString('latin1'));
  test.each([
    ['empty', () => '', 4, /is empty/],
    ['cut off half way', (bytes) => bytes.subarray(0, bytes.length / 2), 4, /is cut off/],
    ['short of its last byte', (bytes) => bytes.subarray(0, -1), 4, /is cut off/],
    [
      'a flipped byte',
      (bytes) => bytes.map((byte, at) => (at === bytes.length >> 1 ? byte ^ 1 : byte)),
      4,
      /is damaged/,
    ],
    ['altered content', inTar((tar) => tar.replace('marker', 'MARKER')), 4, /content \w+ does not match its checksum/],
    [
      'an altered envelope',
      inTar((tar) => tar.replace('"manual"', '"safety"')),
      4,
      /envelope does not match its checksum/,
    ],
    ['missing content', afterEnvelope(Buffer.alloc(1024)), 4, /is missing from it/],
    ['too new', inTar((tar) => tar.replace('"schemaVersion": 1', '"schemaVersion": 2')), 3, /newer Quicksave/],
    ['text', () => 'hello', 4, /not a Quicksave save file: it is not a gzip/],
    ['gzipped text', () => gzipSync('hello '.repeat(500)), 4, /not a Quicksave save file: it is not a tar/],
    [
      'another archive',
      () => gzipSync(Buffer.concat([tarHeader('README', 0), Buffer.alloc(1024)])),
      4,
      /does not start with envelope\.json/,
    ],
    ['gzipped twice', (bytes) => gzipSync(bytes), 4, /compressed twice/],
    ['the start of an age file', () => 'age-encryption.org/v1\n', 4, /does not decrypt/],
    ['a huge envelope', () => gzipSync(tarHeader('envelope.json', 2 ** 30)), 3, /past the limit/],
    ['a huge entry', afterEnvelope(tarHeader(`objects/${'0'.repeat(64)}`, 2 ** 40)), 3, /past the limit/],
    ['endless padding', inTar((tar) => tar + '\0'.repeat(2 ** 23)), 4, /outside its entries/],
    ['an entry with a path', afterEnvelope(tarHeader('../../escape', 0)), 4, /an entry that no save has/],
  ])('%s', (_, spoil, exit, message) => {
    const { there, file } = exported();
    writeFileSync(file, spoil(readFileSync(file)));
    expect(refusal(there, file)).toMatchObject({ exit, message: expect.stringMatching(message) });
    expect(there.cli(['verify', file]).code).toBe(exit);
  });
});

describe('a well-formed file that would write where it should not is refused', () => {
  const file = (path, put) => ({ path, change: 'added', content: { type: 'file', mode: 0o755, ...put('planted') } });
  const adding =
    (path) =>
    ({ manifests, put }) =>
      manifests.workspace.files.push(file(path, put));
  const sessionFile =
    (name) =>
    ({ manifests, put }) =>
      manifests.sessions.files.push({ name, ...put('planted') });
  test.each([
    ...['../escape', 'a/../../escape', '/escape', 'a\\..\\..\\escape'].map((path) => [
      path,
      adding(path),
      /leaves the project/,
    ]),
    ...[
      '.git/hooks/pre-commit',
      'sub/.GIT/config',
      '.git./config',
      'GIT~1/config',
      '.g\u200cit/config',
      'sub/.git',
    ].map((path) => [path, adding(path), /enters \.git/]),
    ...['.claude/settings.local.json', '.quicksave/state/runtime.db'].map((path) => [
      path,
      adding(path),
      /never travel/,
    ]),
    [
      'a link of its own',
      ({ manifests, put }) =>
        manifests.workspace.files.push(
          { path: 'out', change: 'added', content: { type: 'link', ...put('..') } },
          file('out/escape', put),
        ),
      /passes through "out"/,
    ],
    [
      'a staged path',
      ({ manifests }) =>
        manifests.workspace.repositories[0].staged.push({ path: '../x', entries: [], intentToAdd: false }),
      /leaves the project/,
    ],
    [
      'a nested repository',
      ({ manifests: { workspace } }) =>
        workspace.repositories.push({ ...workspace.repositories[0], kind: 'nested', path: '../x' }),
      /leaves the project/,
    ],
    [
      'a branch that is an option',
      ({ manifests }) => Object.assign(manifests.workspace.repositories[0], { branch: '--help' }),
      /malformed/,
    ],
    [
      'a setuid mode',
      ({ manifests }) => Object.assign(manifests.workspace.files[0].content, { mode: 0o4755 }),
      /malformed/,
    ],
    ...[
      'session/subagents/../../../../settings.json',
      'plans/../settings.json',
      'settings.json',
      'beside/memory/MEMORY.md',
    ].map((name) => [name, sessionFile(name), /leaves the agent's session folder/]),
    [
      'a session id',
      ({ manifests }) => Object.assign(manifests.sessions, { id: '../../settings' }),
      /not a session id/,
    ],
    [
      'a session source',
      ({ manifests }) => Object.assign(manifests.sessions, { source: '/elsewhere.jsonl' }),
      /malformed/,
    ],
  ])('%s', (_, change, message) => {
    const { there, file } = exported();
    expect(refusal(there, rewriteSaveFile(file, change))).toMatchObject({
      exit: 4,
      message: expect.stringMatching(message),
    });
  });

  test('through a link that is already in the project or the session folder', () => {
    const { there, file, transcript } = exported();
    const outside = there.machine.folder('outside');
    there.write({ '.git/info/exclude': 'out\n', out: { symlink: outside.path } });
    expect(refusal(there, rewriteSaveFile(file, adding('out/escape')))).toMatchObject({
      code: 'in-the-way',
      message: expect.stringContaining('it is a link'),
    });
    there.machine
      .folder(relative(there.machine.path, sessionFolder(there)))
      .write({ [transcript.id]: { symlink: outside.path } });
    expect(refusal(there, rewriteSaveFile(file, sessionFile('session/tool-results/x.txt'))).exit).toBe(4);
  });

  test('by way of a commit', () => {
    const { here, there } = twoClones();
    const tree = (line) => here.run('git', ['mktree'], { input: `${line}\n` }).stdout.trim();
    const inner = tree(`100755 blob ${here.git('rev-parse', 'HEAD:README.md')}\tconfig`);
    here.git(
      'update-ref',
      'HEAD',
      here.git('commit-tree', '-p', 'HEAD', '-m', 'x', tree(`040000 tree ${inner}\t.git`)),
    );
    const file = rewriteSaveFile(here.export(), ({ manifests: { workspace } }) => {
      workspace.files = workspace.leftOut = workspace.repositories[0].staged = [];
    });
    expect(refusal(there, file)).toMatchObject({ exit: 4, message: expect.stringContaining('enters .git') });
  });
});

describe('where a file cannot be loaded, it says what to do', () => {
  test('the wrong repository', () => {
    const { origin, here, there, file } = exported();
    const other = there.machine.repository({ 'other.txt': '' }, 'other');
    expect(refusal(other, file)).toMatchObject({
      exit: 3,
      code: 'wrong-repository',
      hint: expect.stringContaining(`git clone file://${origin.path}`),
    });
    const full = here.export('--full');
    other.quicksave('load', full, '--only', 'conversation');
    expect(other.failure('load', full).code).toBe('wrong-repository');
    expect(refusal(other, here.machine.folder('plain').write({ a: '' }).export()).code).toBe('wrong-repository');
  });

  test('no repository', () => {
    const { origin, there, file } = exported();
    expect(refusal(there.machine.folder('empty'), file)).toMatchObject({
      exit: 3,
      hint: expect.stringMatching(`git clone file://${origin.path}.*--full`),
    });
  });

  test('a missing base commit', () => {
    const { origin, here, there } = twoClones();
    const base = origin.commit({ 'pushed.txt': 'pushed\n' });
    here.git('pull', '--quiet');
    here.commit({ 'unpushed.txt': 'unpushed\n' });
    const file = here.export();
    const { exit, message, hint } = refusal(there, file);
    expect([exit, message]).toEqual([3, expect.stringContaining(base)]);
    there.run('sh', ['-c', /`(.*)`/.exec(hint)[1]]);
    there.quicksave('load', file);
    expect(there.state()).toEqual(here.state());
  });
});

test('only unpushed commits are carried, and --full needs no remote', () => {
  const { origin, here, there } = twoClones({ 'pushed.bin': randomBytes(200_000) });
  here.commit({ 'unpushed.txt': 'unpushed\n' });
  const [small, full] = [here.export(), here.export('--full')];
  expect([small, full].map((file) => readFileSync(file).length > 100_000)).toEqual([false, true]);
  origin.machine.destroy();
  const empty = there.machine.folder('empty');
  empty.quicksave('load', full);
  expect([empty.state(), empty.git('log'), empty.git('remote', 'get-url', 'origin')]).toEqual([
    here.state(),
    here.git('log'),
    `file://${origin.path}`,
  ]);
  expect(existsSync(empty.at('.quicksave'))).toBe(false);
});

describe('hook, MCP and policy files', () => {
  function withPolicy() {
    const { here, there } = twoClones();
    const ran = there.machine.home.at('ran');
    new Transcript(here).turn('Hello');
    here.commit({
      '.mcp.json': '{}',
      '.githooks/post-checkout': { text: `#!/bin/sh\necho hook > ${ran}\n`, mode: 0o755 },
    });
    here.write({ '.claude/settings.json': '{"hooks":{}}', 'AGENTS.md': 'Be kind.', 'plain.txt': '' });
    there.git('config', 'core.hooksPath', '.githooks');
    // Stands in for the agent, to show whether and how it is started.
    there.machine.home.write({ 'bin/claude': { text: `#!/bin/sh\necho "$@" > ${ran}\n`, mode: 0o755 } });
    there.machine.env.PATH = `${there.machine.home.at('bin')}:${there.machine.env.PATH}`;
    return { here, there, file: here.export() };
  }

  test('are listed and not run, and --launch does not start the agent on them unasked', () => {
    const { there, file } = withPolicy();
    const { code, stdout } = there.cli(['load', file, '--launch', '--json']);
    expect([code, JSON.parse(stdout).policyChanges]).toEqual([
      3,
      ['.claude/settings.json', '.githooks/post-checkout', '.mcp.json', 'AGENTS.md'],
    ]);
    expect(there.cli(['load', file, '--launch']).code).toBe(3);
    expect(there.machine.home.read('ran')).toBe(null);
  });

  test.runIf(process.platform === 'linux').each([
    ['y', /^--resume /],
    ['n', /^null$/],
  ])('on a terminal, the answer "%s" decides', async (answer, started) => {
    const { there, file } = withPolicy();
    const terminal = spawn(
      'script',
      ['-qec', `stty cols 200 rows 50; ${process.execPath} ${CLI} load ${file} --launch`, '/dev/null'],
      {
        cwd: there.path,
        env: there.machine.env,
        timeout: 60_000,
      },
    );
    let screen = '';
    terminal.stdout.on('data', (text) => {
      const wasAsked = screen.includes('Yes');
      screen += text;
      if (!wasAsked && screen.includes('Yes')) terminal.stdin.write(answer);
    });
    await once(terminal, 'exit');
    expect(screen).toContain('.mcp.json');
    expect(String(there.machine.home.read('ran'))).toMatch(started);
  });

  test('need no question when the save changes none', () => {
    const { here, there } = withPolicy();
    const { session } = here.quicksave('show');
    here.write({ 'AGENTS.md': null }).machine.env.PATH = there.machine.env.PATH;
    expect(here.cli(['load', '--launch']).code).toBe(0);
    expect(there.machine.home.read('ran')).toBe(`--resume ${session.id}\n`);
  });
});

describe('--layers', () => {
  function project() {
    const here = machines().a.repository({ 'AGENTS.md': 'committed\n', 'app.js': 'app\n' });
    new Transcript(here).turn('A private conversation');
    return here.write({
      '.claude/skills/x/SKILL.md': 'skill\n',
      '.quicksave/workspace.yaml': 'plan: 1\n',
      'wip.js': 'unfinished work\n',
    });
  }

  test('moves the agent without its task, into any project, deleting nothing', () => {
    const file = project().export('--layers', 'policy,Plan,memory');
    expect(textOfSaveFile(file)).not.toMatch(/private conversation|unfinished work/);
    const other = machines().b.repository({ 'other.js': '' }).write({ 'mine.js': '' });
    expect(other.quicksave('load', file).session).toBe(null);
    expect(other.git('status', '--porcelain', '-uall').split('\n')).toEqual(
      ['.claude/skills/x/SKILL.md', '.quicksave/workspace.yaml', 'AGENTS.md', 'mine.js'].map((path) => `?? ${path}`),
    );
  });

  test('warns where it replaces what has been committed here since', () => {
    const { here, there } = twoClones({ 'AGENTS.md': 'old\n', 'CLAUDE.md': 'old\n', '.claude/a.md': 'old\n' });
    here.commit({ 'CLAUDE.md': 'committed there\n' });
    const file = here.write({ '.claude/a.md': 'edited there\n' }).export('--layers', 'policy,plan,memory');
    there.commit({ 'AGENTS.md': 'old\nrule\n' });
    const warnings = [expect.stringMatching(/^AGENTS\.md has changes.*`quicksave undo` or `git restore AGENTS\.md`/)];
    expect(there.quicksave('load', file, '--dry-run').warnings).toEqual(warnings);
    const loaded = there.quicksave('load', file);
    expect([loaded.changes.length, loaded.warnings]).toEqual([3, warnings]);
    there.quicksave('undo');
    expect(there.read('AGENTS.md')).toBe('old\nrule\n');
  });

  test('in another project, warns only of a committed file that the save did not start from', () => {
    const { a, b } = machines();
    const here = a.repository({ 'AGENTS.md': 'ours\n', 'CLAUDE.md': 'same\n' }).write({ 'CLAUDE.md': 'edited\n' });
    const other = b.repository({ 'AGENTS.md': 'theirs\n', 'CLAUDE.md': 'same\n' });
    const { warnings } = other.quicksave('load', here.export('--layers', 'policy'));
    expect(warnings).toEqual([expect.stringMatching(/^AGENTS\.md has changes/)]);
  });

  test('gives `quicksave init` as the next step where memories arrive and no hooks are set up', () => {
    const { here, there } = twoClones();
    const send = () => there.cli(['load', here.export('--layers', 'policy,plan,memory')]);
    const printed = ({ stdout, stderr }) => stdout + stderr;
    expect(printed(send())).not.toContain('quicksave init');
    here.quicksave('memory', 'add', 'Invoices go out on Mondays');
    expect(printed(send())).toContain('Run `quicksave init` next');
    there.quicksave('init');
    here.quicksave('memory', 'add', 'The staging database is read-only');
    const output = printed(send());
    expect(output).toContain('1 added');
    expect(output).not.toContain('quicksave init');
  });

  test('moves the files without the policy or the conversation', () => {
    const there = machines().b.folder();
    expect(there.quicksave('load', project().export('--layers', 'workspace')).session).toBe(null);
    expect(Object.keys(there.files())).toEqual(['AGENTS.md', 'app.js', 'wip.js']);
  });

  test('names a layer that does not exist or never travels', () => {
    for (const layer of ['local', 'polcy'])
      expect(project().failure('export', '--dry-run', '--layers', layer)).toMatchObject({
        exit: 2,
        message: expect.stringContaining(layer),
      });
  });
});

test('parts and keys from a newer build are kept whole, through later saves and exports', () => {
  const { there, file } = exported();
  const newer = rewriteSaveFile(file, ({ envelope, manifests, put }) => {
    manifests.future = { items: [put('from the future')] };
    envelope.metadata.mood = 'hopeful';
  });
  const { save, warnings } = there.quicksave('load', newer);
  expect(warnings).toEqual([expect.stringContaining('"future"')]);
  expect(textOfSaveFile(there.export(save.id))).toContain('hopeful');
  expect(textOfSaveFile(there.write({ 'later.txt': '' }).export())).toContain('from the future');
  const tooNew = rewriteSaveFile(file, ({ envelope }) => Object.assign(envelope.buckets.workspace, { version: 99 }));
  expect(there.failure('load', tooNew)).toMatchObject({ exit: 3, code: 'too-new' });
});

test('export writes over an earlier save file and nothing else, and leaves it out of later saves', () => {
  const here = machines().a.repository();
  expect(here.failure('export', '-o', 'README.md').exit).toBe(3);
  expect(here.failure('export').exit).toBe(2);
  for (const _ of ['first', 'second'])
    expect(here.quicksave('export', '-o', 'task.qsave').bytes).toBe(readFileSync(here.at('task.qsave')).length);
  expect([here.read('README.md'), here.quicksave('list').length]).toEqual(['hello\n', 1]);
  expect(here.quicksave('save').skipped).toEqual([{ path: 'task.qsave', reason: 'a save file' }]);
});

describe('an archive of very many entries is refused without being read to its end', () => {
  const entry = (path, text = '', type = 'File') => {
    const [header, body] = [Buffer.alloc(512), Buffer.from(text)];
    new Header({ path, size: body.length, type, mode: 0o600 }).encode(header);
    return Buffer.concat([header, body, Buffer.alloc(-body.length & 511)]);
  };
  const idOf = (text) => createHash('sha256').update(text).digest('hex');

  test.each([
    ['objects that nothing names', (at) => entry(`objects/${idOf(`${at}`)}`, `${at}`)],
    ['folders', () => entry('objects/', '', 'Directory')],
  ])('%s', (_, make) => {
    const { here, there } = twoClones();
    const file = here.export();
    const whole = gunzipSync(readFileSync(file)).subarray(0, -1024);
    const flood = Array.from({ length: 21_000 }, (_, at) => make(at));
    // Reading on would come to the junk, and call the file damaged.
    writeFileSync(file, gzipSync(Buffer.concat([whole, ...flood, randomBytes(1024)]), { level: 1 }));
    expect(there.failure('load', file).code).toBe('too-large');
  });

  test('a long list that is malformed', () => {
    const { here, there } = twoClones();
    const listed = rewriteSaveFile(here.export(), ({ manifests }) => {
      manifests.workspace.files = Array.from({ length: 21_000 }, (_, at) => ({ object: idOf(`${at}`) }));
    });
    // Reading on would find its content missing.
    expect(there.failure('load', listed).message).toContain('malformed');
  });

  test('but an export of as many files loads', () => {
    const { a, b } = machines();
    const here = a.folder().write(Object.fromEntries(Array.from({ length: 20_100 }, (_, at) => [`f${at}`, `${at}`])));
    expect(b.folder().quicksave('load', here.export(), '--path', 'f20099').changes).toHaveLength(1);
  });
});
