// An agent loop of your own. Kill it at any point and start it again: it carries on, and mails nothing twice.
//
//   npm install PATH/TO/quicksave-0.1.0.tgz @anthropic-ai/sdk
//   ANTHROPIC_API_KEY=… MODEL=… MAIL_URL=https://… node agent-loop.mjs 'Write and send invoices 1 and 2'
import { writeFile } from 'node:fs/promises';
import Anthropic from '@anthropic-ai/sdk';
import { InDoubtError, open } from 'quicksave';

const project = await open('.', { onNotice: console.warn });
const session = await project.sessions.open('invoices');
// Money that was spent stays spent, so this does not rewind.
const spent = await project.bucket({ name: 'tokens', version: 1, rewinds: false, travels: false });

const TOOLS = {
  async write_invoice({ number, text }) {
    await writeFile(`invoice-${Number(number)}.txt`, text);
    return 'Written.';
  },
  send_invoice: ({ number, text }) =>
    project.once(`invoice-${number}`, async () => {
      const response = await fetch(process.env.MAIL_URL, { method: 'POST', body: text });
      return `Status ${response.status}: ${await response.text()}`;
    }),
};
const input_schema = {
  type: 'object',
  properties: { number: { type: 'integer' }, text: { type: 'string' } },
  required: ['number', 'text'],
};

async function resultOf({ name, input }) {
  try {
    return { text: await TOOLS[name](input) };
  } catch (error) {
    const text = error instanceof InDoubtError ? 'It may have been sent. Ask the user to check.' : error.message;
    return { text, isError: true };
  }
}

function toAnthropic(messages) {
  const sent = [];
  for (const { role, text, native, id, isError, calls = [] } of messages) {
    const side = role === 'assistant' ? role : 'user';
    if (sent.at(-1)?.role !== side) sent.push({ role: side, content: [] });
    const { content } = sent.at(-1);
    if (role === 'tool') content.push({ type: 'tool_result', tool_use_id: id, content: text, is_error: isError });
    else if (native) content.push(...native);
    else {
      // A user's message has no native form, nor has one that another agent wrote.
      if (text) content.push({ type: 'text', text });
      content.push(...calls.map((call) => ({ type: 'tool_use', id: call.id, name: call.name, input: call.input })));
    }
  }
  return sent;
}

async function askModel(messages) {
  const brief = await session.brief();
  const { MODEL: model } = process.env;
  await session.snapshot({ model, sections: brief.sections });
  const tools = Object.keys(TOOLS).map((name) => ({ name, input_schema }));
  const request = { model, max_tokens: 4000, system: brief.text, tools, messages: toAnthropic(messages) };
  const { content, usage } = await new Anthropic().messages.stream(request).finalMessage();
  await spent.update('total', (total = 0) => total + usage.input_tokens + usage.output_tokens);
  return {
    role: 'assistant',
    text: content.map((block) => block.text ?? '').join(''),
    calls: content.filter(({ type }) => type === 'tool_use').map(({ id, name, input }) => ({ id, name, input })),
    usage: { inputTokens: usage.input_tokens, outputTokens: usage.output_tokens },
    native: content,
  };
}

// With no prompt, it picks up where it stopped.
if (process.argv[2]) await session.append({ role: 'user', text: process.argv[2] });
for (;;) {
  for (const call of await session.openCalls())
    await session.append({ role: 'tool', id: call.id, ...(await resultOf(call)) });
  const messages = await session.messages();
  if (messages.length === 0 || messages.at(-1).role === 'assistant') {
    console.log(messages.at(-1)?.text ?? 'Give a prompt.');
    break;
  }
  await session.append(await askModel(messages));
}
console.log(`${(await spent.get('total')) ?? 0} tokens so far`);
project.close();
