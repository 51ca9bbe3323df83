// What is particular to pi, under both of its package names.
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { succeeded } from './support/agents/all.mjs';
import { pi, renamedPi } from './support/agents/pi.mjs';
import { handedOver } from './support/handover.mjs';
import { machines, twoClones } from './support/machine.mjs';
import { rewriteSaveFile, textOfSaveFile } from './support/save-file.mjs';
import { startShop } from './support/shop.mjs';

const EXTENSION = '.pi/extensions/quicksave.js';
const PLAN = '.quicksave/workspace.yaml';
const MAIL_SERVER = fileURLToPath(new URL('./support/mail-server.mjs', import.meta.url));
const TOKEN = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;
const START = Date.parse('2026-01-01T00:00:00Z');

const text = (words) => ({ type: 'text', text: words });
const message = (fields, own) => ({ type: 'message', message: fields, ...own });
const user = (words, own) => message({ role: 'user', content: [text(words)], timestamp: Date.now() }, own);
const usage = { input: 10, output: 2, cacheRead: 3, cacheWrite: 4, totalTokens: 19, cost: { total: 0 } };
const assistant = (content, stopReason = 'stop', own = {}) =>
  message({ role: 'assistant', content, stopReason, usage, api: 'gone', provider: 'gone', model: 'old' }, own);
const reply = (words, own) => assistant([text(words)], 'stop', own);
const call = (id, name, input) => assistant([{ type: 'toolCall', id, name, arguments: input }], 'toolUse');
const result = (toolCallId, words, isError = false) =>
  message({ role: 'toolResult', toolCallId, toolName: 'bash', content: [text(words)], isError });

const sessionFolder = ({ path }) => `.pi/agent/sessions/--${path.slice(1).replaceAll('/', '-')}--`;

/** Entry N has the id `eN`, and hangs from the one before unless it says otherwise. Version 1 has no links. */
function record(project, entries, { version = 3, ending = '', folder = sessionFolder(project) } = {}) {
  const id = randomUUID();
  const header = { type: 'session', version: version > 1 ? version : undefined, id, cwd: project.path };
  const lines = [header, ...entries].map((entry, at) => {
    const links = version > 1 && at > 0 && { id: `e${at}`, parentId: at === 1 ? null : `e${at - 1}` };
    return `${JSON.stringify({ type: entry.type, ...links, timestamp: new Date(START + at * 1000), ...entry })}\n`;
  });
  project.machine.home.write({ [`${folder}/2026-01-01T00-00-00-000Z_${id}.jsonl`]: lines.join('') + ending });
  return id;
}

function fileOf(project, id) {
  const folder = project.machine.home.at(sessionFolder(project));
  const name = readdirSync(folder).find((one) => one.endsWith(`_${id}.jsonl`));
  return readFileSync(join(folder, name), 'utf8');
}

async function wired(agent, files) {
  const project = machines().a.repository(files);
  agent.install(project.machine);
  project.quicksave('init');
  await agent.approve(project);
  return project;
}

describe('reading', () => {
  test('turns have their calls, files, usage and ending, and a steering message stays in its turn', () => {
    const project = machines().a.repository();
    record(project, [
      user('Fix it'),
      call('c1', 'write', { path: 'a.txt', content: 'a' }),
      result('c1', 'Wrote'),
      message({ role: 'user', content: 'And be quick', timestamp: START + 2500 }),
      call('c2', 'bash', { command: 'npm test' }),
      result('c2', 'Command exited with code 1', true),
      reply('It fails.'),
      user('Again'),
      assistant([{ type: 'toolCall', id: 'c3', name: 'bash', arguments: {} }], 'aborted'),
      user('Once more'),
      assistant([], 'error'),
      { type: 'session_info', name: 'Repairs' },
    ]);
    const { turns, title } = project.quicksave('sessions', 'show');
    expect(title).toBe('Repairs');
    expect(turns).toMatchObject([
      {
        status: 'completed',
        reply: 'It fails.',
        remarks: ['And be quick'],
        files: ['a.txt'],
        toolCalls: [{ status: 'done' }, { target: 'npm test', status: 'failed' }],
        usage: { inputTokens: 30, outputTokens: 6, cacheReadTokens: 9, cacheWriteTokens: 12 },
      },
      { status: 'interrupted', toolCalls: [] },
      { status: 'failed' },
    ]);
  });

  test('a branch that was left is in neither the brief nor a handover', () => {
    const project = machines().a.repository();
    record(project, [
      user('Always use spaces.'),
      reply('Yes.'),
      { type: 'model_change', provider: 'gone', modelId: 'other' },
      user('Never touch the LEFT file.'),
      reply('Fine.'),
      { type: 'branch_summary', parentId: 'e2', summary: 'A dead end' },
      user('Never touch the RIGHT file.'),
      reply('A WITHDRAWN answer.'),
      { type: 'context_edit', targetId: 'e8', replacement: { content: 'An amended answer.' } },
    ]);
    project.quicksave('save');
    const brief = project.quicksave('brief').text;
    expect([brief.includes('RIGHT'), brief.includes('LEFT')]).toEqual([true, false]);
    const handed = handedOver(project);
    expect(handed).toMatch(/Always use spaces.*A dead end.*RIGHT.*An amended answer/s);
    expect(handed).not.toMatch(/LEFT/);
  });

  test.each([
    [1, { firstKeptEntryIndex: 3 }],
    [3, { firstKeptEntryId: 'e3' }],
  ])('in format %i, a handover has the summary and then what the compaction kept', (version, kept) => {
    const project = machines().a.repository();
    const compaction = { type: 'compaction', summary: 'THE GIST', ...kept };
    const before = [user('One'), reply('FORGOTTEN'), user('Two'), reply('KEPT')];
    record(project, [...before, compaction, user('Three'), reply('LATER')], { version });
    expect(project.quicksave('sessions', 'show').boundaries).toMatchObject([{ afterTurn: 2, summary: 'THE GIST' }]);
    const [conversation] = handedOver(project).split('LATER');
    expect(conversation).toMatch(/THE GIST.*KEPT.*Three/s);
    expect(conversation).not.toContain('FORGOTTEN');
  });

  test('a newer format is saved as it is, with a warning', () => {
    const { here, there } = twoClones();
    const id = record(here, [user('Hello'), { type: 'novelty', data: 1 }], { version: 4 });
    expect(here.quicksave('save').warnings).toEqual([expect.stringContaining('pi with "novelty" records')]);
    there.quicksave('load', here.export());
    expect(fileOf(there, id)).toBe(fileOf(here, id).replace(here.path, there.path));
  });

  test('a session is found by its header, in a chosen folder, and as the caller', () => {
    const { a } = machines();
    const [project, lookAlike] = [a.repository(undefined, 'a-b/c'), a.repository(undefined, 'a/b-c')];
    const first = record(project, [user('Mine')]);
    record(lookAlike, [user('Not mine')]);
    a.home.write({ '.pi/agent/settings.json': '{ "sessionDir": "~/talks" }' });
    const second = record(project, [user('Mine too')], { folder: 'talks' });
    expect(project.quicksave('sessions').map(({ id }) => id)).toEqual(expect.arrayContaining([first, second]));
    expect(project.quicksave('sessions')).toHaveLength(2);
    const env = { PI_SESSION_FILE: a.home.at(sessionFolder(project), `2026-01-01T00-00-00-000Z_${first}.jsonl`) };
    expect(JSON.parse(project.cli(['save', '--json'], { env }).stdout).session.id).toBe(first);
  });
});

describe('restoring', () => {
  test("with the project's own sessionDir, a rewind leaves pi's file whole and prints a command that finds the new one", async () => {
    const { a } = machines();
    renamedPi.install(a);
    const project = a.repository({ '.pi/settings.json': '{ "sessionDir": ".pi/sessions" }' });
    await renamedPi.approve(project);
    const { sessionId } = await renamedPi.run(project, 'Kept');
    const { id } = project.quicksave('save');
    await renamedPi.run(project, 'Taken back', { resume: renamedPi.resume(sessionId) });
    const before = project.files();
    const { resume } = project.quicksave('load', id);
    expect(project.files()).toEqual(before);
    const { firstSent } = await renamedPi.run(project, 'Again', { resume });
    expect(firstSent.match(/Kept|Taken back|Again/g)).toEqual(['Kept', 'Again']);
  });

  test('the oldest format, with a torn last line and a provider that is gone, survives two resumes', async () => {
    const { here, there } = twoClones();
    record(here, [user('The FIRST prompt'), reply('Yes.')], { version: 1, ending: '{"type":"message","mess' });
    const { resume, session } = there.quicksave('load', here.export());
    expect(fileOf(there, session.id)).toMatch(/\}\n$/);
    pi.install(there.machine);
    await pi.run(there, 'Second', { resume });
    const { ok, lastSent } = await pi.run(there, 'Third', { resume, replies: [{ shell: 'pwd' }] });
    expect(ok).toBe(true);
    expect(lastSent).toMatch(/FIRST prompt.*Second.*Third.*other place/);
  });

  test('signed reasoning keeps its bytes, unless it holds a secret', () => {
    const { here, there } = twoClones();
    const signed = { type: 'thinking', thinking: `I will read ${here.path}/a`, thinkingSignature: TOKEN };
    const leaking = { type: 'thinking', thinking: `The key is ${TOKEN}`, thinkingSignature: 'c2lnbmVk' };
    const id = record(here, [user('Go'), assistant([signed, leaking, text(`I read ${here.path}/a`)])]);
    there.quicksave('load', here.export());
    expect(JSON.parse(fileOf(there, id).split('\n')[2]).message.content).toEqual([
      signed,
      text(expect.stringContaining('held a secret')),
      text(`I read ${there.path}/a`),
    ]);
  });

  test("a save file's session id cannot name a path", () => {
    const { here, there } = twoClones();
    record(here, [user('Go'), reply('Yes.')]);
    const hostile = rewriteSaveFile(here.export(), ({ manifests }) => {
      for (const manifest of Object.values(manifests)) if (manifest.agent === 'pi') manifest.id = '../../x';
    });
    expect(there.failure('load', hostile)).toMatchObject({ exit: 4, message: expect.stringContaining('session id') });
  });
});

describe('the extension', () => {
  test('the renamed pi needs trust, which init and doctor ask for and never grant', async () => {
    const project = machines().a.repository();
    renamedPi.install(project.machine);
    expect(project.cli(['init']).stdout).toContain('/trust');
    expect(project.cli(['doctor'])).toMatchObject({ code: 1, stdout: expect.stringContaining('/trust') });
    expect(project.machine.home.read('.pi/agent/trust.json')).toBeNull();
    await renamedPi.approve(project);
    expect(project.cli(['doctor'])).toMatchObject({ code: 0, stdout: expect.stringContaining('fired the hook') });
  });

  test('the older pi has no trust step, and asks its user before a repeat', async () => {
    const project = machines().a.repository();
    pi.install(project.machine);
    expect(project.cli(['init']).stdout).not.toContain('/trust');
    const shop = await startShop();
    const order = { shell: `curl -s -d tea ${shop.url}` };
    const prompts = (...all) => all.map((prompt) => ({ type: 'prompt', message: prompt }));
    await pi.converse(project, prompts('Get ready', 'Order'), { replies: ['Ready.', order] });
    const { resume } = project.quicksave('load', project.quicksave('sessions', 'show').turns[0].save);

    const [asked, answers] = [[], [false, true]];
    const onConfirm = (dialog) => asked.push(dialog.message) && answers.shift();
    await pi.converse(project, prompts('Order'), { resume, replies: [order, order], onConfirm });
    expect(asked).toEqual([expect.stringContaining('order-1'), expect.stringContaining('order-1')]);
    expect(shop.orders).toHaveLength(2);
    expect(project.quicksave('effects').map(({ state }) => state)).toEqual(['done', 'failed', 'done']);
    expect(project.quicksave('sessions', 'show').turns[1].toolCalls).toMatchObject([
      { denied: true },
      { status: 'done' },
    ]);
  });

  test('after a compaction in the middle of a turn, the very next request has the brief', async () => {
    const project = await wired(renamedPi);
    const replies = [{ shell: 'true' }, { shell: 'true', inputTokens: 199_000 }, { shell: 'true' }, 'Done.'];
    const { ok, requests } = await renamedPi.run(project, 'Never use tabs.', { replies });
    expect(ok).toBe(true);
    expect(requests).toHaveLength(4);
    for (const request of requests.slice(2))
      expect(JSON.stringify(request)).toMatch(/SUMMARY.*The conversation was compacted.*Never use tabs/);
  });

  test("the renamed pi gets our MCP server and the plan's, whose effects are recorded", async () => {
    const plan = { mcpServers: { mail: { command: 'node', args: [MAIL_SERVER, 'outbox'] } } };
    const project = await wired(renamedPi, { [PLAN]: JSON.stringify(plan) });
    project.write({ '.pi/mcp.json': '{ "mcpServers": { "mail": { "exposure": "direct" } } }' });
    project.quicksave('plan', 'apply', '--agent', 'pi');
    const replies = [
      { tool: 'mcp__mail__send_email', input: { to: 'ann' } },
      { tool: 'mcp__quicksave__save', input: { slot: 'sent' } },
    ];
    const { sessionId } = await renamedPi.run(project, 'Write to Ann', { replies });
    expect(project.quicksave('effects')).toMatchObject([{ state: 'done', result: 'message-1' }]);
    expect(project.quicksave('show', 'sent').session).toMatchObject({ agent: 'pi', id: sessionId });
  });

  test('with Quicksave gone, pi works on and says so once', async () => {
    const project = await wired(renamedPi);
    project.machine.home.write({ '.config/quicksave': null });
    const { ok, output } = await renamedPi.run(project, 'Go', { replies: [{ shell: 'echo made > made' }] });
    expect([ok, project.read('made')]).toEqual([true, 'made\n']);
    expect(output.match(/may not be saving/g)).toHaveLength(1);
  });

  test("a file of the user's under its name is neither replaced nor removed", () => {
    const project = machines().a.repository({ [EXTENSION]: '// mine\n' });
    expect(project.failure('init', '--agent', 'pi').message).toContain("is not Quicksave's");
    project.quicksave('uninstall');
    expect(project.read(EXTENSION)).toBe('// mine\n');
  });

  test('a linked worktree does not pass for wired, and one that a load makes is wired', async () => {
    const project = machines().a.repository();
    project.quicksave('init', '--agent', 'pi');
    expect(project.cli(['status']).stdout).toMatch(/Autosave +needs attention\n +pi: It skips the hooks/);
    await pi.approve(project);
    project.git('worktree', 'add', '--quiet', '../linked');
    expect(project.cli(['status']).stdout).toMatch(/Autosave +on, for pi/);
    expect(project.machine.folder('linked').cli(['status']).stdout).not.toContain('for pi');

    succeeded(await pi.run(project, 'Hello'));
    const { resume } = project.quicksave('load', '--worktree', '../beside');
    const beside = project.machine.folder('beside');
    await pi.approve(beside);
    succeeded(await pi.run(beside, 'Write one', { resume, replies: [{ shell: 'echo 1 > one.txt' }] }));
    expect(beside.quicksave('status')).toMatchObject({ autosave: ['pi'], unsavedFiles: 0 });
  });
});

describe('MCP settings', () => {
  test('apply writes what pi can say, import reads it back, and both name the rest', () => {
    const servers = {
      docs: { url: 'https://docs.example/mcp', headers: { Authorization: 'Bearer {env:DOCS_TOKEN}' } },
      tool: { command: 'tool', env: { PRICE: '!$5' } },
    };
    const beyond = { old: { url: 'https://old.example', transport: 'sse' }, db: { command: 'db', args: ['{env:DB}'] } };
    const project = machines().a.repository({ [PLAN]: JSON.stringify({ mcpServers: { ...servers, ...beyond } }) });
    pi.install(project.machine);
    expect(project.quicksave('plan', 'apply', '--agent', 'pi').warnings.join()).toMatch(/old was.*db was.*has no MCP/);
    const { mcpServers } = JSON.parse(project.read('.pi/mcp.json'));
    expect(mcpServers).toEqual({
      docs: { url: servers.docs.url, headers: { Authorization: `Bearer \${DOCS_TOKEN}` } },
      tool: { command: 'tool', env: { PRICE: '$!$$5' } },
    });

    const run = { command: 'run', env: { KEY: '!pass show key' } };
    project.write({ [PLAN]: null, '.pi/mcp.json': JSON.stringify({ mcpServers: { ...mcpServers, run } }) });
    expect(project.quicksave('plan', 'import', '.pi/mcp.json').dropped).toMatchObject([{ key: 'mcpServers.run' }]);
    expect(project.quicksave('plan', 'apply', '--agent', 'pi').changes).toEqual([]);
  });

  test('a credential spelt in them does not leave', () => {
    const project = machines().a.repository();
    const mcpServers = { db: { command: 'db', args: ['--api-key', 'k9Zq27Lm04xw'] } };
    project.write({ '.pi/mcp.json': JSON.stringify({ mcpServers }) });
    record(project, [user('Look'), call('c1', 'bash', { command: 'ps' }), result('c1', 'db k9Zq27Lm04xw')]);
    expect(textOfSaveFile(project.export())).not.toContain('k9Zq27Lm04xw');
  });
});
