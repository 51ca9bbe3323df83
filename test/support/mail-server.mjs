// A stdio MCP server with a tool that writes and one that reads. What it sends goes to the file that it is given.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const [outbox] = process.argv.slice(2);
const countSent = () => readFileSync(outbox, 'utf8').split('\n').length - 1;

const TOOLS = {
  send_email(input) {
    appendFileSync(outbox, `${JSON.stringify(input)}\n`);
    return `message-${countSent()}`;
  },
  /** It fails once the file `OUTBOX.end` is there. */
  async send_newsletter() {
    appendFileSync(outbox, 'newsletter\n');
    while (!existsSync(`${outbox}.end`)) await sleep(50);
    throw new Error('The list was not found.');
  },
  list_emails: () => `${countSent()} sent`,
};

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'mail', version: '1.0.0' },
  }),
  'tools/list': () => ({ tools: Object.keys(TOOLS).map((name) => ({ name, inputSchema: { type: 'object' } })) }),
  async 'tools/call'({ name, arguments: input }) {
    try {
      return { content: [{ type: 'text', text: await TOOLS[name](input) }] };
    } catch ({ message }) {
      return { content: [{ type: 'text', text: message }], isError: true };
    }
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const answer = METHODS[method]
    ? { result: await METHODS[method](params) }
    : { error: { code: -32601, message: 'Method not found' } };
  process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', id, ...answer })}\n`);
}
