// The effects ledger and its guard, with the real Claude Code and a real server.
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { openClaude, runClaude } from './support/claude-code.mjs';
import { machines, twoClones } from './support/machine.mjs';
import { toolCall } from './support/model.mjs';
import { startShop } from './support/shop.mjs';

const bash = (command, more) => toolCall('Bash', { command, ...more });
const states = (project) => project.quicksave('effects').map(({ state }) => state);

async function orderedInTurnTwo(project) {
  project.quicksave('init');
  const shop = await startShop();
  const order = `curl -s -X POST -d '{"item":"tea"}' ${shop.url}`;
  const claude = await openClaude(project);
  await claude.say('Get ready', ['Ready.']);
  await claude.say('Order tea', [bash(order), 'Ordered.']);
  await claude.close();
  return { shop, order, before: project.quicksave('sessions', 'show').turns[0].save };
}

test('after a rewind the same POST is stopped, and other repeats pass', async () => {
  const project = machines().a.repository();
  const { shop, order, before } = await orderedInTurnTwo(project);
  const { resume, effectsSince } = project.quicksave('load', before);
  expect(effectsSince).toMatchObject([{ command: order, state: 'done', result: 'order-1' }]);

  const respelt = `sh -c "env curl --request POST ${shop.url} --data '{ \\"item\\": \\"tea\\" }'"`;
  const again = await runClaude(project, 'Order tea', {
    resume,
    replies: [bash(order), bash(respelt), 'It was stopped.'],
  });
  expect(shop.orders).toHaveLength(1);
  expect(again.firstSent).toMatch(/NOT undone.*order-1/);
  expect(again.lastSent).toMatch(/Quicksave stopped a repeat.*Its result was: order-1/);
  expect(states(project)).toEqual(['failed', 'failed', 'done']);

  const coffee = order.replace('tea', 'coffee');
  await runClaude(project, 'Two coffees', { resume, replies: [bash(coffee), bash(coffee), 'Done.'] });
  await runClaude(project, 'A new day, and tea', { replies: [bash(order), 'Done.'] });
  expect(shop.orders.map((body) => JSON.parse(body).item)).toEqual(['tea', 'coffee', 'coffee', 'tea']);

  project.quicksave('effects', 'allow', effectsSince[0].id.slice(0, 8));
  await runClaude(project, 'I do want more tea', { resume, replies: [bash(order), 'Done.'] });
  expect(shop.orders).toHaveLength(5);
});

test("the guard asks through the agent's own permission prompt, and takes yes for an answer", async () => {
  const project = machines().a.repository();
  const { shop, order, before } = await orderedInTurnTwo(project);
  const { resume } = project.quicksave('load', before);
  const claude = await openClaude(project, { resume, args: ['--permission-prompt-tool', 'stdio'] });
  const asked = [];
  const answering = (answer) => ({ onPermission: (request) => asked.push(JSON.stringify(request)) && answer });

  await claude.say('Order tea', [bash(order)], answering({ behavior: 'deny', message: 'No.', interrupt: true }));
  await claude.say('On second thoughts', [bash(order), 'Ordered.'], answering({ behavior: 'allow' }));
  await claude.say('And another', [bash(order), 'Ordered.'], answering({ behavior: 'deny', message: 'No.' }));
  expect(asked).toEqual([expect.stringContaining('order-1'), expect.stringContaining('order-1')]);
  expect(shop.orders).toHaveLength(3);
  expect(states(project)).toEqual(['done', 'done', 'failed', 'done']);
});

test('a call cut off by kill -9 is in doubt, on another machine too, until the user settles it', async () => {
  const { here, there } = twoClones();
  here.quicksave('init');
  const shop = Object.assign(await startShop(), { isHanging: true });
  const order = `curl -s -d item=tea ${shop.url}`;
  const claude = await openClaude(here);
  const turn = claude.say('Order tea', [bash(order)]);
  await expect.poll(() => shop.orders, { timeout: 60_000 }).toHaveLength(1);
  await claude.kill();
  await turn;
  shop.isHanging = false;
  expect(here.quicksave('effects')).toMatchObject([{ command: order, state: 'in-doubt' }]);

  const retried = await runClaude(here, 'Try again', { replies: [bash(order), 'Stopped.'] });
  expect(retried.firstSent).toMatch(/IN DOUBT \(\w+\): curl -s -d item=tea/);
  const { resume } = there.quicksave('load', here.export());
  there.quicksave('init');
  await runClaude(there, 'Try from here', { resume, replies: [bash(order), 'Stopped.'] });
  expect(shop.orders).toHaveLength(1);
  expect(states(there)).toEqual(['failed', 'failed', 'in-doubt']);

  there.quicksave('effects', 'resolve', there.quicksave('effects')[2].id, 'failed');
  await runClaude(there, 'It never arrived', { resume, replies: [bash(order), 'Ordered.'] });
  expect(shop.orders).toHaveLength(2);
});

test('a call in the background gets its outcome when it ends', async () => {
  const project = machines().a.repository();
  project.quicksave('init');
  const shop = await startShop();
  const claude = await openClaude(project);
  await claude.say('Order tea', [
    bash(`sleep 1; curl -s -d item=tea ${shop.url}`, { run_in_background: true }),
    'Started.',
  ]);
  await expect.poll(() => states(project), { timeout: 60_000 }).toEqual(['done']);
  expect(shop.orders).toHaveLength(1);
  await claude.close();
});

test('an MCP tool that writes is recorded, and stopped after a rewind', async () => {
  const project = machines().a.repository();
  project.quicksave('init');
  const home = project.machine.home.write({ outbox: '' });
  const server = fileURLToPath(new URL('support/mail-server.mjs', import.meta.url));
  const mcpServers = { mail: { command: process.execPath, args: [server, home.at('outbox')] } };
  const args = ['--mcp-config', JSON.stringify({ mcpServers }), '--strict-mcp-config', '--allowedTools', 'mcp__mail'];
  const send = (input) => toolCall('mcp__mail__send_email', input);
  const claude = await openClaude(project, { args });
  await claude.say('Get ready', ['Ready.']);
  await claude.say('Tell Ann', [toolCall('mcp__mail__list_emails', {}), send({ to: 'ann', text: 'Hi' }), 'Sent.']);
  await claude.close();
  expect(project.quicksave('effects')).toMatchObject([
    { kind: 'tool', target: 'mail.send_email', state: 'done', result: expect.stringContaining('message-1') },
  ]);

  const { resume } = project.quicksave('load', project.quicksave('sessions', 'show').turns[0].save);
  const replies = [send({ text: 'Hi', to: 'ann' }), send({ to: 'bob', text: 'Hi' }), 'One was stopped.'];
  const again = await runClaude(project, 'Tell Ann and Bob', { resume, args, replies });
  expect(again.lastSent).toMatch(/Quicksave stopped a repeat.*message-1/);
  expect(home.read('outbox').match(/ann|bob/g)).toEqual(['ann', 'bob']);
  expect(states(project)).toEqual(['done', 'failed', 'done']);
});
