import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json, text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { machines } from './support/machine.mjs';

const EXAMPLE = fileURLToPath(new URL('../examples/langgraph-agent.mjs', import.meta.url));
const call = (id, name, args) => ({ id, type: 'function', function: { name, arguments: JSON.stringify(args) } });

test('the LangGraph example is killed inside a node, carries on, and publishes once', async () => {
  const folder = machines().a.repository();
  // Writing to a pipe that nobody reads holds the node up, after it has published.
  folder.run('mkfifo', ['second.txt']);
  const script = [
    { content: null, tool_calls: [call('1', 'write_file', { name: 'first.txt', text: 'one' })] },
    {
      content: null,
      tool_calls: [
        call('2', 'publish', { name: 'first.txt' }),
        call('3', 'write_file', { name: 'second.txt', text: 'two' }),
      ],
    },
    { content: 'All done.' },
  ];
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push((await json(request)).messages);
    response.end(JSON.stringify({ choices: [{ message: script[requests.length - 1] }] }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close());
  const env = { ...folder.machine.env, OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}` };
  const start = () => {
    const agent = spawn(process.execPath, [EXAMPLE, 'Write and publish'], {
      cwd: folder.path,
      env,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    onTestFinished(() => agent.kill('SIGKILL'));
    return agent;
  };

  const killed = start();
  const patience = { timeout: 120_000, interval: 100 };
  await expect.poll(() => folder.read('published.log'), patience).toBe('first.txt\n');
  await expect.poll(() => folder.quicksave('effects'), patience).toMatchObject([{ state: 'done' }]);
  killed.kill('SIGKILL');
  await once(killed, 'exit');
  folder.write({ 'second.txt': null });

  expect(await text(start().stdout)).toBe('All done.\n');
  expect(['first.txt', 'second.txt', 'published.log'].map((name) => folder.read(name))).toEqual([
    'one',
    'two',
    'first.txt\n',
  ]);
  expect(requests).toHaveLength(script.length);
  expect(requests.at(-1)).toEqual([
    { role: 'user', content: 'Write and publish' },
    { role: 'assistant', content: '', tool_calls: script[0].tool_calls },
    { role: 'tool', tool_call_id: '1', content: 'Written.' },
    { role: 'assistant', content: '', tool_calls: script[1].tool_calls },
    { role: 'tool', tool_call_id: '2', content: 'Published.' },
    { role: 'tool', tool_call_id: '3', content: 'Written.' },
  ]);
});
