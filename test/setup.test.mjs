import { existsSync, lstatSync, readFileSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { open } from '../dist/index.js';
import { CLAUDE, claudeEnv, runClaude } from './support/claude-code.mjs';
import { HookedSession, hookCommand } from './support/hooks.mjs';
import { CLI, machines } from './support/machine.mjs';
import { startModel, toolCall } from './support/model.mjs';
import { storeFolder } from './support/store.mjs';

const SETTINGS = '.claude/settings.local.json';
const COMMAND = '.claude/commands/quicksave.md';
const OWN = {
  permissions: { allow: ['Bash(echo café)'] },
  hooks: { Stop: [{ hooks: [{ type: 'command', command: 'echo mine' }] }] },
};

const inPackage = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const jsonIn = (path) => JSON.parse(readFileSync(inPackage(path), 'utf8'));
const triggersIn = (project) => project.quicksave('list').map(({ trigger }) => trigger);

async function opened(folder) {
  folder.machine.enter();
  const project = await open(folder.path);
  onTestFinished(() => project.close());
  return project;
}

/** A folder for the PATH that holds just these programs. */
function programs(machine, name, targets) {
  const links = Object.entries(targets).map(([program, symlink]) => [program, { symlink }]);
  return machine.folder(name).write(Object.fromEntries(links)).path;
}

const basics = (machine) =>
  programs(
    machine,
    'basics',
    Object.fromEntries(
      ['sh', 'git', 'cat'].map((name) => [name, machine.home.run('sh', ['-c', `command -v ${name}`]).stdout.trim()]),
    ),
  );

describe('init and uninstall', () => {
  test('work from a subfolder under awkward paths, keep what is there, and leave no trace', () => {
    const { a } = machines();
    const home = a.folder(`First "O'Last" $HOME \`id\` $& é`).write({ '.gitconfig': a.home.read('.gitconfig') });
    a.env.HOME = home.path;
    const project = a.repository({ 'src/app.js': 'one\n' }, `it's my "$project"`);
    project.write({
      [SETTINGS]: { text: JSON.stringify(OWN, null, 2), mode: 0o660 },
      '.git/info/exclude': `/${SETTINGS}\n`,
    });
    const state = () => [project.state(), project.read('.git/info/exclude')];
    const [before, below] = [state(), project.inside('src')];

    expect(below.quicksave('init')).toMatchObject({
      root: project.path,
      changed: [
        SETTINGS,
        COMMAND,
        '.claude/skills/quicksave-run/SKILL.md',
        '.git/info/exclude',
        expect.stringMatching(/é\/\.claude\.json$/),
      ],
      warnings: [],
    });
    const wired = state();
    expect(JSON.parse(project.read(SETTINGS))).toMatchObject({ ...OWN, hooks: { Stop: [OWN.hooks.Stop[0], {}] } });
    expect([project.quicksave('init').changed, state(), project.git('status', '--porcelain')]).toEqual([[], wired, '']);
    const session = new HookedSession(below, { wired: project });
    expect(session.turn('Edit it', { 'app.js': 'two\n' })).toMatchObject({ code: 0, stderr: '', toUser: undefined });
    expect(triggersIn(project)).toEqual(['turn-end', 'init']);

    below.write({ 'app.js': 'one\n' }).quicksave('uninstall');
    expect([state(), project.quicksave('list').length]).toEqual([before, 2]);
    expect(project.quicksave('uninstall', '--purge')).toEqual({
      changed: [],
      purged: storeFolder(project),
      warnings: [],
    });
    expect([existsSync(project.at('.git/quicksave')), project.git('for-each-ref', 'refs/quicksave')]).toEqual([
      false,
      '',
    ]);
  });

  test('a plain folder is left as it was by a purge, and the home folder is refused', () => {
    const { a } = machines();
    const project = a.folder().write({ 'notes.txt': 'notes' });
    expect(project.failure('init', '--agent', 'clippy').exit).toBe(2);
    project.quicksave('init');
    const session = new HookedSession(project, {
      wired: a.folder('open agent').write({ [SETTINGS]: project.read(SETTINGS) }),
    });
    session.turn('Hello');
    expect(triggersIn(project)).toEqual(['turn-end', 'init']);
    project.quicksave('uninstall', '--purge');
    session.turn('The agent is still open');
    expect(project.run('ls', ['-A']).stdout).toBe('notes.txt\n');
    expect([a.home.failure('init').code, a.home.read('.claude/settings.local.json')]).toEqual(['unsafe-folder', null]);
  });

  test('worktrees are set up one by one, and purged together', async () => {
    const main = machines().a.repository();
    main.git('worktree', 'add', '--quiet', '../side');
    const side = main.machine.folder('side');
    const [first, second] = [await opened(main), await opened(side)];
    await second.init();
    expect([main.read(SETTINGS), side.git('status', '--porcelain')]).toEqual([null, '']);
    await first.init();
    expect((await first.uninstall()).warnings).toEqual([expect.stringContaining(side.path)]);
    expect(side.git('status', '--porcelain')).toBe('');
    await first.uninstall({ purge: true });
    expect([side.at('.claude'), main.at('.git/quicksave')].filter(existsSync)).toEqual([]);
    expect(main.read('.git/info/exclude')).not.toContain('quicksave');
  });

  test('settings come back byte for byte, however they were saved', async () => {
    const here = machines().a.folder();
    const project = await opened(here);
    const pretty = JSON.stringify(OWN, null, 2);
    const forms = [
      `${pretty}\n`,
      `\ufeff${pretty.replaceAll('\n', '\r\n')}\r\n`,
      JSON.stringify(OWN, null, '\t'),
      JSON.stringify(OWN),
      `{\n    "hooks": { "Stop": ${JSON.stringify(OWN.hooks.Stop)} },\n\n    "env": { "A": "http://x/*,*/" }\n}\n`,
      '{ "model": "opus" }',
      `{"hooks": {}, ${JSON.stringify(OWN).slice(1)}`,
    ];
    const plain = (text) => JSON.parse(text.replace(/^\ufeff/, ''));
    for (const text of forms) {
      here.write({ [SETTINGS]: text });
      await project.init();
      const wired = here.read(SETTINGS);
      expect(Object.keys(plain(wired).hooks), text).toHaveLength(12);
      expect([/(?<!\r)\n/.test(wired), /^ /m.test(wired)], text).toEqual([!text.includes('\r'), !text.includes('\t')]);
      await project.uninstall();
      expect(here.read(SETTINGS)).toBe(text);
    }
    for (const text of ['', '\ufeff\r\n', '{ }']) {
      here.write({ [SETTINGS]: text });
      await project.init();
      expect(Object.keys(plain(here.read(SETTINGS)).hooks)).toHaveLength(12);
    }
  });

  test('settings that the agent would ignore are refused by line, and left alone', async () => {
    const here = machines().a.folder();
    const project = await opened(here);
    for (const [content, cause] of [
      ['{\n  // mine\n  "model": "opus"\n}', 'a comment at line 2'],
      ['{\n  "model": "opus",\n}', 'a trailing comma at line 2'],
      ['{\n  "model" "opus"\n}', 'not valid JSON at line 2'],
      ['[]', 'JSON object'],
      ['null', 'JSON object'],
      ['{"hooks": []}', '"hooks" that is not an object'],
      ['{"hooks": {"Stop": null}}', '"hooks.Stop" that is not a list'],
      [Buffer.from('\ufeff{}', 'utf16le'), 'not UTF-8'],
      [{ symlink: '../gone.json' }, 'a link'],
    ]) {
      const before = here.write({ [SETTINGS]: content }).files();
      await expect(project.init()).rejects.toMatchObject({
        code: 'bad-settings',
        message: expect.stringContaining(cause),
      });
      expect(here.files()).toEqual(before);
    }
  });

  test("uninstall keeps the user's later edits, their link and their own /quicksave", async () => {
    const here = machines().a.repository({ [COMMAND]: 'Mine.\n' });
    const dotfiles = here.machine.home.write({ 'settings.json': { text: '{}', mode: 0o600 } });
    const project = await opened(here.write({ [SETTINGS]: { symlink: dotfiles.at('settings.json') } }));
    expect((await project.init()).warnings).toEqual([expect.stringContaining('is your own')]);
    const [ours, mine] = [JSON.stringify({ command: hookCommand(here, 'Stop') }), '{"command":"mine"}'];
    dotfiles.write({
      'settings.json': `{"hooks":{"Stop":[{"hooks":[${ours}, /* a, b */ ${mine}, // why\n${ours},]}],"PreCompact":[{"hooks":[${ours}]}]}}`,
    });
    await project.uninstall();
    expect(dotfiles.read('settings.json')).toBe(`{"hooks":{"Stop":[{"hooks":[ /* a, b */ ${mine} // why\n,]}]}}`);
    expect([
      lstatSync(here.at(SETTINGS)).isSymbolicLink(),
      statSync(here.at(SETTINGS)).mode & 0o777,
      here.read(COMMAND),
    ]).toEqual([true, 0o600, 'Mine.\n']);
  });
});

test('the launcher finds a moved Node or Quicksave on the PATH, says when it cannot, and never fails a hook', () => {
  const { a } = machines();
  const project = a.repository();
  const { launcher } = project.quicksave('init');
  const [launchers, original] = [a.home.inside('.config/quicksave/bin'), readFileSync(launcher, 'utf8')];
  const session = new HookedSession(project);
  const node = programs(a, 'node', { node: process.execPath });
  const installed = programs(a, 'installed', { quicksave: CLI });
  const circles = [launchers.path, inPackage('plugin/bin'), programs(a, 'linked', { quicksave: launcher })];
  const [base, broken] = [basics(a), a.folder('broken').write({ 'cli.cjs': 'process.exit(2)' }).at('cli.cjs')];
  const fire = (changes, folders) => {
    launchers.write({
      quicksave: original.replace(/^(node|program)=.*/gm, (line, name) =>
        changes[name] ? `${name}=${changes[name]}` : line,
      ),
    });
    project.write({ 'work.txt': folders.join() });
    const { code, toUser } = session.fire('UserPromptSubmit', {}, { env: { PATH: [base, ...folders].join(':') } });
    expect(code).toBe(0);
    return toUser;
  };
  const gone = a.home.at('gone');
  expect(fire({ node: gone }, [node])).toBeUndefined();
  expect(fire({ node: gone, program: gone }, [...circles, installed, node])).toBeUndefined();
  expect(triggersIn(project)).toEqual(['prompt', 'prompt', 'init']);
  expect(fire({ node: gone }, [])).toContain('Node is no longer installed');
  expect(fire({ program: broken }, [])).toContain('could not start');
  expect(fire({ program: gone }, circles)).toContain('Quicksave is no longer installed');
  expect(project.run(launcher, ['list'], { env: { PATH: base } }).code).toBe(1);

  launchers.write({ quicksave: null });
  expect(session.start()).toMatchObject({ code: 0, toUser: expect.stringContaining('launcher is gone') });
  expect(session.beginCall('rm -rf work')).toMatchObject({ code: 0, stderr: '' });
  project.quicksave('init');
  expect(readFileSync(launcher, 'utf8')).toBe(original);
});

describe('with the real Claude Code', () => {
  async function agentEnv(project) {
    const model = await startModel({});
    onTestFinished(model.stop);
    const { machine } = project;
    return {
      ...claudeEnv(project, model.url),
      PATH: `${programs(machine, 'agent', { claude: CLAUDE, node: process.execPath })}:${basics(machine)}`,
    };
  }

  test('doctor passes only where the hooks fire, and names the cause where they do not', async () => {
    const project = machines().a.repository();
    const env = await agentEnv(project);
    const doctor = (options) => {
      const { code, stdout } = project.run(inPackage('plugin/bin/quicksave'), ['doctor'], {
        env: { ...env, ...options },
      });
      expect(code, stdout).toBe(stdout.includes('FAIL') ? 1 : 0);
      return stdout;
    };
    expect(doctor()).toMatch(/FAIL +settings .*Run `quicksave init`/);
    expect(existsSync(project.at('.git/quicksave'))).toBe(false);

    project.write({
      [SETTINGS]: '\ufeff{\r\n}\r\n',
      '.claude/settings.json': '{ "disableAllHooks": true, // ignored\n}',
    });
    expect(project.quicksave('init').warnings).toEqual([]);
    expect(doctor()).toMatch(
      /^(ok .*\n){3}ok +Claude Code +It fired.*\nok +MCP server .*\nNo hook has reported a fault/,
    );
    expect(triggersIn(project)).toEqual(['init']);
    const withoutAgent = `${basics(project.machine)}:${programs(project.machine, 'node', { node: process.execPath })}`;
    expect(doctor({ PATH: withoutAgent })).toMatch(/\? +Claude Code +It is not on the PATH/);

    const wired = project.read(SETTINGS).slice(1);
    project.write({ [SETTINGS]: wired.replace('{', '{"permissions": {"allow": "Bash"},') });
    expect(doctor()).toMatch(/FAIL +Claude Code +It did not fire.*wrong type/);
    project.write({ [SETTINGS]: `// mine\n${wired}` });
    expect(doctor()).toMatch(/FAIL +settings .*a comment at line 1/);
    project.write({ [SETTINGS]: wired }).machine.home.write({ '.claude/settings.json': '{"disableAllHooks": true}' });
    expect(doctor()).toMatch(/FAIL +settings .*home-a.* sets disableAllHooks/);
    expect(project.quicksave('init').warnings).toEqual([expect.stringContaining('disableAllHooks')]);

    project.machine.home.write({ '.claude/settings.json': null });
    project.write({ '.git/quicksave/state/runtime.db': Buffer.alloc(8192) });
    new HookedSession(project).stop();
    expect(doctor()).toMatch(/FAIL +store .*is damaged.*FAIL +hook .*Stop/s);
    project.quicksave('uninstall', '--purge');
    expect([existsSync(project.at('.git/quicksave')), project.git('for-each-ref', 'refs/quicksave')]).toEqual([
      false,
      '',
    ]);
  });

  test('/quicksave save reaches the program from the Bash tool', async () => {
    const project = machines().a.repository();
    project.quicksave('init');
    const run = await runClaude(project, '/quicksave save halfway', {
      replies: [toolCall('Bash', { command: 'quicksave save halfway' })],
      env: { PATH: `${programs(project.machine, 'node', { node: process.execPath })}:/usr/bin:/bin` },
    });
    expect(run.firstSent).toContain('The user asks Quicksave for this: save halfway');
    expect(project.quicksave('list').filter(({ slot }) => slot)).toMatchObject([
      { slot: 'halfway', session: { id: run.sessionId } },
    ]);
  });

  test('the plugin is valid, and has the version of the package and the hooks of init', async () => {
    const project = machines().a.folder();
    const env = await agentEnv(project);
    for (const path of ['', 'plugin'])
      expect(project.run(CLAUDE, ['plugin', 'validate', inPackage(path)], { env })).toMatchObject({
        code: 0,
        stdout: expect.stringContaining('Validation passed'),
      });
    expect(jsonIn('plugin/.claude-plugin/plugin.json').version).toBe(jsonIn('package.json').version);
    project.quicksave('init');
    const shape = (text) =>
      JSON.parse(text, (key, value) => (key === 'command' ? / hook claude-code \w+/.exec(value)[0] : value)).hooks;
    expect(shape(readFileSync(inPackage('plugin/hooks/hooks.json'), 'utf8'))).toEqual(shape(project.read(SETTINGS)));
  });

  test('status and doctor both know whether the plugin is installed and on', async () => {
    const project = machines().a.repository();
    const env = await agentEnv(project);
    const plugin = (...args) => expect(project.run(CLAUDE, ['plugin', ...args], { env }).code).toBe(0);
    const verdicts = () => [project.quicksave('status').autosave, project.warm(['doctor']).code];
    const market = project.machine.home.inside('market');
    market.run('cp', ['-R', inPackage('plugin'), inPackage('.claude-plugin'), '.']);
    plugin('marketplace', 'add', market.path);
    plugin('install', 'quicksave@quicksave');
    expect(verdicts()).toEqual([['claude-code'], 0]);
    plugin('disable', 'quicksave@quicksave');
    expect(verdicts()).toEqual([[], 1]);
  });

  test('the plugin autosaves a repository, gives way to init, and leaves a plain folder alone', async () => {
    const { a } = machines();
    const [project, plain] = [a.repository(), a.folder('downloads')];
    // As the agent installs it: a copy, away from the package.
    const copy = a.home.at('plugin copy');
    a.home.run('cp', ['-R', inPackage('plugin'), copy]);
    const env = { PATH: `${programs(a, 'installed', { quicksave: CLI })}:${a.env.PATH}` };
    const work = (folder, plugin, ...commands) =>
      runClaude(folder, 'Write it', {
        args: ['--plugin-dir', plugin],
        env,
        replies: commands.map((command) => toolCall('Bash', { command })),
      });

    const { sessionId } = await work(project, copy, 'echo one > work.txt');
    expect(project.quicksave('list')).toContainEqual(
      expect.objectContaining({ trigger: 'turn-end', session: expect.objectContaining({ id: sessionId }) }),
    );
    expect([project.git('status', '--porcelain'), existsSync(project.at('.claude'))]).toEqual(['?? work.txt', false]);
    project.quicksave('init');
    const both = await work(project, inPackage('plugin'), 'git push ./nowhere main');
    expect([
      project.quicksave('effects').length,
      project.quicksave('sessions', 'show', both.sessionId).snapshots.length,
    ]).toEqual([1, 1]);
    await work(plain, copy, 'echo one > work.txt');
    expect(plain.run('ls', ['-A']).stdout).toBe('work.txt\n');
  });
});

test('a plain folder that becomes a repository does not commit the wiring', () => {
  const project = machines().a.folder().write({ 'a.txt': 'a\n' });
  expect(project.quicksave('init').warnings).toEqual([expect.stringContaining('top folder')]);
  project.git('init', '--quiet');
  expect(project.git('status', '--porcelain', '-uall')).toBe('?? a.txt');
  project.quicksave('uninstall');
  expect(Object.keys(project.files({ emptyFolders: true }))).toEqual(['a.txt']);
});

test('a lock that a dead Claude Code left on its settings is taken over, and is gone afterwards', () => {
  const project = machines().a.repository();
  const { home } = project.machine;
  home.run('sh', ['-c', 'mkdir .claude.json.lock && touch -d "1 minute ago" .claude.json.lock']);
  project.quicksave('init', '--agent', 'claude-code');
  expect(home.read('.claude.json')).toContain('quicksave');
  expect(home.run('test', ['-e', '.claude.json.lock']).code).toBe(1);
});
