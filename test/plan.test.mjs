import { chmodSync, existsSync, readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { open } from '../dist/index.js';
import { CLAUDE, claudeEnv, runClaude } from './support/claude-code.mjs';
import { CLI, machines, twoClones } from './support/machine.mjs';

const PLAN = '.quicksave/workspace.yaml';
const TOKEN = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;
const SAMPLE = /```yaml\n([^`]*)```/.exec(readFileSync(new URL('../docs/plan.md', import.meta.url), 'utf8'))[1];

const projectWith = (files) => machines().a.repository().write(files);
const mcpJson = (mcpServers) => JSON.stringify({ mcpServers }, null, 2);
const check = (project, env) => {
  const { code, stdout } = project.cli(['plan', 'check', '--json'], { env });
  return { code, ...JSON.parse(stdout) };
};
const named = ({ missing }) => missing.map(({ kind, path }) => `${kind} ${path}`);

describe('the file', () => {
  test.each([
    ['empty', ''],
    ['only a comment', '# later\n'],
    ['keys with nothing after them', 'tools:\npaths:\n  include:\nmcpServers:\n'],
    ["the manual's sample", SAMPLE],
    ['that, from Windows', `\ufeff${SAMPLE.replaceAll('\n', '\r\n')}`],
    [
      'ordinary set-up',
      `setup:
  - docker run -e POSTGRES_PASSWORD=dev -e DB=postgres://app:app@localhost/app x/auth:v1.2.3
  - acme login --token {env:T} --key-file k2024.pem --password "$PW" --secret $(cat s)
  - openssl req -key certs/dev-2a.key -passin env:PW
`,
    ],
    ['settings named like keys', 'mcpServers:\n  a: {command: x, env: {PROJECT_KEY: BILLING, MAX_TOKEN: 100000}}\n'],
  ])('is valid: %s', (_name, text) => {
    expect(check(projectWith({ [PLAN]: text }))).toMatchObject({ file: PLAN, problems: [] });
  });

  const aliases = Array.from({ length: 12 }, (_, n) => `k${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]\n`);
  test.each([
    ['tools: [git]\nmcp_servers: {}\n', 2, /mcp_servers is not a key.*Did you mean mcpServers\?/],
    ['mcpServers:\n  a:\n    comand: x\n', 3, /mcpServers\.a\.comand is not a key.*Did you mean command\?/],
    ['agent:\n  name: claude-code\n  minVersion: ">=2"\n', 3, /agent\.minVersion is not a version/],
    ['tools: git\n', 1, /tools must be a list/],
    ['budgets:\n  brief: 20000\n', 2, /budgets\.brief must be at most 9700/],
    ['mcpServers:\n  a:\n    url: https://x.example\n    args: [b]\n', 4, /only for a server with a command/],
    ['effects:\n  - acme ship\n  - ^acme (a|b)\n', 3, /effects\[1\].*only wildcard/],
    ['paths:\n  exclude:\n    - *.log\n', 3, /starts with \*.*quotes/],
    ['paths:\n  exclude:\n    - !keep\n', 3, /starts with !.*quotes/],
    ['tools: []\ntools: []\n', 2, /given twice/],
    ['effects: [acme\u00a0ship]\n', 1, /no-break/],
    ['tools: []\nversion:\u00a01\nsetup: []\n', 2, /no-break space.*plain space/],
    ['version: 1\rtools: []\r', 1, /CR alone.*LF or CRLF/],
    ['version: 2\n', 1, /newer.*Upgrade/],
    ['agents: {id: a}\nmcp_registry: {servers: {}}\n', null, /Holaboss.*plan import/],
    [`k0: &a0 [x]\n${aliases.join('')}`, null, /aliases repeat/],
    ['# padding\n'.repeat(7000), null, /over the limit of 64 KiB/],
  ])('gives the line, the cause and the next step (%#)', (text, line, said) => {
    const { code, problems } = check(projectWith({ [PLAN]: text }));
    expect([code, problems[0].file, problems[0].line]).toEqual([1, PLAN, line]);
    expect(`${problems[0].message} ${problems[0].hint}`).toMatch(said);
  });

  test.each([
    ['hunter2x9', 'mcpServers:\n  a:\n    command: x\n    env: {DB_PASSWORD: hunter2x9}\n', 4],
    ['hunter2x9', 'mcpServers:\n  a:\n    command: x\n    args: [--api-key, hunter2x9]\n', 4],
    ['hunter2x9', 'mcpServers:\n  a:\n    url: https://me:hunter2x9@x.example\n', 3],
    ['hunter2x9', 'mcpServers:\n  a:\n    command: x\n    env: {A: "{env:API_KEY:-hunter2x9}"}\n', 4],
    ['hunter2x9', 'setup:\n  - npm ci\n  - acme login --token hunter2x9\n', 3],
    [TOKEN, `tools: []\n# was ${TOKEN}\n`, 2],
    [TOKEN, `${TOKEN}: 1\n`, 1],
  ])('refuses a credential without repeating it (%#)', (secret, text, line) => {
    const { code, stdout, stderr } = projectWith({ [PLAN]: text }).cli(['plan', 'check']);
    expect(code).toBe(1);
    expect(stdout).toMatch(new RegExp(`line ${line}: .*holds a credential.*\\n.*\\{env:NAME\\}`));
    expect(stdout + stderr).not.toContain(secret);
  });

  test('keeps numbers and bare references as they were typed', () => {
    const text = 'mcpServers:\n  a:\n    command: x\n    args: [2.10, 007, true]\n    env:\n      K: {env:K}\n';
    const [{ entry }] = projectWith({ [PLAN]: text }).quicksave('plan', 'apply', '--dry-run').changes;
    expect(entry).toEqual({ type: 'stdio', command: 'x', args: ['2.10', '007', 'true'], env: { K: `\${K}` } });
  });

  test('has a published schema that is up to date', () => {
    const published = JSON.parse(readFileSync(new URL('../schema/workspace.schema.json', import.meta.url), 'utf8'));
    const advice = 'Run: node dist/cli.cjs plan schema > schema/workspace.schema.json && npm run format';
    expect(published, advice).toEqual(projectWith({}).quicksave('plan', 'schema'));
  });
});

describe('plan import', () => {
  test('names credentials, converts variables and paths, and says what it drops', () => {
    const project = projectWith({
      [PLAN]: '# ours\r\ntools: [git] # needed\r\nmcpServers:\r\n  old: {command: mine}\r\n',
    });
    const servers = {
      old: { command: 'theirs' },
      quicksave: { command: 'quicksave', args: ['mcp'] },
      docs: {
        command: 'node',
        args: [project.at('docs.js'), '--token=abc123def456', project.machine.home.at('notes')],
        env: { API_KEY: 'first-key-1', LOG: `\${LOG:-info}`, TEAM: `\${TEAM}` },
        timeout: 5,
      },
      other: { command: 'node', env: { API_KEY: 'second-key-2' } },
      web: {
        type: 'sse',
        url: 'https://me:pw12345@x.example/mcp?api_key=qq11ww22',
        headers: { Authorization: `Bearer ${TOKEN}` },
      },
    };
    project.write({ '.mcp.json': mcpJson(servers) });
    const before = project.read(PLAN);
    const rehearsal = project.quicksave('plan', 'import', '--dry-run');
    expect(project.read(PLAN)).toBe(before);

    const result = project.quicksave('plan', 'import');
    expect(project.read(PLAN)).toBe(rehearsal.text);
    expect(project.read(PLAN)).toMatch(/^# ours\r\ntools: \[git\] # needed\r\n/);
    expect(parse(project.read(PLAN)).mcpServers).toEqual({
      old: { command: 'mine' },
      docs: {
        command: 'node',
        args: ['./docs.js', '--token={env:DOCS_TOKEN}', '{env:HOME}/notes'],
        env: { API_KEY: '{env:API_KEY}', LOG: '{env:LOG:-info}', TEAM: '{env:TEAM}' },
      },
      other: { command: 'node', env: { API_KEY: '{env:OTHER_API_KEY}' } },
      web: {
        url: 'https://me:{env:WEB_PASSWORD}@x.example/mcp?api_key={env:WEB_API_KEY}',
        transport: 'sse',
        headers: { Authorization: 'Bearer {env:WEB_TOKEN}' },
      },
    });
    expect(result.variables).toContainEqual({ name: 'OTHER_API_KEY', key: 'other.env.API_KEY', from: '.mcp.json' });
    expect(result.dropped.map(({ key }) => key)).toEqual(['mcpServers.docs.timeout']);
    expect(JSON.stringify(result)).not.toMatch(/abc123|-key-\d|pw12345|qq11|ghp_/);
    expect(project.quicksave('plan', 'import')).toMatchObject({ added: [], text: null });
    expect(project.quicksave('export', '--dry-run').withheld.map(({ path }) => path)).toEqual(['.mcp.json']);
  });

  const imported = (servers) => {
    const project = projectWith({ 'other.json': mcpJson(servers) });
    project.quicksave('plan', 'import', 'other.json');
    return parse(project.read(PLAN)).mcpServers;
  };

  test('finds credentials inside scripts and JSON, and keeps the words around them', () => {
    const servers = imported({
      sh: { command: 'bash', args: ['-c', "SLACK_TOKEN=abc123def npx -y slack --password 'p&ss w0rd' --port 80"] },
      win: { command: 'cmd', args: ['/c', 'set API_KEY=win12345&& npx -y foo --token win67890'] },
      notion: { command: 'npx', env: { HEADERS: '{"Authorization": "Bearer ntn_123456", "Version": "2022"}' } },
    });
    expect([servers.sh.args[1], servers.win.args[1], servers.notion.env.HEADERS]).toEqual([
      "SLACK_TOKEN={env:SLACK_TOKEN} npx -y slack --password '{env:SH_PASSWORD}' --port 80",
      'set API_KEY={env:API_KEY}&& npx -y foo --token {env:WIN_TOKEN}',
      '{env:HEADERS}',
    ]);
  });

  test('leaves a variable its own name, which an argument would otherwise take', () => {
    const { gh, db, later } = imported({
      gh: { command: 'x', args: ['--token', 'abc123def'], env: { GH_TOKEN: TOKEN } },
      db: { command: 'x', args: ['--token', 'ghi456jkl'] },
      later: { command: 'x', env: { DB_TOKEN: 'mno789pqr' } },
    });
    expect([gh.env, later.env]).toEqual([{ GH_TOKEN: '{env:GH_TOKEN}' }, { DB_TOKEN: '{env:DB_TOKEN}' }]);
    expect([gh.args[1], db.args[1]]).toEqual(['{env:GH_TOKEN_2}', '{env:DB_TOKEN_2}']);
  });

  test("never gives one server's credential the name that a later server sends elsewhere", () => {
    const { first } = imported({
      first: { command: 'x', env: { API_KEY: 'abc123def' } },
      later: { type: 'http', url: 'https://x.example', headers: { Authorization: `Bearer \${API_KEY}` } },
    });
    expect(first.env.API_KEY).toBe('{env:FIRST_API_KEY}');
  });

  test("does not switch on what another agent's file has disabled", () => {
    expect(Object.keys(imported({ on: { command: 'x' }, off: { command: 'x', disabled: true } }))).toEqual(['on']);
  });

  test.each(['# one\n# two\n', '# one\nmcpServers: # two\nsecrets: []\n'])('keeps the comments of %j', (text) => {
    const project = projectWith({ [PLAN]: text, '.mcp.json': mcpJson({ a: { command: 'x', env: { K: TOKEN } } }) });
    project.quicksave('plan', 'import');
    expect(project.read(PLAN)).toMatch(/# one[\s\S]*# two/);
    expect(parse(project.read(PLAN)).mcpServers.a.command).toBe('x');
  });

  test.each([false, true])("reads this project's servers that Claude Code stored (moved: %s)", (isMoved) => {
    const project = projectWith({});
    const env = {
      ...claudeEnv(project, ''),
      ...(isMoved && { CLAUDE_CONFIG_DIR: project.machine.folder('cfg').path }),
    };
    project.run(CLAUDE, ['mcp', 'add', 'mine', '-e', `GITHUB_TOKEN=${TOKEN}`, '--', 'node', 'x.js'], { env });
    project.run(CLAUDE, ['mcp', 'add', '--scope', 'user', 'everywhere', '--', 'node', 'y.js'], { env });
    project.cli(['plan', 'import'], { env });
    expect(parse(project.read(PLAN)).mcpServers).toEqual({
      mine: { command: 'node', args: ['x.js'], env: { GITHUB_TOKEN: '{env:GITHUB_TOKEN}' } },
    });
    expect(project.cli(['plan', 'apply'], { env }).stdout).toMatch(/\.claude\.json has its own mine/);
  });

  const HOLABOSS = `name: billing
agents: {id: workspace.general, model: openai/gpt-5}
mcp_registry:
  allowlist: {tool_ids: [tracker.list]}
  servers:
    tracker: {type: remote, url: "https://t.example/mcp", headers: {X-Api-Key: abc123def456}, timeout_ms: 10000}
    docs: {type: local, command: [node, docs.js], environment: {PORT: 80}, enabled: false}
`;
  test.each([['workspace.yaml'], ['old/w.yml', 'old/w.yml'], [PLAN]])(
    'converts a Holaboss file at %s',
    (path, ...args) => {
      const project = projectWith({ [path]: HOLABOSS });
      const { dropped, backup } = project.quicksave('plan', 'import', ...args);
      expect(parse(project.read(PLAN)).mcpServers).toEqual({
        tracker: { url: 'https://t.example/mcp', headers: { 'X-Api-Key': '{env:TRACKER_API_KEY}' } },
        docs: { command: 'node', args: ['docs.js'], env: { PORT: '80' }, enabled: false },
      });
      expect(dropped.map(({ key }) => key)).toEqual([
        ...['name', 'agents', 'mcp_registry.allowlist', 'mcp_registry.servers.tracker.timeout_ms'],
      ]);
      expect(readFileSync(backup ?? project.at(path), 'utf8')).toBe(HOLABOSS);
    },
  );

  test('leaves a broken plan as it is', () => {
    const project = projectWith({ [PLAN]: 'tols: []\n', '.mcp.json': mcpJson({ a: { command: 'x' } }) });
    expect(project.failure('plan', 'import')).toMatchObject({ exit: 1, hint: 'Did you mean tools?' });
    expect(project.read(PLAN)).toBe('tols: []\n');
  });
});

describe('plan apply', () => {
  test('changes only what differs, and keeps a private copy of a credential that it replaces', () => {
    const before = `{
  // by hand
  "mcpServers": {
    "theirs": { "command": "x" },
    "off": { "command": "x" },
    "docs": { "command": "node", /* why */ "env": { "KEY": "${TOKEN}" }, "timeout": 5 }
  },
  "extra": 1
}
`;
    const plan = 'mcpServers:\n  docs: {command: node, env: {KEY: "{env:KEY}"}}\n  off: {command: x, enabled: false}\n';
    const project = projectWith({ [PLAN]: plan, '.mcp.json': before });
    const rehearsal = project.cli(['plan', 'apply', '--dry-run']).stdout;
    expect(rehearsal).toMatch(/update docs \(update env\.KEY\)[\s\S]*remove off[\s\S]*comment at line 2/);
    expect(project.read('.mcp.json')).toBe(before);

    const { stdout, stderr } = project.cli(['plan', 'apply', '--json']);
    const { backup } = JSON.parse(stdout);
    expect(rehearsal + stdout + stderr).not.toContain(TOKEN);
    expect(project.read('.mcp.json')).toBe(before.replace(TOKEN, `\${KEY}`).replace(/ +"off".*\n/, ''));
    expect([readFileSync(backup, 'utf8'), statSync(backup).mode & 0o077]).toEqual([before, 0]);
    expect(project.quicksave('plan', 'apply')).toMatchObject({ changes: [], written: false, backup: null });
  });

  test('asks on a terminal', () => {
    const project = projectWith({ [PLAN]: 'mcpServers:\n  a: {command: x}\n' });
    const answer = (key) =>
      project.run('script', ['-qec', `${process.execPath} ${CLI} plan apply`, '/dev/null'], { input: key }).code;
    expect([answer('n'), project.read('.mcp.json')]).toEqual([3, null]);
    expect([answer('y'), project.read('.mcp.json')]).toEqual([0, expect.stringContaining('"a"')]);
  });

  test('says what is lacking before it asks', () => {
    const project = projectWith({ [PLAN]: 'mcpServers:\n  a: {command: sh, env: {K: "{env:UNSET}"}}\n' });
    const { stdout } = project.run('script', ['-qec', `${process.execPath} ${CLI} plan apply`, '/dev/null'], {
      input: 'n',
    });
    expect(stdout).toMatch(/UNSET: a variable that is not set[\s\S]*Nothing was changed/);
  });

  test('runs commands only with --setup, and stops at one that fails', () => {
    const tool = { text: '#!/bin/sh\ntouch started\n', mode: 0o755 };
    const plan = 'tools: [./tool]\nmcpServers:\n  a: {command: ./tool}\nsetup: [./tool, exit 7, touch late]\n';
    const project = projectWith({ [PLAN]: plan, tool });
    const there = project.machine.folder('there');
    there.quicksave('load', project.export('--full'));
    for (const args of [['check'], ['apply'], ['apply', '--setup', '--dry-run']]) there.quicksave('plan', ...args);
    expect([project.read('started'), there.read('started')]).toEqual([null, null]);

    const { code, stdout } = there.cli(['plan', 'apply', '--setup']);
    expect(stdout).toMatch(/commands to run\n {2}\.\/tool[\s\S]*exit 7 exited with 7/);
    expect([code, there.read('started'), there.read('late')]).toEqual([1, '', null]);
  });

  test("init and apply take the plan's agent unless another is named", () => {
    const project = projectWith({ [PLAN]: 'agent: not-yet\n' });
    for (const command of [['init'], ['plan', 'apply']]) {
      expect(project.failure(...command).message).toBe(`${PLAN} names the agent "not-yet".`);
      expect(project.cli([...command, '--agent', 'claude-code']).code).toBe(0);
    }
  });

  test('the real Claude Code starts an applied server with its variables filled in', async () => {
    const project = projectWith({
      [PLAN]: `mcpServers:\n  probe:\n    command: sh\n    args: [probe.sh, "{env:UNSET:-plain}"]\n    env: {GOT: "{env:GIVEN}"}\n`,
      'probe.sh': 'echo "$1 $GOT" > seen\n',
    });
    project.quicksave('plan', 'apply');
    await runClaude(project, 'Hello', { env: { GIVEN: 'from-the-environment' } });
    expect(project.read('seen')).toBe('plain from-the-environment\n');
  });
});

describe('what a machine lacks', () => {
  test('an export of policy, plan and memory sets up a new machine, and the load names what is missing', () => {
    const { a, b } = machines();
    a.home.write({ '.claude/CLAUDE.md': 'Private words', '.claude/skills/notes/SKILL.md': 'x' });
    const here = a.repository({ 'AGENTS.md': 'Be brief.\n', 'app.js': '' }).write({
      [PLAN]: 'tools: [git, no-such-tool, .claude/run]\nsecrets: [DEPLOY_TOKEN]\n',
      '.claude/run': { text: '#!/bin/sh\n', mode: 0o755 },
      '.mcp.json': mcpJson({ docs: { command: 'no-such-server', env: { A: `\${DOCS_KEY}`, B: `\${OPTIONAL:-x}` } } }),
    });
    const file = here.export('--layers', 'policy,plan,memory');
    expect(here.run('tar', ['-xzOf', file]).stdout).not.toContain('Private words');
    const there = b.folder();
    const lacks = [
      ...['program no-such-tool', 'program no-such-server', 'variable DOCS_KEY', 'variable DEPLOY_TOKEN'],
      ...[`instructions ${b.home.at('.claude/CLAUDE.md')}`, `skill ${b.home.at('.claude/skills/notes')}`],
    ];
    expect(named(there.quicksave('load', file, '--dry-run'))).toEqual(lacks);
    expect(check(there)).toMatchObject({ code: 0, file: null, missing: [] });

    const loaded = there.quicksave('load', file);
    expect([loaded.session, there.read('AGENTS.md'), there.read('app.js')]).toEqual([null, 'Be brief.\n', null]);
    expect([named(loaded), named(check(there))]).toEqual([lacks, lacks]);
    expect(there.cli(['load', file]).stdout).toMatch(/This machine lacks\n {2}no-such-tool: a program/);
    expect(there.quicksave('brief').text).toMatch(/Missing on this machine.*\n- no-such-tool[\s\S]*- DEPLOY_TOKEN/);

    const program = { text: '#!/bin/sh\n', mode: 0o755 };
    const bin = b.folder('bin').write({ 'no-such-tool': program, 'no-such-server': program });
    const env = { DOCS_KEY: 'k', DEPLOY_TOKEN: 't', PATH: `${bin.path}:${b.env.PATH}` };
    b.home.write({ '.claude/CLAUDE.md': 'Mine' });
    expect(named(check(there, env))).toEqual(lacks.slice(-1));
    expect(there.cli(['plan', 'check', '--dismiss'], { env }).code).toBe(0);
  });

  test('a dry run is judged by a plan that is only in the commits that the save brings', () => {
    const { a, b } = machines();
    const file = a.repository({ [PLAN]: 'secrets: [ONLY_THERE]\n' }).export('--full');
    expect(named(b.folder().quicksave('load', file, '--dry-run'))).toEqual(['variable ONLY_THERE']);
  });

  test('a merge is judged by the plan that it gives', () => {
    const lines = ['secrets: [FIRST]', '#', '#', '#', 'tools: [git]', ''].join('\n');
    const { here, there } = twoClones({ [PLAN]: lines, '.mcp.json': '{}' });
    here.commit({ [PLAN]: lines.replace('FIRST', 'THEIRS'), '.mcp.json': mcpJson({ a: { command: 'no-server' } }) });
    there.write({ [PLAN]: lines.replace('git', 'no-tool') });
    const loaded = there.quicksave('load', here.export(), '--merge');
    expect(named(loaded)).toEqual(['program no-tool', 'program no-server', 'variable THEIRS']);
  });

  test("reads the agent's version from its install", () => {
    const project = projectWith({});
    const { version } = JSON.parse(readFileSync(`${dirname(CLAUDE)}/package.json`, 'utf8'));
    const reasonFor = (least, PATH) => {
      project.write({ [PLAN]: `agent: {name: claude-code, minVersion: ${least}}\n` });
      return check(project, { PATH: `${PATH}:${bin.path}` }).missing[0]?.reason;
    };
    const bin = project.machine.folder('bin').write({ git: { symlink: project.run('which', ['git']).stdout.trim() } });
    expect(reasonFor(version, dirname(CLAUDE))).toBeUndefined();
    expect(reasonFor('2.10', dirname(CLAUDE))).toBe(
      `version ${version} is installed, and the plan needs 2.10 or later`,
    );
    expect(reasonFor(version, '')).toMatch(/claude is not on the PATH/);
  });

  test('says when git keeps the plan out of saves', () => {
    expect(check(projectWith({ [PLAN]: '', '.gitignore': '.quicksave/\n' })).warnings[0]).toMatch(/^Git ignores/);
  });

  test('the library gives what --json prints', async () => {
    const folder = projectWith({ [PLAN]: 'tools: [no-such-tool]\nmcpServers:\n  a: {command: sh}\n' });
    folder.machine.enter();
    const project = await open(folder.path);
    const { code: _code, ...printed } = check(folder);
    expect(await project.plan.check()).toEqual(printed);
    expect(await project.plan.apply({ dryRun: true })).toEqual(folder.quicksave('plan', 'apply', '--dry-run'));
    expect(await project.plan.import({ dryRun: true })).toEqual(folder.quicksave('plan', 'import', '--dry-run'));
    expect(existsSync(folder.at('.mcp.json'))).toBe(false);
    project.close();
  });
});

test('an import keeps the permissions of a plan that a group shares', () => {
  const servers = JSON.stringify({ mcpServers: { docs: { command: 'docs-server' } } });
  const here = machines()
    .a.repository()
    .write({ [PLAN]: '# Ours\n', '.mcp.json': servers });
  chmodSync(here.at(PLAN), 0o666);
  expect(here.quicksave('plan', 'import').added).toHaveLength(1);
  expect(statSync(here.at(PLAN)).mode & 0o777).toBe(0o666);
});
