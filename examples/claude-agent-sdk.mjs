// A Claude Agent SDK program. The SDK keeps the conversation; Quicksave saves it with the files, and guards the mail.
// Kill it and start it again, here or after `quicksave export` and `quicksave load` on another machine.
//
//   npm install PATH/TO/quicksave-0.1.0.tgz @anthropic-ai/claude-agent-sdk zod
//   ANTHROPIC_API_KEY=… MAIL_URL=https://… node claude-agent-sdk.mjs 'Write and send invoices 1 and 2'
import { createSdkMcpServer, query, tool } from '@anthropic-ai/claude-agent-sdk';
import { open } from 'quicksave';
import { z } from 'zod';

const project = await open('.', { onNotice: console.warn });

const sendInvoice = tool(
  'send_invoice',
  'Mails an invoice',
  { number: z.number().int(), text: z.string() },
  async ({ number, text }) => {
    const receipt = await project.once(`invoice-${number}`, async () => {
      const response = await fetch(process.env.MAIL_URL, { method: 'POST', body: text });
      return `Status ${response.status}: ${await response.text()}`;
    });
    return { content: [{ type: 'text', text: receipt }] };
  },
);

// With no prompt, it picks up the project's last conversation.
const [prompt] = process.argv.slice(2);
const { recap } = await project.status();
const resume = !prompt && recap?.session.agent === 'claude-code' ? recap.session.id : undefined;

const options = {
  cwd: project.root,
  resume,
  permissionMode: 'acceptEdits',
  allowedTools: ['Write', 'mcp__mail__send_invoice'],
  mcpServers: { mail: createSdkMcpServer({ name: 'mail', tools: [sendInvoice], alwaysLoad: true }) },
};
for await (const message of query({ prompt: prompt ?? 'Carry on where you were cut off.', options })) {
  if (message.type !== 'result') continue;
  await project.save({ session: message.session_id });
  console.log(message.result);
}
project.close();
