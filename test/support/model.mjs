// A scripted Messages API on loopback. Like the real one, it rejects a history that breaks the documented rules.
import { createHash, randomUUID } from 'node:crypto';
import { hasHalfSurrogate, nextReply, refusal, serve } from './apis/server.mjs';

const signatureOf = (text) => `signed-${createHash('sha256').update(text).digest('base64')}`;

export const thinking = (text, signature = signatureOf(text)) => ({ type: 'thinking', thinking: text, signature });
export const toolCall = (name, input) => ({
  type: 'tool_use',
  id: `toolu_${randomUUID().replaceAll('-', '')}`,
  name,
  input,
});
export const blocksOf = ({ content }) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content);

function firstFault(messages) {
  let unanswered = [];
  const ids = new Set();
  for (const message of messages.filter(({ role }) => role !== 'system')) {
    const blocks = blocksOf(message);
    if (blocks.length === 0) return 'a message has no content';
    if (blocks.some(({ type, text }) => type === 'text' && text.trim() === '')) return 'a text block is empty';
    for (const { id, name, input } of blocks.filter(({ type }) => type === 'tool_use')) {
      if (!/^[\w-]+$/.test(id) || ids.has(id)) return `the tool_use id ${id} is illegal or used twice`;
      if (!/^[\w-]{1,128}$/.test(name)) return `the tool name ${name} is illegal`;
      if (input?.constructor !== Object) return 'the input of a tool_use is not an object';
      ids.add(id);
    }
    if (blocks.some((block) => block.is_error && !block.content?.length)) return 'an error result has no content';
    const answered = blocks.filter(({ type }) => type === 'tool_result').map((block) => block.tool_use_id);
    if (answered.toSorted().join() !== unanswered.toSorted().join())
      return 'tool_use and tool_result blocks do not pair up';
    unanswered = blocks.filter(({ type }) => type === 'tool_use').map(({ id }) => id);
    const isAltered = ({ type, thinking: text, signature }) =>
      type === 'thinking' && (!signature || (signature.startsWith('signed-') && signature !== signatureOf(text)));
    if (blocks.some(isAltered)) return 'Invalid `signature` in `thinking` block';
  }
  return hasHalfSurrogate(messages) ? 'the request holds half of a surrogate pair' : null;
}

function* events(model, content) {
  const usage = { input_tokens: content[0].inputTokens ?? 50, output_tokens: 5 };
  yield {
    type: 'message_start',
    message: {
      id: `msg_${randomUUID()}`,
      type: 'message',
      role: 'assistant',
      model,
      content: [],
      stop_reason: null,
      usage,
    },
  };
  for (const [index, { inputTokens: _, ...block }] of content.entries()) {
    const [blank, ...deltas] = {
      text: [{ text: '' }, { type: 'text_delta', text: block.text }],
      tool_use: [{ input: {} }, { type: 'input_json_delta', partial_json: JSON.stringify(block.input) }],
      thinking: [
        { thinking: '', signature: '' },
        { type: 'thinking_delta', thinking: block.thinking },
        { type: 'signature_delta', signature: block.signature },
      ],
    }[block.type];
    yield { type: 'content_block_start', index, content_block: { ...block, ...blank } };
    for (const delta of deltas) yield { type: 'content_block_delta', index, delta };
    yield { type: 'content_block_stop', index };
  }
  yield {
    type: 'message_delta',
    delta: { stop_reason: content.at(-1).type === 'tool_use' ? 'tool_use' : 'end_turn' },
    usage,
  };
  yield { type: 'message_stop' };
}

/** A reply is text, a block, a list of those, or a function from the request to one. A block may claim `inputTokens`. */
export async function startModel({ replies = [], subagentReplies = [], reject = () => null, aside, script }) {
  const queues = { main: [...replies], subagent: [...subagentReplies] };
  const seen = { requests: [], rejections: [] };
  const server = await serve(async ({ url, headers, body }) => {
    if (!/^\/v1\/messages(\?|$)/.test(url)) return null;
    const fault = firstFault(body.messages) ?? reject(body);
    if (fault) {
      seen.rejections.push(fault);
      return { status: 400, json: { type: 'error', error: { type: 'invalid_request_error', message: fault } } };
    }
    const kind = headers['x-claude-code-agent-id'] ? 'subagent' : 'main';
    const housekeeping = aside?.(body);
    if (kind === 'main' && !housekeeping) seen.requests.push(body);
    const blocks = [await (housekeeping ?? script?.(body) ?? nextReply(queues[kind], body))].flat();
    if (blocks[0].status) return refusal(blocks[0]);
    return {
      events: events(
        body.model,
        blocks.map((block) => (typeof block === 'string' ? { type: 'text', text: block } : block)),
      ),
    };
  });
  return { ...seen, ...server, queue: (more) => queues.main.push(...more) };
}
