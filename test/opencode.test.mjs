// What is particular to opencode: its database, its import, and its plugin.
import { execFile } from 'node:child_process';
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { opencode } from './support/agents/opencode.mjs';
import { CLI, machines, twoClones } from './support/machine.mjs';
import { RecordedSession, text, tool } from './support/opencode-database.mjs';
import { textOfSaveFile } from './support/save-file.mjs';
import { startShop } from './support/shop.mjs';

const PLAN = '.quicksave/workspace.yaml';
const MAIL_SERVER = fileURLToPath(new URL('./support/mail-server.mjs', import.meta.url));
const TOKEN = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;

function recorded(project = machines().a.repository(), options = {}) {
  const session = new RecordedSession(project, options);
  onTestFinished(() => session.database.close());
  return { project, session };
}

const turnsOf = (project) => project.quicksave('sessions', 'show').turns;

function cached({ machine }, ending) {
  const folder = machine.home.inside('.cache/quicksave/transcripts');
  return folder.at(readdirSync(folder.path).find((name) => name.endsWith(ending)));
}

/** With no opencode on the PATH, a load leaves what it would have imported. */
function importOf(project, ...load) {
  project.quicksave('load', ...load);
  return JSON.parse(readFileSync(cached(project, '.json'), 'utf8'));
}

describe('reading its database', () => {
  test('turns have their calls, files, tasks, usage and ending', () => {
    const { project, session } = recorded();
    session.user('"Fix the \\"big\\" bug"', text('[Quicksave] A memory', { synthetic: true }));
    const todos = [{ content: 'Test it', status: 'in_progress' }];
    const refusal = 'The user rejected permission to use this specific tool call with the following feedback: Keep it';
    const calls = [
      tool('c1', 'apply_patch', { patchText: '*** Add File: a.txt\n+a\n*** Update File: b.txt\n' }),
      tool('c2', 'bash', { command: 'npm test' }, { metadata: { exit: 1 } }),
      tool('c3', 'todowrite', { todos }),
      tool('c4', 'bash', { command: 'rm a.txt' }, { status: 'error', error: refusal }),
    ];
    session.assistant(calls, { finish: 'tool-calls' });
    session.assistant([text('It fails.')]);
    session.user('Again');
    session.assistant([], { error: { name: 'MessageAbortedError' } });
    session.user('Once more');
    session.assistant([], { error: { name: 'APIError' } });
    expect(turnsOf(project)).toMatchObject([
      {
        prompt: 'Fix the "big" bug',
        status: 'completed',
        files: ['a.txt', 'b.txt'],
        remarks: ['Keep it'],
        tasks: [{ subject: 'Test it', status: 'in-progress' }],
        toolCalls: [{ status: 'done' }, { status: 'failed' }, { status: 'done' }, { denied: true }],
        usage: { inputTokens: 20, outputTokens: 6, cacheReadTokens: 6, cacheWriteTokens: 8 },
      },
      { status: 'interrupted' },
      { status: 'failed' },
    ]);
  });

  test('a message that changes between saves is counted once, and the copy only grows', () => {
    const { project, session } = recorded();
    session.user('Build');
    const parts = (state) => [text('Building.'), tool('c1', 'bash', { command: 'make' }, state)];
    const id = session.assistant(parts({ status: 'running' }), {});
    expect(project.quicksave('save').marks).toEqual(['mid-call']);
    const before = readFileSync(cached(project, '.jsonl'), 'utf8');
    session.assistant(parts(), { id, finish: 'tool-calls' });
    for (let more = 0; more < 300; more++) session.assistant([], { finish: 'tool-calls', tokens: {} });
    const last = session.assistant([text('Built.')]);
    project.quicksave('save');
    session.assistant([text('Built.'), { type: 'patch' }], { id: last, finish: 'stop' });
    expect(turnsOf(project)).toMatchObject([
      {
        reply: 'Building.\n\nBuilt.',
        status: 'completed',
        toolCalls: [{ status: 'done' }],
        usage: { inputTokens: 20 },
      },
    ]);
    expect(readFileSync(cached(project, '.jsonl'), 'utf8').startsWith(before)).toBe(true);
  });

  test('what a revert took back is not restored, before or after opencode deletes it', () => {
    const { here, there } = twoClones();
    const { session } = recorded(here);
    const prompts = ({ messages }) =>
      messages.flatMap(({ info, parts }) => (info.role === 'user' ? parts[0].text : []));
    session.turn('Always use spaces.');
    const undone = session.turn('Never touch the LEFT file.');
    session.run('UPDATE session SET revert = ?', JSON.stringify({ messageID: undone }));
    expect(prompts(importOf(there, here.export()))).toEqual(['Always use spaces.']);
    expect(here.quicksave('brief').text).not.toContain('LEFT');
    session.run('DELETE FROM message WHERE id >= ?', undone);
    session.run('UPDATE session SET revert = NULL');
    session.turn('Never touch the RIGHT file.');
    expect(prompts(importOf(there, here.export()))).toEqual(['Always use spaces.', 'Never touch the RIGHT file.']);
    expect(here.quicksave('brief').text).not.toContain('LEFT');
  });

  test('a handover has the summary and then the turns that the compaction kept', () => {
    const { project, session } = recorded();
    session.turn('One', 'FORGOTTEN');
    session.user({ type: 'compaction', auto: true, tail_start_id: session.turn('Two', 'KEPT') });
    session.assistant([text('THE GIST')], { finish: 'stop', summary: true });
    session.user(text('Continue', { synthetic: true, metadata: { compaction_continue: true } }));
    session.assistant([text('LATER')]);
    const { turns, boundaries } = project.quicksave('sessions', 'show');
    expect([turns.length, boundaries]).toMatchObject([2, [{ afterTurn: 2, trigger: 'auto', summary: 'THE GIST' }]]);
    project.quicksave('load', '--agent', 'pi');
    const [conversation] = Object.values(project.machine.home.inside('.pi').files())[0].split('LATER');
    expect(conversation).toMatch(/THE GIST.*KEPT/s);
    expect(conversation).not.toContain('FORGOTTEN');
  });

  test('commands that copy at once, a torn copy and a damaged index all give each message once', async () => {
    const { project, session } = recorded();
    for (let turn = 0; turn < 100; turn++) session.turn(`Prompt ${turn}`);
    const options = { cwd: project.path, env: project.machine.env };
    const show = () => promisify(execFile)(process.execPath, [CLI, 'sessions', 'show', '--json'], options);
    for (const { stdout } of await Promise.all([show(), show(), show()]))
      expect(JSON.parse(stdout).turns).toHaveLength(100);
    const whole = readFileSync(cached(project, '.jsonl'), 'utf8');
    appendFileSync(cached(project, '.jsonl'), '{"info":{"ro');
    project.quicksave('save');
    writeFileSync(cached(project, '.index'), 'not a database, though as long as one '.repeat(9));
    project.quicksave('save');
    expect(readFileSync(cached(project, '.jsonl'), 'utf8')).toBe(whole);
  });

  test('it is not written to, and an export has none of its credentials, grants, links or secrets', () => {
    const { project, session } = recorded();
    session.run("INSERT INTO credential VALUES ('OAUTH-OF-THE-USER')");
    project.write({ 'volume/opencode/auth.json': '{"zen":{"type":"api","key":"OAUTH-OF-A-CONTAINER"}}' });
    const permission = JSON.stringify([{ permission: 'GRANTED', pattern: '*', action: 'allow' }]);
    session.run("UPDATE session SET share_url = 'https://SHARED.example', permission = ?", permission);
    const encoded = Buffer.from(TOKEN).toString('base64');
    session.user('Look', { type: 'file', mime: 'text/plain', url: `data:text/plain;base64,${encoded}` });
    session.assistant([{ type: 'reasoning', text: TOKEN }, tool('c1', 'bash', { command: 'env' }, { output: TOKEN })]);
    const bytes = () => ['', '-wal'].map((ending) => readFileSync(session.path + ending, 'latin1'));
    const before = bytes();
    const exported = textOfSaveFile(project.export());
    expect(exported).toContain('held a secret');
    for (const kept of ['OAUTH-OF', 'GRANTED', 'SHARED', TOKEN, encoded]) expect(exported).not.toContain(kept);
    expect(bytes()).toEqual(before);
  });

  test('a newer version is warned of only for an unknown part, and a database that cannot be read stops no save', () => {
    const { project, session } = recorded(undefined, { version: '2.0.0' });
    session.turn('Hello');
    expect(project.quicksave('save').warnings).toEqual([]);
    session.assistant([{ type: 'hologram' }]);
    expect(project.quicksave('save').warnings).toEqual([expect.stringContaining('opencode with "hologram" records')]);
    session.run('ALTER TABLE part RENAME TO piece');
    project.write({ 'a.txt': 'a' });
    const { id, warnings } = project.quicksave('save');
    expect(warnings.join()).toContain('the copy in the last save was used');
    expect(project.quicksave('show', id).files).toMatchObject([{ path: 'a.txt' }]);
  });

  test('an export of its own can be saved, unless it was cut short', () => {
    const project = machines().a.repository();
    const messages = [{ info: { id: 'msg_1', role: 'user', time: { created: 1 } }, parts: [text('Hello')] }];
    const whole = JSON.stringify({ info: { id: 'ses_abc', directory: '/elsewhere' }, messages }, null, 2);
    const { home } = project.machine;
    home.write({ 'whole.json': `\ufeff${whole.replaceAll('\n', '\r\n')}`, 'cut.json': whole.slice(0, -20) });
    const { session } = project.quicksave('save', '--session', home.at('whole.json'));
    expect(session).toEqual({ agent: 'opencode', id: 'ses_abc', turns: 1 });
    expect(project.failure('save', '--session', home.at('cut.json')).exit).toBe(2);
  });
});

describe('restoring', () => {
  test('without opencode the files load, and what waits for it sorts first and has no snapshots', () => {
    const { here, there } = twoClones();
    const { session } = recorded(here);
    session.clock = Date.now() + 3_600_000;
    session.user(`Read ${here.path}/a.txt`);
    const signed = { type: 'reasoning', text: `In ${here.path}`, metadata: { anthropic: { signature: 'c2ln' } } };
    session.assistant([{ type: 'step-start', snapshot: 'abc' }, signed, { type: 'patch', hash: 'abc', files: ['a'] }]);
    here.write({ 'a.txt': 'a' });
    there.machine.home.write({ '.config/opencode/opencode.jsonc': '{ "model": "local/big/one" // mine\n}' });
    const file = here.export();
    expect(there.quicksave('load', file).warnings.join()).toMatch(/goes on with local\/big\/one.*opencode import \//);
    expect(there.read('a.txt')).toBe('a');

    const [prompt, answer] = importOf(there, file).messages;
    expect(prompt.parts[0].text).toBe(`Read ${there.path}/a.txt`);
    expect(prompt.info.model).toEqual({ providerID: 'local', modelID: 'big/one' });
    expect(answer.info.parentID).toBe(prompt.info.id);
    expect([prompt.info.id, answer.info.id].join()).toMatch(/^msg_0{12}\w{14},msg_0{11}1\w{14}$/);
    expect(answer.info.time.created).toBeLessThanOrEqual(Date.now());
    expect(answer.parts).toMatchObject([{ type: 'step-start' }, signed]);
    expect(answer.parts[0]).not.toHaveProperty('snapshot');
  });

  test.each([
    ['fails', 'echo "no room" >&2; exit 1', 'no room'],
    ['only says that it worked', 'echo "Imported session"', 'not all of it'],
  ])('an import that %s fails the load, which can be tried again', (_how, script, cause) => {
    const { here, there } = twoClones();
    recorded(here).session.turn('Hello');
    const file = here.write({ 'a.txt': 'a' }).export();
    there.machine.bin.write({ opencode: { text: `#!/bin/sh\n${script}\n`, mode: 0o755 } });
    expect(there.failure('load', file)).toMatchObject({ exit: 1, message: expect.stringContaining(cause) });
    expect(there.read('a.txt')).toBeNull();
    there.quicksave('load', file, '--only', 'files');
    expect(there.read('a.txt')).toBe('a');
  });

  test('a session that is here unchanged is resumed, and an earlier state of it gets a new id', () => {
    const { project, session } = recorded();
    session.turn('One');
    const { id } = project.quicksave('save');
    expect(project.quicksave('load', id).resume).toEqual(opencode.resume(session.id));
    session.turn('Two');
    const { info, messages } = importOf(project, id);
    expect([info.id === session.id, messages.length]).toEqual([false, 2]);
  });
});

describe('with the real program', () => {
  test('subagents, MCP calls and a compaction in one run are followed, and all resumes elsewhere', async () => {
    const plan = { mcpServers: { 'my-mail': { command: 'node', args: [MAIL_SERVER, 'outbox'] } } };
    const { here, there } = twoClones({ [PLAN]: JSON.stringify(plan) });
    for (const { machine } of [here, there]) opencode.install(machine);
    here.quicksave('init');
    here.quicksave('plan', 'apply');
    const shop = await startShop();
    const delegate = (more) => ({ tool: 'task', input: { description: 'Buy', subagent_type: 'general', ...more } });
    const replies = [
      delegate({ prompt: 'Buy TEA' }),
      { shell: `curl -s -d tea ${shop.url}; quicksave save inside` },
      'Bought.',
      { tool: 'quicksave_list_saves', input: {} },
      { tool: 'my-mail_send_email', input: { to: 'ann' }, inputTokens: 199_000 },
      { shell: 'true' },
      'All done.',
    ];
    const { ok, sessionId, requests } = await opencode.run(here, 'Never use tabs.', { replies });
    expect(ok).toBe(true);
    expect(requests[4].messages.at(-1).content).toContain('inside');
    for (const request of requests.slice(5))
      expect(JSON.stringify(request)).toMatch(/SUMMARY.*The conversation was compacted.*Never use tabs/);
    expect(here.quicksave('effects')).toMatchObject([{ result: 'message-1' }, { state: 'done' }]);
    expect(here.quicksave('show', 'inside').session.id).toBe(sessionId);
    // `opencode run` has exited by now, and waited for this.
    expect(here.quicksave('list')[0]).toMatchObject({ trigger: 'turn-end', session: { id: sessionId, turns: 1 } });
    expect(here.quicksave('sessions')).toHaveLength(1);
    expect(here.git('status', '--porcelain')).toBe('?? opencode.json\n?? outbox');

    const [subagentId] = /ses_\w+/.exec(requests[3].messages.at(-1).content);
    const file = here.export();
    const { resume } = there.quicksave('load', file);
    expect(there.quicksave('load', file).resume).toEqual(resume);
    // A lock left in there would hold up its next start for a minute.
    expect(there.machine.home.read('.local/state/opencode')).toBeNull();
    const again = await opencode.run(there, 'More', {
      resume,
      replies: [delegate({ prompt: 'And MILK', task_id: subagentId }), 'Bought.', 'Done.'],
    });
    expect([again.ok, again.rejections]).toEqual([true, []]);
    expect(again.firstSent).toMatch(/SUMMARY.*All done.*More/);
    expect(JSON.stringify(again.requests[1])).toMatch(/Buy TEA.*order-1.*And MILK/);

    here.quicksave('uninstall');
    expect(Object.keys(here.files({ emptyFolders: true })).filter((path) => path.startsWith('.opencode'))).toEqual([]);
  });

  test("what a slash command's own shell did is recorded each time, as the same effect as the agent's own call", async () => {
    const shop = await startShop();
    const order = (item) => `curl -s -d ${item} ${shop.url}`;
    const project = machines().a.repository({ '.opencode/commands/buy.md': `Tell me of !\`${order('$1')}\` for $2` });
    opencode.install(project.machine);
    project.quicksave('init', '--agent', 'opencode');
    const { ok } = await opencode.serving(project, ['Bought.', { shell: order('tea') }], async (post) => {
      const { id } = await post('/session');
      const buy = () => post(`/session/${id}/command`, { command: 'buy', arguments: '"tea" Ann' });
      await buy();
      await buy();
    });
    expect(ok).toBe(true);
    const effects = project.quicksave('effects');
    const same = { command: order('tea'), fingerprint: effects[0].fingerprint };
    expect(effects).toMatchObject(['done', 'in-doubt', 'in-doubt'].map((state) => ({ ...same, state })));
  });
});

test('a new session in the same process takes over from the idle one, and hears of a load', async () => {
  const { project, session } = recorded();
  project.quicksave('init', '--agent', 'opencode');
  project.machine.enter();
  const copy = project.machine.home.write({ 'plugin.mjs': project.read('.opencode/plugins/quicksave.js') });
  const hooks = await (await import(copy.at('plugin.mjs'))).quicksave({ client: {}, directory: project.path });
  const emit = (type, properties) => hooks.event({ event: { type, properties } });
  async function begin(sessionID, prompt) {
    const parts = [text(prompt, { id: 'prt_1' })];
    await emit('session.created', { info: { id: sessionID } });
    await hooks['chat.message']({ sessionID }, { message: { id: 'msg_1' }, parts });
    return parts[1]?.text;
  }
  await begin(session.id, 'Never use tabs.');
  session.turn('Never use tabs.');
  await emit('session.idle', { sessionID: session.id });
  expect(await begin('ses_next', 'Go on')).toMatch(/context was cleared.*Never use tabs/s);
  // It would refuse if it took both sessions for open.
  project.write({ 'a.txt': 'a' }).quicksave('load');
  expect(await begin('ses_next', 'And on')).toMatch(/was loaded while this session was open.*a\.txt/);
  await hooks.dispose();
});

describe('settings', () => {
  test("uninstall leaves a .opencode folder that holds anything of the user's", () => {
    const project = machines().a.repository();
    project.quicksave('init', '--agent', 'opencode');
    project.write({
      '.opencode/.gitignore': 'node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore',
      '.opencode/package.json': '{ "dependencies": { "left-pad": "1" } }',
    });
    project.quicksave('uninstall');
    expect(readdirSync(project.at('.opencode'))).toEqual(['.gitignore', 'package.json']);
  });

  test('apply keeps comments and names what it cannot do, and import reads both files', () => {
    const tool = { command: 'tool', args: ['--fast'], env: { KEY: '{env:KEY}' } };
    const mcpServers = { tool, docs: { url: 'https://docs.example' }, db: { command: '{env:DB:-db}' } };
    const project = machines().a.repository({
      [PLAN]: JSON.stringify({ mcpServers }),
      'opencode.json': '{\n  // mine\n  "theme": "dark"\n}\n',
      'opencode.jsonc': '{ "mcp": { "docs": { "type": "remote", "url": "https://other.example" } } }',
    });
    const { warnings } = project.quicksave('plan', 'apply', '--agent', 'opencode');
    expect(warnings.join()).toMatch(/db was left out.*opencode.jsonc has its own docs/);
    expect(JSON.parse(project.read('opencode.json').replace('// mine', '"mine": 1,'))).toEqual({
      mine: 1,
      theme: 'dark',
      mcp: {
        tool: { type: 'local', command: ['tool', '--fast'], environment: tool.env },
        docs: { type: 'remote', url: 'https://docs.example' },
      },
    });
    project.write({ [PLAN]: null }).quicksave('plan', 'import');
    expect(project.read(PLAN)).toMatch(/other\.example.*--fast.*\{env:KEY\}/s);
  });

  test('a credential spelt in them does not leave', () => {
    const { project, session } = recorded();
    const mcp = { db: { type: 'local', command: ['db', '--api-key', 'k9Zq27Lm04xw'] } };
    project.write({ 'opencode.jsonc': `// Ours\n${JSON.stringify({ mcp })}` });
    session.turn('Look', 'It runs as db k9Zq27Lm04xw');
    expect(textOfSaveFile(project.export())).not.toContain('k9Zq27Lm04xw');
  });
});
