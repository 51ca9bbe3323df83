// Every tool, hook event and record type of the pinned agents is accounted for. A new pin shows here what is new.
import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { EVENTS as CLAUDE_EVENTS } from '../src/agents/claude-code/hooks.ts';
import { readTranscript } from '../src/agents/read-transcript.ts';
import { AGENTS } from '../src/agents/registry.ts';
import { CODE_MODE_MODEL, codex } from './support/agents/codex.mjs';
import { gemini } from './support/agents/gemini.mjs';
import { opencode } from './support/agents/opencode.mjs';
import { customCall } from './support/apis/responses.mjs';
import { runClaude } from './support/claude-code.mjs';
import { HookedSession, useWarmHooks } from './support/hooks.mjs';
import { machines } from './support/machine.mjs';
import { startShop } from './support/shop.mjs';

useWarmHooks();

const MAIL_SERVER = fileURLToPath(new URL('./support/mail-server.mjs', import.meta.url));
const PINNED = new URL('./agents/node_modules/', import.meta.url);
const pinned = (path) => readFileSync(new URL(path, PINNED), 'latin1');

/** The first group of each match. A pattern that finds nothing would pass every check. */
function found(text, pattern) {
  const names = [...new Set(Array.from(text.matchAll(pattern), ([, name]) => name))];
  expect(names.length, String(pattern)).toBeGreaterThan(0);
  return names;
}

/** Those that the table on the agent's page does not name. A name there may have a `*` in it. */
function unaccounted(page, names) {
  const text = readFileSync(new URL(`../docs/agents/${page}.md`, import.meta.url), 'utf8');
  const listed = found(text.split('## Tools, hooks and records')[1], /`([\w.*$-]+)`/g);
  const patterns = listed.map((name) => new RegExp(`^${name.replace(/[.$]/g, '\\$&').replace('*', '.*')}$`));
  return names.filter((name) => !patterns.some((pattern) => pattern.test(name)));
}

/** Those of the types that are warned of, out of these and one that no agent has. */
function warnedOf(name, types, recordOf) {
  const agent = AGENTS.find((one) => one.name === name);
  const isWarnedOf = (type) => readTranscript(agent, [Buffer.from(JSON.stringify(recordOf(type)))]).unknownVersion;
  return [...types, 'hologram'].filter(isWarnedOf);
}

async function wired(agent, files = {}) {
  const project = machines().a.repository({ '.gitignore': '*.csv\n', ...files });
  agent.install(project.machine);
  project.quicksave('init', '--agent', agent.name);
  await agent.approve(project);
  return project;
}

const DELETION = '*** Begin Patch\n*** Delete File: data/orders.csv\n*** End Patch';
/** Too large to be saved unless something is about to delete it. */
const ORDERS = 'tea,3\n'.repeat(400_000);

function expectOrdersBack(project) {
  expect(project.read('data/orders.csv')).toBeNull();
  const { id } = project.quicksave('list').find(({ trigger }) => trigger === 'before-destructive');
  project.quicksave('load', id, '--path', 'data/orders.csv');
  expect(project.read('data/orders.csv') === ORDERS).toBe(true);
}

describe('Claude Code', () => {
  test('its SDK lists nothing new', () => {
    const sdk = pinned('@anthropic-ai/claude-agent-sdk/sdk.d.ts');
    const listed = (name) => found(new RegExp(`const ${name}: readonly \\[.*`).exec(sdk)[0], /'(\w+)'/g);
    expect(unaccounted('claude-code', [...listed('BUILTIN_TOOL_NAMES'), ...listed('HOOK_EVENTS')])).toEqual([]);
    expect(listed('HOOK_EVENTS')).toEqual(expect.arrayContaining(Object.keys(CLAUDE_EVENTS)));

    const api = pinned('@anthropic-ai/sdk/resources/beta/messages/messages.d.ts');
    const blocks = found(/^export type BetaContentBlockParam =(.*)/m.exec(api)[1], /(\w+)/g).map(
      (name) => new RegExp(`^export interface ${name} \\{[^]*?^    type: '(\\w+)'`, 'm').exec(api)[1],
    );
    const recordOf = (type) => ({ type: 'assistant', parentUuid: null, message: { content: [{ type }] } });
    expect(warnedOf('claude-code', blocks, recordOf)).toEqual(['hologram']);
    const linked = ['user', 'assistant', 'system', 'attachment', 'progress'];
    expect(warnedOf('claude-code', linked, (type) => ({ type, parentUuid: null }))).toEqual(['hologram']);
  });

  // They are offered only with a claude.ai account, so the real program cannot call them here.
  test('its tools for services reach the ledger when they write, and only a true repeat is stopped', () => {
    const project = machines().a.repository({ 'page.html': 'one' });
    project.quicksave('init');
    const session = new HookedSession(project);
    session.start();
    session.turn('Get ready');
    const { id } = project.quicksave('save');
    const publish = ['Artifact', { file_path: project.at('page.html') }];
    const calls = [
      [...publish, {}],
      ['Artifact', { action: 'list' }],
      ['Projects', { method: 'project_write', path: 'a.md', content: 'a' }],
      ['Projects', { method: 'project_memory_read', path: 'a.md' }],
      ['RemoteTrigger', { action: 'run', trigger_id: 't1' }, { status: 200 }],
      ['RemoteTrigger', { action: 'create', body: {} }, { status: 403 }],
      ['RemoteTrigger', { action: 'list_runs', trigger_id: 't1' }],
      ['PushNotification', { message: 'Hi' }, { pushSent: false, disabledReason: 'user_present' }],
    ];
    session.prompt('Send it');
    for (const [tool_name, tool_input, tool_response] of calls) {
      expect(tool_name).toMatch(new RegExp(CLAUDE_EVENTS.PreToolUse.matcher));
      const { id: tool_use_id } = session.beginCall('', tool_name, tool_input);
      session.fire('PostToolUse', { tool_name, tool_input, tool_use_id, tool_response });
    }
    session.stop();
    session.end();
    expect(project.quicksave('effects').map(({ target, state }) => `${target} ${state}`)).toEqual([
      ...['PushNotification.send failed', 'RemoteTrigger.create failed', 'RemoteTrigger.start_run done'],
      ...['Projects.project_write done', 'Artifact.publish done'],
    ]);
    const resumed = new HookedSession(project, { id: project.quicksave('load', id).session.id });
    resumed.start('resume');
    expect(resumed.beginCall('', ...publish).ask).toContain('Artifact.publish');
    project.write({ 'page.html': 'two' });
    expect(resumed.beginCall('', ...publish).ask).toBeUndefined();
  });

  test("a command in a skill's text is recorded, and stopped only where a load left it behind", async () => {
    const shop = await startShop();
    const skill = `---\nallowed-tools: Bash\n---\nOrdered: !\`curl -s -d tea ${shop.url}\``;
    const project = machines().a.repository({ '.claude/commands/order.md': skill });
    project.quicksave('init');
    const resume = ['claude', '--resume', (await runClaude(project, 'Hello')).sessionId];
    const { id, warnings } = project.quicksave('save');
    expect(warnings).toEqual([]);
    for (const _ of [1, 2]) await runClaude(project, '/order', { resume });
    expect(project.quicksave('effects')).toMatchObject(Array(2).fill({ kind: 'http', state: 'in-doubt', exitCode: 0 }));
    await runClaude(project, '/order', { resume: project.quicksave('load', id).resume });
    expect(shop.orders).toEqual(['tea', 'tea']);
  });
});

describe('Codex', () => {
  test('it lists nothing new, and a file is saved before a patch deletes it', async () => {
    const project = (await wired(codex)).write({ 'data/orders.csv': ORDERS });
    const schemas = project.machine.folder('schemas');
    project.run('codex', ['app-server', 'generate-json-schema', '--experimental', '--out', schemas.path]);
    const { definitions } = JSON.parse(schemas.read('codex_app_server_protocol.v2.schemas.json'));
    const items = definitions.ResponseItem.oneOf.flatMap(({ properties }) => properties.type.enum);
    // `other` is what Codex makes of an item that it does not know itself, and is never written.
    expect(warnedOf('codex', items, (type) => ({ type: 'response_item', payload: { type } }))).toEqual([
      'other',
      'hologram',
    ]);
    expect(warnedOf('codex', [], (type) => ({ type, payload: {} }))).toEqual(['hologram']);
    const events = definitions.HookEventName.enum.map((name) => name[0].toUpperCase() + name.slice(1));

    const plain = await codex.run(project.machine.folder('unwired'), 'Hello');
    const replies = [customCall('exec', `await tools.apply_patch(${JSON.stringify(DELETION)})`)];
    const { requests } = await codex.run(project, 'Tidy up', { config: { model: CODE_MODE_MODEL }, replies });
    const namesIn = (tools = []) =>
      tools.flatMap((tool) =>
        tool.tools && !tool.name.startsWith('mcp__') ? namesIn(tool.tools) : (tool.name ?? tool.type),
      );
    const offered = [plain.requests[0], ...requests[0].input].flatMap(({ tools }) => namesIn(tools));
    const inScripts = found(JSON.stringify(requests[0]), /### `(\w+)`/g);
    expect(unaccounted('codex', [...events, ...offered, ...inScripts])).toEqual([]);
    expect(project.quicksave('save').warnings).toEqual([]);
    expectOrdersBack(project);
  });
});

test.each(['@earendil-works', '@mariozechner'])('pi of %s lists nothing new', (scope) => {
  const core = (path) => pinned(`${scope}/pi-coding-agent/dist/core/${path}.d.ts`);
  const tools = found(/type ToolName =.*/.exec(core('tools/index'))[0], /"(\w+)"/g);
  expect(unaccounted('pi', [...tools, ...found(core('extensions/types'), /on\(event: "(\w+)"/g)])).toEqual([]);
  expect(warnedOf('pi', found(core('session-manager'), /^ +type: "(\w+)"/gm), (type) => ({ type }))).toEqual([
    'hologram',
  ]);
  const roles = ['system', ...found(core('messages'), /role: "(\w+)"/g)];
  expect(warnedOf('pi', roles, (role) => ({ type: 'message', message: { role } }))).toEqual(['hologram']);
});

test('Gemini CLI lists nothing new', async () => {
  const project = machines().a.repository();
  gemini.install(project.machine);
  await gemini.approve(project);
  const { requests } = await gemini.run(project, 'Hello');
  const docs = (page) => pinned(`@google/gemini-cli/bundle/docs/${page}.md`);
  const offered = requests.at(-1).tools[0].functionDeclarations.map(({ name }) => name);
  const documented = [
    ...found(docs('reference/tools'), /^\| \[`(\w+)`/gm),
    ...found(docs('hooks/reference'), /^### `(\w+)`/gm),
  ];
  expect(unaccounted('gemini', [...offered, ...documented])).toEqual([]);
  expect(project.quicksave('save').warnings).toEqual([]);

  const bundle = readdirSync(new URL('@google/gemini-cli/bundle', PINNED))
    .filter((name) => name.startsWith('chunk-'))
    .map((name) => pinned(`@google/gemini-cli/bundle/${name}`))
    .find((text) => text.includes('$rewindTo'));
  const edits = found(bundle, /appendRecord\(\{\s*\$(\w+)/g);
  expect(warnedOf('gemini', edits, (edit) => ({ [`$${edit}`]: {} }))).toEqual(['hologram']);
  const types = ['user', 'gemini', 'info', 'warning', 'error'];
  expect(warnedOf('gemini', types, (type) => ({ id: 'm1', type }))).toEqual(['hologram']);
});

test("opencode lists nothing new, a script's calls reach the ledger, and a file is saved before a patch deletes it", async () => {
  const mcp = { mail: { type: 'local', command: ['node', MAIL_SERVER, 'outbox'] } };
  const project = (await wired(opencode, { 'opencode.json': JSON.stringify({ mcp }) })).write({
    'data/orders.csv': ORDERS,
  });
  const [{ home, env }, name] = [project.machine, '.config/opencode/opencode.json'];
  // Only OpenAI's models are given the tool for patches.
  home.write({ [name]: home.read(name).replaceAll('scripted', 'gpt-5') });
  env.OPENCODE_EXPERIMENTAL_CODE_MODE = 'true';
  const replies = [
    { tool: 'execute', input: { code: 'return await tools.mail.send_email({ to: "ada" })' } },
    { tool: 'apply_patch', input: { patchText: DELETION } },
  ];
  const { requests } = await opencode.run(project, 'Tidy up', { replies });
  const offered = requests[0].tools.map((tool) => tool.function.name);
  const program = pinned(`opencode-${process.platform}-${process.arch}/bin/opencode`);
  expect(unaccounted('opencode', [...offered, ...found(program, /yield\*[\w.]+\.trigger\("([\w.]+)"/g)])).toEqual([]);
  const parts = found(program, /identifier:"(\w+)Part"/g).map((part) => part.replace(/\B[A-Z]/g, '-$&').toLowerCase());
  expect(warnedOf('opencode', parts, (type) => ({ info: { role: 'user' }, parts: [{ type }] }))).toEqual(['hologram']);
  expect(project.quicksave('effects')).toMatchObject([
    { target: 'mail.send_email', state: 'done', result: 'message-1' },
  ]);
  expectOrdersBack(project);
});
