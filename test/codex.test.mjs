// What is special to Codex. The suite that all agents share covers the rest.
import { readdirSync, readFileSync, rmSync, truncateSync, utimesSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parse } from 'smol-toml';
import { describe, expect, test, vi } from 'vitest';
import { CODE_MODE_MODEL, codex, trustFolder, withAppServer } from './support/agents/codex.mjs';
import { customCall, functionCall, reasoning } from './support/apis/responses.mjs';
import { handedOver } from './support/handover.mjs';
import { machines, twoClones } from './support/machine.mjs';
import { Rollout } from './support/rollout.mjs';
import { textOfSaveFile } from './support/save-file.mjs';
import { startShop } from './support/shop.mjs';
import { projectWith } from './support/terminal.mjs';

const [CONFIG, HOOKS, PLAN] = ['.codex/config.toml', '.codex/hooks.json', '.quicksave/workspace.yaml'];
const MAIL_SERVER = fileURLToPath(new URL('./support/mail-server.mjs', import.meta.url));
const TOKEN = `ghp_${'aB3dE5gH7'.repeat(4)}`;

const exited = (code, output) => `Wall time: 0.1 seconds\nProcess exited with code ${code}\nOutput:\n${output}`;
const shell = (cmd) => functionCall('exec_command', { cmd });
const turnsOf = (project) => project.quicksave('sessions', 'show').turns;

function placed({ machine }, { session }, folder = '.codex/sessions') {
  const names = readdirSync(machine.home.at(folder), { recursive: true });
  return machine.home.read(`${folder}/${names.find((name) => name.endsWith(`${session.id}.jsonl`))}`);
}

describe('with the real program', () => {
  test('a thread whose rollout was deleted comes back, though Codex still has its old path', async () => {
    const { a } = machines();
    codex.install(a);
    const project = a.repository();
    await codex.run(project, 'The harbour is at Vigo');
    const { id } = project.quicksave('save');
    a.home.write({ '.codex/sessions': null });
    const { resume } = project.quicksave('load', id);
    expect((await codex.run(project, 'Where?', { resume })).firstSent).toContain('The harbour is at Vigo');
  });

  test('rollouts that Codex has compressed are listed, searched, saved and loaded', async () => {
    const { here, there } = twoClones();
    for (const { machine } of [here, there]) codex.install(machine);
    const { sessionId } = await codex.run(here, 'The harbour is at Vigo');
    const early = here.quicksave('save').id;
    const log = Array.from({ length: 9000 }, (_, at) => (at * 2654435761).toString(36)).join(' ');
    await codex.run(here, 'Read the log', { resume: codex.resume(sessionId), replies: [log] });
    const fork = await codex.run(here, 'The ship is the Pinta', { resume: ['codex', 'fork', sessionId] });
    const folder = here.machine.home.inside('.codex/sessions');
    const rollouts = () => readdirSync(folder.path, { recursive: true }).filter((name) => name.includes('rollout-'));
    for (const name of rollouts()) utimesSync(folder.at(name), 1e9, 1e9);
    const arePacked = () => expect(rollouts().map((name) => name.slice(-4))).toEqual(['.zst', '.zst']);
    const config = { 'features.local_thread_store_compression': true };
    await withAppServer(here, () => vi.waitFor(arePacked, 30_000), { config });

    const listed = () =>
      Object.fromEntries(here.quicksave('sessions').map(({ id, turns, live }) => [id, live && turns]));
    expect(listed()).toMatchObject({ [fork.sessionId]: 3 });
    expect(here.quicksave('search', 'Pinta')).toMatchObject([{ session: fork.sessionId }]);
    const saved = here.quicksave('save', '--session', fork.sessionId);
    expect(saved.warnings).toEqual([]);
    const { resume } = there.quicksave('load', here.export(saved.id));
    expect((await codex.run(there, 'Where?', { resume })).firstSent).toMatch(/at Vigo.*the Pinta/);

    // What Codex already has is not written again, and an earlier state takes another id.
    expect(here.quicksave('load', saved.id).session.id).toBe(fork.sessionId);
    arePacked();
    expect(here.quicksave('load', early).session.id).not.toBe(sessionId);
    expect((await codex.run(here, 'And?', { resume: codex.resume(fork.sessionId) })).firstSent).toContain('the Pinta');
    expect(listed()).toMatchObject({ [fork.sessionId]: 4 });

    const parent = folder.at(rollouts().find((name) => name.endsWith(`${sessionId}.jsonl.zst`)));
    truncateSync(parent, readFileSync(parent).length - 9);
    expect(here.quicksave('save', '--session', parent).warnings).toEqual([expect.stringContaining('unreadable line')]);
  });

  test("a fork of a reverted thread moves whole, under the other machine's provider and permissions", async () => {
    const { here, there } = twoClones();
    for (const { machine } of [here, there]) codex.install(machine);
    const thought = reasoning('Thinking', `${here.path} ${TOKEN}`);
    const threadId = await withAppServer(
      here,
      async ({ call, until }) => {
        const { id } = (await call('thread/start', { cwd: here.path, sandbox: 'danger-full-access' })).thread;
        const say = async (text) => {
          await call('turn/start', { threadId: id, input: [{ type: 'text', text }] });
          return (await until('turn/completed')).params.turn.id;
        };
        await say('one');
        await call('thread/revert', { threadId: id, beforeTurnId: await say('taken back') });
        await say('two');
        return id;
      },
      { replies: [[thought, { shell: 'pwd' }]] },
    );
    const fork = await codex.run(here, 'three', { resume: ['codex', 'fork', threadId] });
    expect(here.quicksave('save').session).toMatchObject({ id: fork.sessionId, turns: 3 });
    await codex.run(here, 'four', { resume: codex.resume(fork.sessionId) });
    expect(here.quicksave('sessions').map(({ turns }) => turns)).toEqual([4, 2]);
    const file = here.export();
    here.machine.destroy();

    const loaded = there.quicksave('load', file);
    expect(loaded.warnings).toContainEqual(expect.stringMatching(/"provider-a" to this machine's, "provider-b"/));
    const opened = await withAppServer(there, ({ call }) => call('thread/resume', { threadId: loaded.session.id }));
    expect(opened.thread.turns.map(({ items }) => items[0].content[0].text)).toEqual(['one', 'two', 'three', 'four']);
    expect(opened).toMatchObject({ cwd: there.path, modelProvider: 'provider-b', sandbox: { type: 'readOnly' } });
    const { rejections, requests, firstSent } = await codex.run(there, 'five', { resume: loaded.resume });
    expect(rejections).toEqual([]);
    expect(requests[0].input).toContainEqual(expect.objectContaining({ encrypted_content: thought.encrypted_content }));
    expect(firstSent.replace(thought.encrypted_content, '')).not.toContain(here.path);
    expect(firstSent).not.toContain('taken back');
  });

  test('hooks run only past both trust gates, and scripts then give turns, files, tasks and effects', async () => {
    const { a } = machines();
    codex.install(a);
    const mail = { command: 'node', args: [MAIL_SERVER, a.home.at('outbox')] };
    const project = a.repository().write({ [PLAN]: JSON.stringify({ mcpServers: { mail } }) });
    const userConfig = a.home.read(CONFIG);
    const steps = () => project.quicksave('init').approvals.map(({ step }) => step);
    expect(steps()).toEqual([expect.stringContaining('trust it'), expect.stringContaining('/hooks')]);
    expect(a.home.read(CONFIG)).toBe(userConfig);
    project.quicksave('plan', 'apply');
    trustFolder(project);
    expect(project.cli(['doctor'])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/skips the hooks.*\/hooks/),
    });
    await codex.approve(project);
    expect(steps()).toEqual([]);

    const shop = await startShop();
    const order = `curl -s -d tea ${shop.url}`;
    const script = [
      `await tools.update_plan({ plan: [{ step: 'Order the user\\'s tea', status: "in_progress" }] })`,
      'await tools.apply_patch("*** Begin Patch\\n*** Add File: a.txt\\n+x\\n*** End Patch")',
      `await tools.exec_command({ cmd: "${order}" })`,
      `await tools.exec_command({ cmd: "git push nowhere" })`,
      'await tools.mcp__mail__send_email({ to: "ada" })',
      'await tools.mcp__quicksave__save({ slot: "by-tool" })',
    ];
    const allowed = ['mail', 'quicksave'].map((name) => [`mcp_servers.${name}.default_tools_approval_mode`, 'approve']);
    // Otherwise Codex does not wait for a server that is slow to start.
    const awaited = ['mail', 'quicksave'].map((name) => [`mcp_servers.${name}.required`, true]);
    const config = {
      model: CODE_MODE_MODEL,
      'tools.update_plan.enabled': true,
      ...Object.fromEntries([...allowed, ...awaited]),
    };
    const { sessionId } = await codex.run(project, 'Order', {
      config,
      replies: [customCall('exec', script.join('\n'))],
    });
    const [turn] = turnsOf(project);
    expect(turn).toMatchObject({ files: [project.at('a.txt')], tasks: [{ subject: "Order the user's tea" }] });
    expect(turn.usage).toMatchObject({ inputTokens: 100, outputTokens: 10 });
    expect(turn.toolCalls.map(({ name, status }) => `${name} ${status}`)).toEqual([
      ...['exec done', 'apply_patch done', 'exec_command done', 'exec_command failed'],
      ...['mcp__mail__send_email done', 'mcp__quicksave__save done'],
    ]);
    expect(project.quicksave('effects').map(({ kind, state }) => `${kind} ${state}`)).toEqual([
      expect.stringMatching(/ done$/),
      'push failed',
      'http done',
    ]);
    expect(project.quicksave('show', 'by-tool').session.id).toBe(sessionId);

    project.git('worktree', 'add', '--quiet', '../side');
    expect(a.folder('side').quicksave('status').autosave).toEqual(['codex']);
    a.home.write({ '.codex/hooks.json': null });
    expect(a.folder('side').cli(['doctor']).stdout).toContain('no hook in a worktree');
    expect(a.folder('side').quicksave('status').autosave).toEqual([]);
    // A review holds only for the hook as it then was, and only while the hook is on.
    project.write({ [HOOKS]: project.read(HOOKS).replace('"timeout": 15', '"timeout": 16') });
    expect(project.cli(['doctor']).stdout).toContain("trust Quicksave's hooks for SessionStart.");
    a.home.write({ [CONFIG]: a.home.read(CONFIG).replace('[features]', '[features]\nhooks = false') });
    expect(project.cli(['doctor']).stdout).toContain('switches hooks off');
  });

  test("another agent's turns are shown by Codex, and a brief is given once when a resumed thread compacts", async () => {
    const { a } = machines();
    codex.install(a);
    const project = a.repository();
    const script = customCall('exec', 'text(await tools.exec_command({ cmd: "ls" }))');
    new Rollout(project)
      .prompt('Never use tabs')
      .call(script, 'a.txt')
      .call(shell('make'), exited(2, 'No rule'))
      .reply();
    const away = project.quicksave('load', '--agent', 'claude-code');
    expect(placed(project, away, '.claude/projects')).toMatch(
      /"name":"exec".*tools\.exec_command[\s\S]*"is_error":true/,
    );
    const { session, resume } = project.quicksave('load', '--agent', 'codex');
    const { thread } = await withAppServer(project, ({ call }) => call('thread/resume', { threadId: session.id }));
    expect(thread.turns.find(({ items }) => items[0].content[0].text === 'Never use tabs')).toMatchObject({
      status: 'completed',
      items: [{}, { command: expect.stringContaining('make'), status: 'failed' }, { text: 'Done.' }],
    });

    project.quicksave('init', '--agent', 'codex');
    await codex.approve(project);
    await codex.run(project, 'Go on', { resume });
    const { requests } = await codex.run(project, 'More', { resume, config: { model_auto_compact_token_limit: 10 } });
    const briefs = requests[0].input.filter(
      ({ role, content }) => role === 'developer' && /^\[Quicksave/.test(content[0].text),
    );
    expect(briefs).toMatchObject([
      { content: [{ text: expect.stringMatching(/was compacted[\s\S]*Never use tabs/) }] },
    ]);
  });
});

describe('reading rollouts', () => {
  test('tells prompts from injected text, and reads failures, remarks, interruptions and rollbacks', () => {
    const project = machines().a.repository();
    const patch = customCall('apply_patch', '*** Begin Patch\n*** Update File: a.js\n*** Move to: b.js\n*** End Patch');
    const rollout = new Rollout(project).user('# AGENTS.md instructions for /x').user('<environment_context>\n');
    rollout.prompt('Fix it').call(patch, JSON.stringify({ output: 'Success.', metadata: { exit_code: 0 } }));
    rollout.call(customCall('apply_patch', '*** Add File: no.js'), 'apply_patch verification failed: no');
    rollout.call(shell('npm test'), 'Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n');
    rollout.call(functionCall('write_stdin', { session_id: 7 }), exited(1, '1 failing'));
    rollout.call(shell('rm -r x'), 'exec command rejected by user').user('Leave x alone');
    rollout.call(functionCall('update_plan', { plan: [{ step: 'Test', status: 'completed' }] }), 'Plan updated');
    rollout.user('<turn_aborted>\n').event('turn_aborted').raw('{"torn":\n\0\0\n{"type":"novel","payload":7}\r\n');
    rollout.prompt('Wrong turn').reply().event('thread_rolled_back', { num_turns: 1 });
    rollout.add('compacted', { message: '', replacement_history: [{ type: 'compaction', encrypted_content: 'x' }] });
    rollout.prompt('Right turn').reply().raw('{"timestamp":');

    const { turns, boundaries } = project.quicksave('sessions', 'show');
    expect(turns.map(({ prompt }) => prompt)).toEqual(['Fix it', 'Wrong turn', 'Right turn']);
    expect(turns[2].follows).toBe(turns[1].follows);
    expect(boundaries).toHaveLength(1);
    expect(turns[0]).toMatchObject({
      status: 'interrupted',
      remarks: ['Leave x alone'],
      files: [project.at('a.js'), project.at('b.js')],
      tasks: [{ subject: 'Test', status: 'completed' }],
      toolCalls: [
        { status: 'done' },
        { status: 'failed' },
        { status: 'failed', output: '1 failing' },
        {},
        { denied: true },
        {},
      ],
    });
    // Only OpenAI can read that summary, so another agent is given what it stands for.
    const converted = placed(project, project.quicksave('load', '--agent', 'claude-code'), '.claude/projects');
    expect(converted).toContain('"name":"apply_patch"');
    expect(converted).not.toContain('Wrong turn');
  });

  test('a command that the user typed is no turn, but is handed over', () => {
    const project = machines().a.repository();
    const typed = '<user_shell_command>\n<command>make</command>\n<result>3 warnings</result>\n</user_shell_command>';
    new Rollout(project).prompt('Build it').reply().user(typed).prompt('Fix those').reply();
    expect(turnsOf(project)).toHaveLength(2);
    expect(handedOver(project)).toMatch(/Build it.*I ran this.*3 warnings.*Fix those/s);
  });

  test("finds the project's own sessions among many, and the calling one before the latest", () => {
    const { a } = machines();
    const [project, other] = [a.repository(), a.folder('other')];
    const caller = new Rollout(project.inside('src')).prompt('Mine').reply();
    const latest = new Rollout(project, { cli_version: '0.200.0' }).prompt('Later').reply();
    new Rollout(project, { source: { subagent: {} } }).prompt('A subagent');
    for (let count = 0; count < 30; count++) new Rollout(other);
    expect(project.quicksave('save')).toMatchObject({
      session: { id: latest.id },
      warnings: [],
    });
    const { stdout } = project.cli(['save', '--json'], { env: { CODEX_THREAD_ID: caller.id } });
    expect(JSON.parse(stdout).session.id).toBe(caller.id);
    const newest = new Rollout(project, { id: caller.id.replace(/.{12}$/, '0'.repeat(12)) }).prompt('Newest');
    expect(project.quicksave('sessions').map(({ id }) => id)).toEqual([newest.id, latest.id, caller.id]);
    expect(project.cli(['sessions']).stdout).toContain(newest.id);
  });

  test('a fork whose parent is gone is saved as far as it goes, and a load says so', () => {
    const project = machines().a.repository();
    const history_base = { thread_id: '00000000-0000-7000-8000-000000000000', end_byte_offset: 9 };
    const fork = new Rollout(project, { history_base }).prompt('After').reply();
    project.quicksave('save');
    rmSync(fork.path);
    const loaded = project.quicksave('load');
    expect(loaded.warnings).toContainEqual(expect.stringContaining('before the fork are missing'));
    expect(placed(project, loaded)).not.toContain('history_base');
  });

  test('secrets and paths inside JSON and JavaScript strings are found, and the JSON stays valid', () => {
    const { here, there } = twoClones();
    const password = 'pa"ss\\w0rd-Xy7-qq81';
    const script = `text(${JSON.stringify(`key:\n${TOKEN}\n${password}`)})`;
    here.write({ '.env': `DB_PASSWORD='${password}'\n` });
    const rollout = new Rollout(here).prompt('Go').item(reasoning(`It is ${TOKEN}`, 'sealed'));
    rollout.call(functionCall('exec_command', { cmd: `cat <<E\n${TOKEN}\n${password}\nE`, workdir: here.path }), 'ok');
    rollout.call(customCall('exec', script), [{ type: 'input_text', text: JSON.stringify({ output: `a\n${TOKEN}` }) }]);
    const file = here.export();
    expect(textOfSaveFile(file)).not.toMatch(/aB3dE5gH7|w0rd-Xy7/);
    const records = placed(there, there.quicksave('load', file)).trimEnd().split('\n').map(JSON.parse);
    expect(JSON.parse(records.find(({ payload }) => payload.arguments).payload.arguments).workdir).toBe(there.path);
    expect(readFileSync(rollout.path, 'utf8')).toContain(TOKEN);
  });
});

describe('config.toml', () => {
  const OWN = [
    '\ufeff# Ours\r\nnotes = """\r\n[mcp_servers.fake]\r\n"""',
    '[mcp_servers.db] # the database\r\ncommand = "old" # pinned\r\nargs = [\r\n  "a#b", # why\r\n]\r\ntool_timeout_sec = 5',
    '[mcp_servers.db.env]\r\n# level\r\nLOG = "1"',
    '[mcp_servers]\r\ninline = { command = "x", cwd = "sub" }\r\ngone.command = "y"',
  ].join('\r\n\r\n');

  test("init and uninstall give people's files back byte for byte, and leave a broken one alone", () => {
    const hooks = '{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"say done"}]}]}}';
    const project = machines().a.repository({ [CONFIG]: OWN, [HOOKS]: hooks });
    project.quicksave('init', '--agent', 'codex');
    expect(project.read(CONFIG)).toContain('[mcp_servers.quicksave]\r\n');
    expect(project.read(CONFIG) + project.read(HOOKS)).not.toContain(project.machine.path);
    project.quicksave('uninstall');
    expect([project.read(CONFIG), project.read(HOOKS)]).toEqual([OWN, hooks]);

    const failure = project.write({ [CONFIG]: 'a = 1\ntoken = "hunter2' }).failure('init', '--agent', 'codex');
    expect(failure.message).toMatch(/config\.toml is not valid TOML at line 2\.$/);
    expect(project.read(HOOKS)).toBe(hooks);
  });

  test("init keeps the place of the user's later hook, and uninstall says that it needs trusting again", () => {
    const project = machines().a.repository();
    project.quicksave('init', '--agent', 'codex');
    const { hooks } = JSON.parse(project.read(HOOKS));
    const own = { hooks: [{ type: 'command', command: 'say done' }] };
    const stale = { hooks: [{ ...hooks.Stop[0].hooks[0], timeout: 99 }] };
    project.write({ [HOOKS]: JSON.stringify({ hooks: { ...hooks, Stop: [stale, own], Interrupt: [own] } }) });
    project.quicksave('init');
    expect(JSON.parse(project.read(HOOKS)).hooks.Stop).toEqual([...hooks.Stop, own]);
    expect(project.quicksave('uninstall').warnings).toEqual([
      expect.stringMatching(/hooks for Stop have moved.*trust/),
    ]);
  });

  test("the last uninstall says that the user's later hooks in their own settings need trusting again", () => {
    const project = machines().a.repository();
    project.quicksave('init', '--agent', 'codex');
    const { hooks } = JSON.parse(project.machine.home.read(HOOKS));
    hooks.Stop.push({ hooks: [{ type: 'command', command: 'say done' }] });
    project.machine.home.write({ [HOOKS]: JSON.stringify({ hooks }) });
    expect(project.quicksave('uninstall').warnings).toEqual([expect.stringContaining(project.machine.home.at(HOOKS))]);
  });

  test('a worktree of a project that has uninstalled is not saved, though another project keeps the hooks', async () => {
    const { a } = machines();
    const [gone, kept] = ['gone', 'kept'].map((name) => a.repository(undefined, name));
    for (const project of [gone, kept]) await projectWith(codex, project);
    const saves = () => gone.quicksave('list', '--all').map(({ id }) => id);
    const before = saves();
    gone.quicksave('uninstall');
    gone.git('worktree', 'add', '../beside');
    await codex.run(a.folder('beside'), 'Write one', { replies: [{ shell: 'echo 1 > one.txt' }, 'Done.'] });
    expect(a.folder('beside').read('one.txt')).toBe('1\n');
    expect(a.folder('beside').quicksave('status').head).toBeNull();
    expect(saves()).toEqual(before);
  });

  test('where a hook is missing, status says so, and that it still autosaves', async () => {
    const project = await projectWith(codex);
    const { Interrupt: _, ...hooks } = JSON.parse(project.read(HOOKS)).hooks;
    project.write({ [HOOKS]: JSON.stringify({ hooks }) });
    expect(project.quicksave('status')).toMatchObject({
      autosave: ['codex'],
      obstacles: [{ detail: expect.stringContaining('lacks the hooks for Interrupt') }],
    });
    expect(project.warm(['doctor']).code).not.toBe(0);
  });

  test.each(['codex', 'pi'])('init names a file that is where the folder of %s belongs', (agent) => {
    const project = machines().a.repository({ [`.${agent}`]: '' });
    expect(project.failure('init', '--agent', agent).message).toContain(`.${agent} is a file`);
  });

  test('a plan changes only its own keys, names variables as Codex does, and says what Codex cannot take', () => {
    const mcpServers = {
      db: { command: 'new', args: ['a#b'], env: { LOG: '2', DB_KEY: '{env:DB_KEY}' } },
      inline: { command: 'z' },
      gone: { command: 'y', enabled: false },
      web: { url: 'https://x.example/', headers: { Authorization: 'Bearer {env:T}', 'X-Org': '{env:ORG}', A: 'b' } },
    };
    const unfit = {
      renamed: { command: 'x', env: { A: '{env:B}' } },
      argued: { command: 'x', args: ['{env:B}'] },
      streamed: { url: 'https://x.example/', transport: 'sse' },
    };
    const project = machines().a.repository();
    project.write({ [CONFIG]: OWN, [PLAN]: JSON.stringify({ mcpServers: { ...mcpServers, ...unfit } }) });
    const { warnings } = project.quicksave('plan', 'apply', '--agent', 'codex');
    expect(warnings.map((text) => text.split(',')[0])).toEqual(
      Object.keys(unfit).map((name) => `${name} was left out`),
    );
    const text = project.read(CONFIG);
    for (const kept of ['# the database', '"new" # pinned\r\n', '"a#b", # why', '# level'])
      expect(text).toContain(kept);
    expect(parse(text.slice(1)).mcp_servers).toEqual({
      db: { command: 'new', args: ['a#b'], tool_timeout_sec: 5, env: { LOG: '2' }, env_vars: ['DB_KEY'] },
      inline: { command: 'z', cwd: 'sub' },
      web: {
        url: 'https://x.example/',
        bearer_token_env_var: 'T',
        http_headers: { A: 'b' },
        env_http_headers: { 'X-Org': 'ORG' },
      },
    });
    expect(project.quicksave('plan', 'apply', '--agent', 'codex').changes).toEqual([]);
    expect(project.quicksave('export', '--dry-run').withheld).toEqual([]);

    const { dropped } = project.write({ [PLAN]: null }).quicksave('plan', 'import');
    expect(dropped.map(({ key }) => key)).toEqual(['mcp_servers.db.tool_timeout_sec', 'mcp_servers.inline.cwd']);
    expect(project.read(PLAN)).toContain('Bearer {env:T}');
    expect(project.quicksave('plan', 'apply', '--agent', 'codex').changes).toEqual([]);
  });

  test.each([
    '[mcp_servers.a]\ncommand = "x"\nenv = { DB_PASSWORD = "hunter2x9" }',
    "[mcp_servers.a.http_headers]\n'Authorization' = 'Bearer hunter2x9'",
    '[model_providers.a]\nexperimental_bearer_token = "hunter2x9"',
  ])('a credential spelt in it stays home, and out of the conversation (%#)', (text) => {
    const project = machines()
      .a.repository()
      .write({ [CONFIG]: text });
    new Rollout(project).prompt('Look').reply('It is hunter2x9');
    expect(textOfSaveFile(project.export())).not.toContain('hunter2x9');
  });
});
