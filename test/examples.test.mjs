// Each example runs as a user's own program, on the scripted model, and is killed midway.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { claudeEnv } from './support/claude-code.mjs';
import { twoClones } from './support/machine.mjs';
import { startModel, thinking, toolCall } from './support/model.mjs';

const inCheckout = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** `onMail` can hold an answer back for ever. */
async function startMail(onMail = () => undefined) {
  const received = [];
  const server = createServer(async (request, response) => {
    received.push(await text(request));
    await onMail(received.at(-1));
    response.end(`receipt-${received.length}`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { received, url: `http://127.0.0.1:${server.address().port}` };
}

function runner(example, mail) {
  let child;
  return {
    /** In place of an answer. */
    kill() {
      process.kill(-child.pid, 'SIGKILL');
      return new Promise(() => undefined);
    },
    async run(project, args, replies) {
      const app = project.machine.folder('app').write({
        [example]: readFileSync(inCheckout(`examples/${example}`)),
        'node_modules/quicksave': { symlink: inCheckout('') },
        'node_modules/zod': { symlink: inCheckout('node_modules/zod') },
        'node_modules/@anthropic-ai': { symlink: inCheckout('test/agents/node_modules/@anthropic-ai') },
      });
      const model = await startModel({ replies });
      const env = { ...claudeEnv(project, model.url), MODEL: 'scripted', MAIL_URL: mail().url };
      child = spawn(process.execPath, [app.at(example), ...args], { cwd: project.path, env, detached: true });
      const [stdout, stderr, [code, signal]] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        once(child, 'exit'),
      ]);
      await model.stop();
      expect(model.rejections).toEqual([]);
      return { end: signal ?? code, output: stdout + stderr, sent: JSON.stringify(model.requests.at(-1)) };
    },
  };
}

test('the plain loop carries on after a kill in a tool and one in a request, and then on another machine', async () => {
  const { here, there } = twoClones();
  const loop = runner('agent-loop.mjs', () => mail);
  const mail = await startMail((body) => body === 'two' && loop.kill());
  const send = (number, body) => toolCall('send_invoice', { number, text: body });

  const writing = [thinking('Both are due.'), toolCall('write_invoice', { number: 1, text: 'one' })];
  expect(await loop.run(here, ['Send both invoices'], [writing, [send(1, 'one'), send(2, 'two')]])).toMatchObject({
    end: 'SIGKILL',
  });
  const second = await loop.run(here, [], [loop.kill]);
  expect(second.end).toBe('SIGKILL');
  expect(second.sent).toMatch(/Send both invoices.*Both are due.*receipt-1.*It may have been sent/);
  expect(second.sent).toMatch(/IN DOUBT.*invoice-2/);

  there.quicksave('load', here.export());
  const third = await loop.run(there, [], [send(1, 'one'), 'Check the second.']);
  expect(third).toMatchObject({ end: 0, output: 'Check the second.\n110 tokens so far\n' });
  expect(third.sent.match(/receipt-1/g).length).toBeGreaterThanOrEqual(2);
  expect([mail.received, there.read('invoice-1.txt')]).toEqual([['one', 'two'], 'one']);
  expect(there.quicksave('sessions', 'show').turns).toMatchObject([{ status: 'completed', toolCalls: { length: 4 } }]);
});

test('the Claude Agent SDK program carries on after a kill, on another machine, and mails nothing twice', async () => {
  const { here, there } = twoClones();
  const mail = await startMail();
  const program = runner('claude-agent-sdk.mjs', () => mail);
  const send = (number, body) => toolCall('mcp__mail__send_invoice', { number, text: body });
  const write = toolCall('Write', { file_path: here.at('invoice-1.txt'), content: 'one' });
  // The agent writes its transcript a moment after the fact.
  const killOnceRecorded = async () => {
    await expect
      .poll(() => JSON.stringify(here.machine.home.inside('.claude/projects').files()), { timeout: 30_000 })
      .toContain('receipt-1');
    return program.kill();
  };

  const first = await program.run(here, ['Send both invoices'], [write, send(1, 'one'), killOnceRecorded]);
  expect(first).toMatchObject({ end: 'SIGKILL' });
  there.quicksave('load', here.export());
  const second = await program.run(there, [], [send(1, 'one'), send(2, 'two'), 'Both have gone.']);
  expect(second).toMatchObject({ end: 0, output: 'Both have gone.\n' });
  expect(second.sent).toMatch(/Send both invoices.*receipt-1.*Carry on where.*receipt-1.*receipt-2/);
  expect([mail.received, there.read('invoice-1.txt')]).toEqual([['one', 'two'], 'one']);
  expect(there.quicksave('list')[0]).toMatchObject({ kind: 'manual', session: { agent: 'claude-code', turns: 2 } });
});
