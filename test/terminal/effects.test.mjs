// The ledger and its guard, in each agent's terminal UI.
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { AGENTS } from '../support/agents/all.mjs';
import { claudeCode } from '../support/agents/claude-code.mjs';
import { codex } from '../support/agents/codex.mjs';
import { gemini } from '../support/agents/gemini.mjs';
import { opencode } from '../support/agents/opencode.mjs';
import { pi } from '../support/agents/pi.mjs';
import { sampleOf, testsOn } from '../support/sample.mjs';
import { startShop } from '../support/shop.mjs';
import { openTerminal, projectWith } from '../support/terminal.mjs';

const states = (project) => project.quicksave('effects').map(({ state }) => state);
const ordering = (shop, item) => `curl -s -d item=${item} ${shop.url}`;

describe.each(AGENTS.map((agent) => [agent.name, agent]))('%s', (_, agent) => {
  const inTurn = testsOn(agent, AGENTS, 2);

  inTurn('Esc on a running order saves, leaves the order in doubt, and has a retry stopped', async () => {
    const [project, shop] = [await projectWith(agent), Object.assign(await startShop(), { isHanging: true })];
    const order = { shell: `echo 1 > begun.txt; ${ordering(shop, 'tea')}` };
    const terminal = await openTerminal(agent, project, { 'Order tea': [order], 'Try again': [order] });
    await terminal.prompt('Order tea');
    await terminal.until(() => shop.orders.length === 1);
    await terminal.interrupt();
    await terminal.until(() => project.quicksave('list')[0].trigger === 'interrupt');
    expect(project.quicksave('status').unsavedFiles).toBe(0);

    await terminal.prompt('Try again');
    await terminal.untilStopped();
    expect([states(project).at(-1), shop.orders.length]).toEqual(['in-doubt', 1]);
  });

  inTurn('after its own rewind, one Enter does not order again', async () => {
    const [project, shop] = [await projectWith(agent), await startShop()];
    const [coffee, tea] = ['coffee', 'tea'].map((item) => ({ shell: ordering(shop, item) }));
    const terminal = await openTerminal(agent, project, { 'Order coffee': [coffee], 'Order both': [coffee, tea] });
    await terminal.turn('Order coffee');
    await terminal.turn('Order both');
    await terminal.rewind('Order both');
    await terminal.press('Enter');
    await terminal.untilStopped();
    await terminal.until(/stopped a repeat/);
    expect(shop.orders).toEqual(['item=coffee', 'item=coffee', 'item=tea']);
  });
});

/** The order is taken back, and its prompt cleared away. */
async function rewoundIn(agent, project, shop) {
  const steps = ['tea', 'cake'].map((item) => [`Order ${item}`, [{ shell: ordering(shop, item) }]]);
  const terminal = await openTerminal(agent, project, Object.fromEntries(steps));
  await terminal.turn('Get ready');
  await terminal.turn('Order tea');
  await terminal.rewind('Order tea');
  await terminal.press('C-u');
  return terminal;
}

test('what a rewind left behind is still guarded after a switch, and after a load of a later save', async () => {
  const [project, shop] = [await projectWith(codex, await projectWith(pi)), await startShop()];
  const terminal = await rewoundIn(pi, project, shop);
  await terminal.turn('Something else');
  await terminal.quit();
  const [later] = project.quicksave('list');
  for (const [agent, ...words] of [
    [codex, '--agent', 'codex'],
    [pi, later.id],
  ]) {
    const { resume } = project.quicksave('load', ...words);
    const replies = [{ shell: ordering(shop, 'tea') }, 'Done.'];
    expect((await agent.run(project, 'Order tea', { resume, replies })).lastSent).toMatch(/stopped a repeat/);
  }
  expect(shop.orders).toHaveLength(1);
  const ordered = project
    .quicksave('list', '--all')
    .findLast(({ prompt, trigger }) => prompt === 'Order tea' && trigger === 'turn-end');
  expect(project.quicksave('load', ordered.id).effectsSince).toEqual([]);
});

test.each(sampleOf(['pi', 'opencode']))('%s: what a rewind left behind is still guarded after /new', async (name) => {
  const agent = AGENTS.find((one) => one.name === name);
  const shop = await startShop();
  const terminal = await rewoundIn(agent, await projectWith(agent), shop);
  await terminal.type('/new');
  await terminal.until(() => !terminal.screen.includes('Get ready'));
  await terminal.prompt('Order tea');
  await terminal.untilStopped();
  expect(shop.orders).toHaveLength(1);
});

test('Claude Code: what a rewind left behind is still guarded after /clear or /exit, and no more than that', async () => {
  const [project, shop] = [await projectWith(claudeCode), await startShop()];
  const [tea, cake, jam] = ['tea', 'cake', 'jam'].map((item) => [{ shell: ordering(shop, item) }]);
  const terminal = await openTerminal(claudeCode, project, { 'Order tea': tea, 'Order cake': cake, 'Order jam': jam });
  const rewindAnd = async (command) => {
    await terminal.rewind();
    await terminal.press('C-u');
    await terminal.type(command);
  };
  await terminal.turn('Order cake');
  await terminal.turn('Order tea');
  await rewindAnd('/clear');
  await terminal.until(() => !terminal.screen.includes('Order cake'));
  await terminal.prompt('Order tea');
  await terminal.untilStopped();
  await terminal.press('Escape');
  await terminal.until(() => !claudeCode.ui.asks.test(terminal.screen));
  await terminal.turn('Order cake');
  await terminal.type('/clear');
  await terminal.until(() => !terminal.screen.includes('Order cake'));
  await terminal.turn('Order jam');
  await rewindAnd('/exit');
  await terminal.until(/shell> *\n?$/);
  const { lastSent } = await claudeCode.run(project, 'Order jam', { replies: [...jam, 'Done.'] });
  expect(lastSent).toMatch(/stopped a repeat/);
  expect(shop.orders).toEqual(['item=cake', 'item=tea', 'item=cake', 'item=jam']);
});

test('Codex: what a rewind left behind is still guarded after /quit, in a new session and after a switch', async () => {
  const [project, shop] = [await projectWith(codex, await projectWith(pi)), await startShop()];
  await (await rewoundIn(codex, project, shop)).quit();
  const replies = [{ shell: ordering(shop, 'tea') }, 'Done.'];
  const { id } = project.quicksave('save');
  expect((await codex.run(project, 'Buy some', { replies })).lastSent).toMatch(/stopped a repeat/);
  const { resume } = project.quicksave('load', id, '--agent', 'pi');
  const { lastSent } = await pi.run(project, 'Buy some', { resume, replies });
  expect([/stopped a repeat/.test(lastSent), /Order tea/.test(lastSent)]).toEqual([true, false]);
  expect(shop.orders).toHaveLength(1);
});

test.each(
  sampleOf([
    ['claude-code', 'load'],
    ['claude-code', 'fork'],
    ['codex', 'load'],
  ]),
)('%s: a rewind over what was done before a %s is guarded', async (name, way) => {
  const agent = AGENTS.find((one) => one.name === name);
  const [project, shop] = [await projectWith(agent), await startShop()];
  const terminal = await openTerminal(agent, project, { 'Order tea': [{ shell: ordering(shop, 'tea') }] });
  await terminal.turn('Order tea');
  const { id } = project.quicksave('save');
  if (way === 'load') await terminal.turn('A wrong turn');
  await terminal.quit();
  await terminal.start(way === 'load' ? project.quicksave('load', id).resume : ['claude --continue --fork-session']);
  await terminal.until(/Order tea/);
  await terminal.rewind('Order tea');
  await terminal.press('Enter');
  await terminal.untilStopped();
  expect(shop.orders).toHaveLength(1);
});

test('Claude Code: a rewind of a slash command is guarded, and so is one to a first prompt that was headless', async () => {
  const [project, shop] = [await projectWith(claudeCode), await startShop()];
  const [tea, cake] = ['tea', 'cake'].map((item) => ({ shell: ordering(shop, item) }));
  project.write({ '.claude/commands/cake.md': 'Order cake\n' });
  const { sessionId } = await claudeCode.run(project, 'Order tea', { replies: [tea, 'Done.'] });
  const steps = { 'Order tea': [tea], 'Order cake': [cake] };
  const terminal = await openTerminal(claudeCode, project, steps, { command: claudeCode.resume(sessionId) });
  await terminal.until(/Order tea/);
  await terminal.rewind();
  await terminal.press('Enter');
  await terminal.untilStopped();
  await terminal.press('Escape');
  await terminal.until(() => !claudeCode.ui.asks.test(terminal.screen));
  await terminal.turn('/cake now');
  await terminal.rewind();
  await terminal.press('Enter');
  await terminal.untilStopped(/stopped a repeat.*item=cake/s);
  expect(shop.orders).toEqual(['item=tea', 'item=cake']);
});

test('opencode: /redo brings back what /undo had left behind', async () => {
  const [project, shop] = [await projectWith(opencode), await startShop()];
  const terminal = await rewoundIn(opencode, project, shop);
  const leftBehindBy = ({ id }) => project.quicksave('load', id, '--dry-run').effectsSince.length;
  const undone = project.quicksave('save');
  await terminal.type('/redo');
  await terminal.until(() => !/reverted/.test(terminal.screen));
  await terminal.press('C-u');
  await terminal.turn('Carry on');
  expect([undone, project.quicksave('save')].map(leftBehindBy)).toEqual([1, 0]);
});

test('Gemini CLI: a second rewind is seen too, and one to a turn that a compaction kept', async () => {
  const [project, shop] = [await projectWith(gemini), await startShop()];
  const terminal = await openTerminal(gemini, project, {
    'Count to 3000': [{ shell: 'seq 3000' }],
    'Order tea': [{ shell: ordering(shop, 'tea') }, { text: 'Ordered it', inputTokens: 200_000 }],
    'Order cake': [{ shell: ordering(shop, 'cake') }],
  });
  await terminal.turn('Count to 3000');
  await terminal.prompt('Order tea');
  await terminal.until(() => /Ordered it/.test(terminal.screen) && !gemini.ui.busy.test(terminal.screen));
  await terminal.type('/compress');
  await terminal.until(/compressed/i);
  await terminal.rewind('Order tea');
  await terminal.press('C-u');
  await terminal.turn('Order cake');
  const { effectsSince } = project.quicksave('load', project.quicksave('save').id, '--dry-run');
  expect(effectsSince).toMatchObject([{ command: ordering(shop, 'tea') }]);
  await terminal.rewind('Order cake');
  await terminal.press('Enter');
  await terminal.untilStopped();
  expect(shop.orders).toEqual(['item=tea', 'item=cake']);
});

test("Claude Code: a refusal never ran, and a monitor's command gets its own outcome", async () => {
  const [project, shop] = [await projectWith(claudeCode), await startShop()];
  const permissions = { allow: ['Monitor', 'Bash(curl -s:*)', 'Bash(exit:*)'], ask: ['Bash(curl -v:*)'] };
  project.machine.home.write({ '.claude/settings.json': JSON.stringify({ permissions }) });
  const monitor = (command) => ({ call: ['Monitor', { command, description: 'order', timeout_ms: 60_000 }] });
  const terminal = await openTerminal(claudeCode, project, {
    'Order loudly': [{ shell: `curl -v -d item=cake ${shop.url}` }],
    'Watch an order': [{ call: ['ToolSearch', { query: 'select:Monitor' }] }, monitor(ordering(shop, 'tea'))],
  });
  await terminal.prompt('Order loudly');
  await terminal.answer(claudeCode.ui.asks, 'Escape');
  await terminal.until(() => states(project)[0] === 'failed');
  expect(project.quicksave('effects')[0].result).toBe('It was denied, and never ran.');

  await terminal.prompt('Watch an order');
  await terminal.until(() => states(project)[0] === 'done');
  expect([states(project), shop.orders]).toEqual([['done', 'failed'], ['item=tea']]);
});

test('Claude Code: a slow MCP call is in doubt while it runs in the background, and then has its real outcome', async () => {
  const project = await projectWith(claudeCode);
  const home = project.machine.home.write({ outbox: '' });
  const server = fileURLToPath(new URL('../support/mail-server.mjs', import.meta.url));
  const mail = { command: process.execPath, args: [server, home.at('outbox')] };
  home.write({ 'mcp.json': JSON.stringify({ mcpServers: { mail } }) });
  const tool = 'mcp__mail__send_newsletter';
  const terminal = await openTerminal(
    claudeCode,
    project,
    { 'Send it': [{ call: ['ToolSearch', { query: `select:${tool}` }] }, { call: [tool, {}] }] },
    {
      command: ['claude', '--allowedTools', tool, '--strict-mcp-config', '--mcp-config', home.at('mcp.json')],
      env: { CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS: '500' },
    },
  );
  await terminal.turn('Send it');
  expect(states(project)).toEqual(['in-doubt']);
  home.write({ 'outbox.end': '' });
  await terminal.until(() => states(project)[0] !== 'in-doubt');
  expect(project.quicksave('effects')).toMatchObject([
    { state: 'failed', result: expect.stringContaining('not found') },
  ]);
});

test('Codex: an order typed into an open shell is recorded, and is not typed again after a rewind', async () => {
  const [project, shop] = [await projectWith(codex), await startShop()];
  const typing = {
    get call() {
      const id = Number([...terminal.sent.matchAll(/session ID (\d+)/g)].at(-1)?.[1] ?? 1);
      return ['write_stdin', { session_id: id, chars: `${ordering(shop, 'tea')}\n`, yield_time_ms: 500 }];
    },
  };
  const opening = { call: ['exec_command', { cmd: 'bash', tty: true, yield_time_ms: 300 }] };
  const terminal = await openTerminal(codex, project, { 'Order tea': [opening, typing] });
  await terminal.turn('Get ready');
  await terminal.turn('Order tea');
  await terminal.until(() => states(project).length > 0);
  expect(project.quicksave('effects')).toMatchObject([{ command: ordering(shop, 'tea'), state: 'in-doubt' }]);

  await terminal.rewind();
  await terminal.turn(() => terminal.press('Enter'));
  expect(terminal.sent).toMatch(/cannot check what is typed into an open shell/);
  expect(shop.orders).toHaveLength(1);
});
