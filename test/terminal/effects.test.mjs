// The ledger and its guard, in each agent's terminal UI.
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { AGENTS } from '../support/agents/all.mjs';
import { claudeCode } from '../support/agents/claude-code.mjs';
import { codex } from '../support/agents/codex.mjs';
import { startShop } from '../support/shop.mjs';
import { openTerminal, projectWith } from '../support/terminal.mjs';

const states = (project) => project.quicksave('effects').map(({ state }) => state);
const ordering = (shop, item) => `curl -s -d item=${item} ${shop.url}`;

describe.each(AGENTS.map((agent) => [agent.name, agent]))('%s', (_, agent) => {
  test('Esc on a running order saves, leaves the order in doubt, and has a retry stopped', async () => {
    const [project, shop] = [await projectWith(agent), Object.assign(await startShop(), { isHanging: true })];
    const order = { shell: `echo 1 > begun.txt; ${ordering(shop, 'tea')}` };
    const terminal = await openTerminal(agent, project, { 'Order tea': [order], 'Try again': [order] });
    await terminal.type('Order tea');
    await terminal.until(() => shop.orders.length === 1);
    await terminal.interrupt();
    await terminal.until(() => project.quicksave('list')[0].trigger === 'interrupt');
    expect(project.quicksave('status').unsavedFiles).toBe(0);

    await terminal.type('Try again');
    await terminal.untilStopped();
    expect([states(project).at(-1), shop.orders.length]).toEqual(['in-doubt', 1]);
  });

  test('after its own rewind, one Enter does not order again', async () => {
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

test("Claude Code: a refusal never ran, and a monitor's command gets its own outcome", async () => {
  const [project, shop] = [await projectWith(claudeCode), await startShop()];
  const permissions = { allow: ['Monitor', 'Bash(curl -s:*)', 'Bash(exit:*)'], ask: ['Bash(curl -v:*)'] };
  project.machine.home.write({ '.claude/settings.json': JSON.stringify({ permissions }) });
  const monitor = (command) => ({ call: ['Monitor', { command, description: 'order', timeout_ms: 60_000 }] });
  const terminal = await openTerminal(claudeCode, project, {
    'Order loudly': [{ shell: `curl -v -d item=cake ${shop.url}` }],
    'Watch an order': [{ call: ['ToolSearch', { query: 'select:Monitor' }] }, monitor(ordering(shop, 'tea'))],
  });
  await terminal.type('Order loudly');
  await terminal.answer(claudeCode.ui.asks, 'Escape');
  await terminal.until(() => states(project)[0] === 'failed');
  expect(project.quicksave('effects')[0].result).toBe('It was denied, and never ran.');

  await terminal.type('Watch an order');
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
