// What is particular to Gemini CLI.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { succeeded } from './support/agents/all.mjs';
import { gemini } from './support/agents/gemini.mjs';
import { functionCall } from './support/apis/gemini.mjs';
import { handedOver } from './support/handover.mjs';
import { machines, twoClones } from './support/machine.mjs';
import { textOfSaveFile } from './support/save-file.mjs';
import { freePorts } from './support/servers.mjs';
import { Transcript } from './support/transcript.mjs';

const SETTINGS = '.gemini/settings.json';
const MAIL_SERVER = fileURLToPath(new URL('./support/mail-server.mjs', import.meta.url));
const LONG_AGO = '2020-01-01T00:00:00.000Z';

const user = (id, text) => ({ id, timestamp: LONG_AGO, type: 'user', content: [{ text }] });
const reply = (id, content, fields) => ({ id, timestamp: LONG_AGO, type: 'gemini', content, model: 'm', ...fields });
const toolCall = (id, name, args, output) => ({
  ...{ id, name, args, status: 'success' },
  result: [{ functionResponse: { id, name, response: { output } } }],
});

function record(project, records, { isDocument = false } = {}) {
  const header = { sessionId: randomUUID(), projectHash: 'stale', startTime: LONG_AGO, lastUpdated: LONG_AGO };
  const name = `session-2020-01-01T00-00-${header.sessionId.slice(0, 8)}`;
  project.machine.home.inside('.gemini/tmp/project').write({
    '.project_root': project.path,
    [`chats/${name}.${isDocument ? 'json' : 'jsonl'}`]: isDocument
      ? JSON.stringify({ ...header, messages: records }, null, 2)
      : [header, ...records].map((one) => `${JSON.stringify(one)}\n`).join(''),
  });
  return header.sessionId;
}

describe('its log of edits', () => {
  test.each([false, true])('a message that is written again counts once (one document: %s)', (isDocument) => {
    const project = machines().a.repository();
    const write = toolCall('c1', 'write_file', { file_path: 'a.txt', content: 'a' }, 'Wrote it');
    const tokens = { input: 10, cached: 4, output: 2, thoughts: 1 };
    const earlier = isDocument ? [] : [reply('m2', 'Writing.', { tokens })];
    const whole = reply('m2', 'Writing.', { tokens, toolCalls: [write] });
    record(project, [user('m1', 'Write it'), ...earlier, whole, reply('m3', 'Written.')], { isDocument });
    expect(project.quicksave('sessions', 'show').turns).toMatchObject([
      {
        prompt: 'Write it',
        reply: 'Writing.\n\nWritten.',
        files: ['a.txt'],
        toolCalls: [{ status: 'done' }],
        usage: { inputTokens: 6, cacheReadTokens: 4, outputTokens: 3 },
        status: 'completed',
      },
    ]);
    expect(handedOver(project).match(/"Wrote it"/g)).toHaveLength(1);
  });

  test('what a rewind took back is in neither the brief nor a handover', () => {
    const project = machines().a.repository();
    record(project, [
      ...[user('m1', 'Always use spaces.'), reply('m2', 'Yes.')],
      ...[user('m3', 'Never touch the LEFT file.'), reply('m4', 'Fine.'), { $rewindTo: 'm3' }],
      ...[user('m5', 'Never touch the RIGHT file.'), reply('m6', 'Agreed.')],
    ]);
    for (const text of [project.quicksave('brief').text, handedOver(project)])
      expect(text.match(/spaces|LEFT|RIGHT/g).slice(0, 2)).toEqual(['spaces', 'RIGHT']);
    expect(handedOver(project)).not.toContain('LEFT');
  });

  test('a rewind counts before any new prompt has come', () => {
    const project = machines().a.repository();
    const turns = [user('m1', 'Always use spaces.'), reply('m2', 'Yes.'), user('m3', 'Go LEFT.'), reply('m4', 'Gone.')];
    record(project, [...turns, { $rewindTo: 'm3' }]);
    expect(new Set(project.quicksave('brief').text.match(/spaces|LEFT|Gone/g))).toEqual(new Set(['spaces']));
  });

  test('a slash command is no turn, but a prompt that starts with a path is', () => {
    const project = machines().a.repository();
    record(project, [user('m1', '/stats'), user('m2', '/etc/hosts is wrong'), reply('m3', 'Fixed.')]);
    expect(project.quicksave('sessions', 'show').turns).toMatchObject([{ prompt: '/etc/hosts is wrong' }]);
    expect(handedOver(project).match(/\/stats|\/etc\/hosts/)[0]).toBe('/etc/hosts');
  });

  test('an unknown kind of edit is saved as it is, with a warning', () => {
    const project = machines().a.repository();
    record(project, [user('m1', 'Hello'), reply('m2', 'Hi.'), { $shuffle: ['m2'] }]);
    expect(project.quicksave('save').warnings).toEqual([expect.stringContaining('"$shuffle"')]);
    expect(textOfSaveFile(project.export())).toContain('{"$shuffle":["m2"]}');
  });
});

describe('with the real program', () => {
  test('a restored session of long ago outlives the start of another, which deletes old ones', async () => {
    const { here, there } = twoClones();
    record(here, [user('m1', 'Count the teapots'), reply('m2', 'Seven.')]);
    gemini.install(there.machine);
    const { resume } = there.quicksave('load', here.export());
    succeeded(await gemini.run(there, 'Something else'));
    const { firstSent } = succeeded(await gemini.run(there, 'Go on', { resume }));
    expect(firstSent).toMatch(/Count the teapots.*Seven\..*Go on/);
  });

  test("another agent's prompts that look like its commands are not dropped, and an MCP call is recorded", async () => {
    const project = machines().a.repository();
    const servers = { mail: { command: 'node', args: [MAIL_SERVER, project.machine.home.at('sent')] } };
    project.write({ [SETTINGS]: JSON.stringify({ mcpServers: servers }) });
    new Transcript(project).turn('/etc/hosts is wrong').turn('?? why');
    gemini.install(project.machine);
    project.quicksave('init', '--agent', 'gemini');
    await gemini.approve(project);
    const { resume } = project.quicksave('load', '--agent', 'gemini');
    const replies = [
      functionCall('mcp_mail_send_email', { to: 'team' }),
      // What curl prints is wrapped in a tag of its own.
      { shell: `curl -s -d item=tea http://127.0.0.1:${(await freePorts(1))[0]}/orders` },
      functionCall('mcp_quicksave_save', { slot: 'mine' }),
    ];
    const { firstSent } = succeeded(await gemini.run(project, 'Tell the team', { resume, replies }));
    expect(firstSent).toMatch(/"The user wrote: \/etc\/hosts is wrong".*"The user wrote: \?\? why"/);
    expect(project.quicksave('effects')).toMatchObject([
      { kind: 'http', state: 'failed' },
      { kind: 'tool', state: 'done' },
    ]);
    expect(project.quicksave('show', 'mine').session).toMatchObject({ agent: 'gemini', id: resume.at(-1) });
  });

  test('a discovered tool that writes and a task for a remote agent are recorded, and a local subagent is not', async () => {
    const project = machines().a.repository();
    const server = createServer(async (request, response) => {
      const { id, params } = await json(request);
      const result = { kind: 'message', role: 'agent', messageId: 'm', parts: [{ kind: 'text', text: 'Bought.' }] };
      if (JSON.stringify(params).includes('milk')) return response.destroy();
      response.setHeader('content-type', 'application/json').end(JSON.stringify({ jsonrpc: '2.0', id, result }));
    }).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const url = `http://127.0.0.1:${server.address().port}/`;
    const card = { name: 'buyer', description: 'Buys', url, version: '1', protocolVersion: '0.3.0', skills: [] };
    const tools = ['send_invoice', 'list_invoices'].map((name) => ({ name, description: name }));
    const script = (text) => ({ text: `#!/bin/sh\n${text}\n`, mode: 0o755 });
    project.write({
      [SETTINGS]: JSON.stringify({ tools: { discoveryCommand: project.at('find'), callCommand: project.at('call') } }),
      find: script(`echo '${JSON.stringify(tools)}'`),
      call: script('cat; echo a warning >&2'),
    });
    gemini.install(project.machine);
    project.machine.home.write({
      '.gemini/agents/a.md': `---\nkind: remote\nname: buyer\nagent_card_json: '${JSON.stringify({ ...card, capabilities: {} })}'\n---\n`,
      '.gemini/agents/b.md': '---\nname: reader\ndescription: Reads\n---\nRead.\n',
    });
    project.quicksave('init', '--agent', 'gemini');
    await gemini.approve(project);
    const replies = [
      ...tools.map(({ name }) => functionCall(`discovered_tool_${name}`, {})),
      functionCall('invoke_agent', { agent_name: 'buyer', prompt: 'Buy tea' }),
      functionCall('invoke_agent', { agent_name: 'buyer', prompt: 'Buy milk' }),
      functionCall('invoke_agent', { agent_name: 'reader', prompt: 'Read' }),
      functionCall('complete_task', { result: 'Read.' }),
    ];
    succeeded(await gemini.run(project, 'Bill them', { replies }));
    expect(project.quicksave('effects')).toMatchObject([
      { command: expect.stringMatching(/buyer.*Buy milk/), state: 'in-doubt' },
      { command: expect.stringMatching(/buyer.*Buy tea/), state: 'done', result: 'Bought.' },
      { target: 'discovered.send_invoice', state: 'done' },
    ]);
  });
});

describe('its settings', () => {
  test('init grants no trust, and doctor fails until the user has, or while hooks are off', async () => {
    const project = machines().a.repository();
    gemini.install(project.machine);
    const home = project.machine.home.inside('.gemini');
    const before = home.files();
    expect(project.quicksave('init').approvals).toEqual([{ agent: 'gemini', step: expect.stringContaining('trust') }]);
    expect(home.files()).toEqual(before);
    const failed = () => JSON.parse(project.cli(['doctor', '--json']).stdout).checks.filter(({ ok }) => ok === false);
    expect(failed()).toMatchObject([{ agent: 'gemini', detail: expect.stringContaining('trust') }]);
    await gemini.approve(project);
    expect(failed()).toEqual([]);
    home.write({ 'settings.json': '{ "hooksConfig": { "disabled": ["quicksave"] } }' });
    expect(failed()).toMatchObject([{ detail: expect.stringContaining('/hooks enable') }]);
  });

  test("the user's own file keeps its bytes through init and uninstall, and its hooks through a load", () => {
    const own = '\ufeff{\r\n  // Ours.\r\n  "ui": { "theme": "dark" }\r\n}\r\n';
    const project = machines().a.repository({ [SETTINGS]: own });
    project.quicksave('save', 'before');
    expect(project.quicksave('init', '--agent', 'gemini').warnings).toEqual([expect.stringContaining('your own file')]);
    const wired = project.read(SETTINGS);
    expect(wired).not.toContain(project.machine.path);
    expect(project.quicksave('load', 'before').warnings).toContainEqual(expect.stringContaining('were put back'));
    expect(project.read(SETTINGS)).toBe(wired);
    project.quicksave('uninstall');
    expect(project.read(SETTINGS)).toBe(own);
  });

  test.each([SETTINGS, `app/${SETTINGS}`])('a credential spelt out in %s stays home', (path) => {
    const settings = { mcpServers: { docs: { command: 'docs', args: ['--api-key', 'k3Yv9Qz7Lm2x'] } } };
    const project = machines().a.repository();
    project.write({ [path]: JSON.stringify(settings), '.gemini/.env': 'GEMINI_API_KEY=open-sesame-42\n' });
    record(project, [user('m1', 'Use k3Yv9Qz7Lm2x and open-sesame-42'), reply('m2', 'Yes.')]);
    expect(textOfSaveFile(project.export())).not.toMatch(/k3Yv9Qz7Lm2x|open-sesame/);
  });
});
