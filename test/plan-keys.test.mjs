// What the plan's keys do to saves, loads and hooks.
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { open } from '../dist/index.js';
import { HookedSession, useWarmHooks } from './support/hooks.mjs';
import { machines, twoClones } from './support/machine.mjs';

useWarmHooks();

const PLAN = '.quicksave/workspace.yaml';
const TOKEN = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;

const savedPaths = (project, save) => project.quicksave('show', save.id).files.map(({ path }) => path);

function hooked(plan, files = {}) {
  const project = machines().a.repository({ [PLAN]: plan, ...files });
  project.quicksave('init');
  const session = new HookedSession(project);
  return { project, session, started: session.start() };
}

describe('paths.include', () => {
  const FILES = {
    '.gitignore': 'notes/\n*.local\nnode_modules/\n',
    [PLAN]: 'paths:\n  include: [notes/, "*.local"]\n  exclude: [notes/big/]\n',
  };

  test('saves ignored files, which travel unless they hold a secret', () => {
    const { here, there } = twoClones(FILES);
    here.write({ 'notes/a/b.md': 'idea', 'key.local': TOKEN, 'node_modules/x.local': '', 'notes/big/c': '' });
    expect(savedPaths(here, here.quicksave('save'))).toEqual(['key.local', 'notes/a/b.md']);
    expect(here.quicksave('status').unprotected.map(({ path }) => path)).not.toContain('notes');
    const { missing } = there.quicksave('load', here.export());
    expect([there.read('notes/a/b.md'), there.read('key.local')]).toEqual(['idea', null]);
    expect(missing).toEqual([{ path: 'key.local', reason: expect.stringContaining('holds a secret') }]);
  });

  test('a change to one is news, and a load puts it back', () => {
    const { project, session } = hooked(FILES[PLAN], { '.gitignore': FILES['.gitignore'] });
    session.turn('Start');
    project.write({ 'notes/a.md': 'idea' });
    session.prompt('Go on');
    const [latest] = project.quicksave('list');
    project.write({ notes: null }).quicksave('load', latest.id, '--only', 'files');
    expect(project.read('notes/a.md')).toBe('idea');
  });

  test('a save from before a file was ignored does not delete it', () => {
    const project = machines().a.repository();
    const before = project.quicksave('save');
    project.write({ ...FILES, 'notes/a.md': 'idea' }).quicksave('load', before.id);
    expect([project.read(PLAN), project.read('notes/a.md')]).toEqual([null, 'idea']);
  });
});

describe('paths.exclude', () => {
  const EXCLUDING = { [PLAN]: 'paths:\n  exclude: [data/]\n' };

  test.each(['repository', 'folder'])('names an excluded folder once, in a %s', (kind) => {
    const project = machines().a[kind]();
    project.write({ ...EXCLUDING, 'data/a': '1', 'data/deep/b': '2', 'kept.txt': '' });
    const save = project.quicksave('save');
    expect(save.skipped).toEqual([{ path: 'data', reason: 'the plan excludes it' }]);
    expect(savedPaths(project, save)).toEqual([PLAN, 'kept.txt']);
  });

  test.each([
    ['both plans', EXCLUDING, EXCLUDING, []],
    ["only the save's plan", EXCLUDING, { [PLAN]: null }, []],
    ['only the present plan', {}, EXCLUDING, []],
    ['only the present plan, in a merge', {}, EXCLUDING, ['--merge']],
    ['only the present plan, by name', {}, EXCLUDING, ['--path', 'data']],
  ])('a load leaves alone what is excluded by %s', (_name, then, now, flags) => {
    const project = machines().a.repository({ 'data/tracked': 'first', 'data/staged': 'first', 'app.js': 'first' });
    project.write({ ...then, 'data/loose': 'then', 'data/tracked': 'then' });
    const save = project.quicksave('save');
    project.commit({ 'data/staged': 'second', 'app.js': 'second' });
    project.write({ 'data/staged': 'staged' }).git('add', 'data/staged');
    const work = { 'data/loose': 'now', 'data/tracked': 'now', 'data/new': 'now', 'data/staged': 'now' };
    project.write({ ...now, ...work }).quicksave('load', save.id, ...flags);
    expect(Object.keys(work).map((path) => project.read(path))).toEqual(Object.values(work));
    expect(project.git('show', ':data/staged')).toBe('staged');
    expect(project.read('app.js')).toBe(flags.length > 0 ? 'second' : 'first');
  });

  test('committed files reach an empty folder when asked, and uncommitted ones do not', () => {
    const { a, b } = machines();
    const here = a.repository({ ...EXCLUDING, 'data/a': 'committed' }).write({ 'data/a': 'edited', 'data/b': '' });
    const there = b.folder();
    there.quicksave('load', here.export('--full', '--include-commits'));
    expect([there.read('data/a'), there.read('data/b'), there.git('status', '-s')]).toEqual(['committed', null, '']);
  });
});

describe('commands', () => {
  test('an effect pattern is recorded and guarded', () => {
    const { project, session } = hooked('effects: [acme ship, ./bin/invoice.sh * --send]\n');
    session.prompt('Ship it');
    const before = project.quicksave('save');
    const others = ['acme shipping', 'echo acme ship', 'bin/invoice.sh 42', 'acme ship --dry-run'];
    for (const command of [...others, 'npx acme ship web', 'bash bin/invoice.sh 42 --send'])
      session.beginCall(command).succeed();
    expect(project.quicksave('effects').map(({ kind, command }) => `${kind}: ${command}`)).toEqual([
      'custom: bash bin/invoice.sh 42 --send',
      'custom: npx acme ship web',
    ]);
    project.quicksave('load', before.id, '--only', 'files');
    expect(session.beginCall('acme ship web').ask).toMatch(/acme ship web/);
    expect(session.beginCall('acme ship api').ask).toBeUndefined();
  });

  test('a check pattern marks the save and reaches the brief', () => {
    const { project, session } = hooked('checks: [acme prove]\n');
    session.prompt('Prove it');
    session.beginCall('acme prove --all').succeed();
    session.stop();
    expect(project.quicksave('list')[0].check).toEqual({ runner: 'acme prove', passed: true });
    expect(project.quicksave('brief').text).toContain('Passed: `acme prove --all`');
  });
});

test("an export redacts the values of the plan's secrets", () => {
  const { project, session } = hooked('secrets: [HOUSE_WORD]\n');
  session.turn('The word is plum-orchard-gate');
  const redactions = (env) => JSON.parse(project.cli(['export', '--dry-run', '--json'], { env }).stdout).redactions;
  expect(redactions({})).toBe(0);
  expect(redactions({ HOUSE_WORD: 'plum-orchard-gate' })).toBeGreaterThan(0);
});

describe('an export', () => {
  const carried = (project, ...args) => project.run('tar', ['-xzOf', project.export(...args)]).stdout;
  const mcpJson = (server) => JSON.stringify({ mcpServers: { a: server } }, null, 2);

  test.each([
    [PLAN, 'mcpServers:\n  a: {command: x, env: {DB_PASSWORD: hunter2x9}}\n'],
    [PLAN, 'mcpServers:\n  a:\n    args:\n      - --api-key\n      - hunter2x9\n  b: [\n'],
    ['.mcp.json', mcpJson({ command: 'x', args: ['--api-key', 'hunter2x9'] })],
    ['.mcp.json', mcpJson({ command: 'x', env: { A: `\${API_KEY:-hunter2x9}` } })],
    ['.mcp.json', mcpJson({ command: 'x', env: { H: '{"Authorization": "Bearer hunter2x9"}' } })],
    ['.mcp.json', mcpJson({ url: 'https://x.example/s/hunter2x9hunter2x9hunter2x9/mcp' })],
  ])("keeps a server's credential home, from the conversation too (%#)", (path, text) => {
    const { project, session } = hooked('');
    session.turn('Look', { [path]: text }, text);
    const { id } = project.quicksave('save');
    project.write({ [path]: null });
    const there = project.machine.folder('there');
    const { missing, warnings, session: loaded } = there.quicksave('load', project.export(id, '--full'));
    // The plan has a committed version, which is loaded in its place.
    if (path === PLAN)
      expect(warnings).toContainEqual(expect.stringMatching(/yaml is as it was last committed.*a secret/));
    else expect(missing).toContainEqual({ path, reason: expect.stringContaining('holds a secret') });
    expect(JSON.stringify(there.quicksave('sessions', 'show', loaded.id))).not.toContain('hunter2x9');
  });

  test('holds back only the file whose password is an everyday word, and no file of names', () => {
    const project = machines().a.repository();
    const withheldWith = (server) =>
      project.write({ '.mcp.json': mcpJson(server), 'a.js': 'billing' }).quicksave('export', '--dry-run').withheld;
    expect(withheldWith({ env: { DB_PASSWORD: 'billing' } }).map(({ path }) => path)).toEqual(['.mcp.json']);
    const args = ['--api-key', `\${KEY}`, '-e', 'TOKEN', '-c', `A_TOKEN=\${T} x --token \${T}`];
    const headers = { Authorization: `Bearer \${T}` };
    expect(withheldWith({ args, headers, url: `https://x.example/?key=\${K}` })).toEqual([]);
  });

  test('waits for a broken plan to be fixed only if that says what must stay home', () => {
    const project = machines().a.repository();
    project.write({ [PLAN]: 'tols: []\npaths:\n  exclude: [private/]\n', 'private/a': '1' });
    expect(project.failure('export', '--dry-run')).toMatchObject({
      exit: 1,
      hint: expect.stringMatching(/tools\? Nothing/),
    });
    expect(project.write({ [PLAN]: 'tols: []\n' }).cli(['export', '--dry-run']).code).toBe(0);
  });

  test('of an older save leaves out what the plan now excludes', () => {
    const project = machines().a.repository().write({ 'private/a': 'diary' });
    const { id } = project.quicksave('save');
    project.write({ [PLAN]: 'paths:\n  exclude: [private/]\n' });
    expect(project.quicksave('export', id, '--dry-run').withheld).toEqual([
      { path: 'private/a', reason: 'the plan excludes it' },
    ]);
    expect([
      carried(project, id).includes('diary'),
      carried(project, id, '--include', 'private').includes('diary'),
    ]).toEqual([false, true]);
  });

  test.each([
    ['.quicksave/', ['--layers', 'policy,plan,memory']],
    ['workspace.yaml', ['--full']],
  ])('carries a plan that git ignores by %s', (rule, flags) => {
    const { a, b } = machines();
    const here = a.repository({ '.gitignore': `${rule}\n` }).write({ [PLAN]: 'secrets: [DEPLOY]\n' });
    const there = b.folder();
    expect(there.quicksave('load', here.export(...flags)).missing).toMatchObject([{ path: 'DEPLOY' }]);
    expect(there.read(PLAN)).toBe('secrets: [DEPLOY]\n');
  });

  test('of the policy names the instructions that git ignores', () => {
    const project = machines().a.repository({ '.gitignore': '.claude/\nCLAUDE.md\nout/\n' });
    project.write({ '.claude/skills/a/SKILL.md': 'x', 'CLAUDE.md': 'x', 'out/a': '' });
    expect(project.quicksave('export', '--layers', 'policy', '--dry-run').warnings).toEqual([
      expect.stringContaining('not carried: .claude, CLAUDE.md. '),
    ]);
  });
});

test('a new session is told which programs and variables are missing', () => {
  expect(hooked('secrets: [DEPLOY_TOKEN]\n').started.toModel).toContain('DEPLOY_TOKEN: a variable that is not set');
});

describe('retention and budgets', () => {
  test('gc follows the plan, and the environment wins', async () => {
    const { project, session } = hooked('');
    for (const turn of [1, 2, 3, 4, 5]) session.turn(`Turn ${turn}`, { 'a.txt': `${turn}` });
    const overCap = (env) => JSON.parse(project.cli(['gc', '--dry-run', '--json'], { env }).stdout).warnings.length;
    project.write({ [PLAN]: 'retention: {maxStoreMb: 0.001}\n' });
    expect(overCap({})).toBe(1);
    expect(overCap({ QUICKSAVE_MAX_STORE_MB: '100' })).toBe(0);

    project.machine.enter();
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 200 * 24 * 3_600_000 });
    onTestFinished(() => vi.useRealTimers());
    const opened = await open(project.path);
    const keptUnder = async (plan) => project.write({ [PLAN]: plan }) && (await opened.gc({ dryRun: true })).kept;
    expect(await keptUnder('retention: {newestAutosaves: 4}\n')).toBe(4);
    expect(await keptUnder('')).toBe(project.quicksave('list').length);
    opened.close();
  });

  test('the brief keeps to its budget, with the instructions still in it', () => {
    const { project, session } = hooked('');
    for (let turn = 0; turn < 12; turn++)
      session.transcript.user(`Never touch module${turn}. ${'It is shared with another team. '.repeat(12)}`);
    session.turn('Carry on', {}, 'The work so far. '.repeat(200));
    expect(project.quicksave('brief').text.length).toBeGreaterThan(2000);
    const { text } = project.write({ [PLAN]: 'budgets: {brief: 2000}\n' }).quicksave('brief');
    expect(text.length).toBeLessThanOrEqual(2000);
    expect(text).toContain('Never touch module');
  });

  test('autosaves within a turn come as often as the plan says, and the environment wins', () => {
    const { project, session } = hooked('budgets: {autosaveSeconds: 0.001}\n');
    session.prompt('Work');
    const savesAfterCall = (text) => {
      const call = session.beginCall('ls');
      project.write({ 'a.txt': text });
      call.succeed();
      return project.quicksave('list').filter(({ trigger }) => trigger === 'mid-turn').length;
    };
    session.env = { QUICKSAVE_AUTOSAVE_SECONDS: '600' };
    expect(savesAfterCall('one')).toBe(0);
    session.env = {};
    expect(savesAfterCall('two')).toBeGreaterThan(0);
  });
});

describe('reading the plan', () => {
  test('a broken one stops nothing: the last good one holds, and hooks say so once', () => {
    const { project, session } = hooked('paths:\n  exclude: [data/]\n');
    project.write({ [PLAN]: 'paths:\n  exclud: [data/]\n', 'data/a': '1' });
    expect(session.prompt('One').toUser).toMatch(/line 2: paths\.exclud.*Did you mean exclude.*last good plan/);
    expect(session.prompt('Two').toUser).toBeUndefined();
    const { code, stdout, stderr } = project.cli(['save', 'broken', '--json']);
    expect([code, stderr]).toEqual([0, expect.stringContaining('line 2')]);
    expect(savedPaths(project, JSON.parse(stdout))).toEqual([PLAN]);
    const { warnings } = project.write({ [PLAN]: '' }).quicksave('load', 'broken', '--only', 'files');
    expect(warnings).toContainEqual(expect.stringMatching(/save's plan cannot be used.*line 2/));
  });

  test('yaml and zod are loaded only when it has changed', () => {
    const project = machines().a.repository({ [PLAN]: 'tools: [git]\n' });
    const spy =
      "const fs = require('fs'), read = fs.readFileSync; fs.readFileSync = (path, ...rest) => (console.error(path), read(path, ...rest))";
    const env = { NODE_OPTIONS: `--require ${project.machine.home.write({ 'spy.cjs': spy }).at('spy.cjs')}` };
    const loadsParsers = () => /\/(yaml|zod)\.cjs/.test(project.cli(['save'], { env }).stderr);
    expect([loadsParsers(), loadsParsers()]).toEqual([true, false]);
    project.write({ [PLAN]: 'tools: [sh]\n' });
    expect([loadsParsers(), loadsParsers()]).toEqual([true, false]);
  });
});
