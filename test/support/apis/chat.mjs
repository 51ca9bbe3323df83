// A scripted Chat Completions API. Like the real one, it rejects a history that breaks the documented rules.
import { randomUUID } from 'node:crypto';
import { hasHalfSurrogate, nextReply, refusal, serve } from './server.mjs';

const LONGEST_CALL_ID = 40;

const isEmpty = (content) => !content?.length || (Array.isArray(content) && content.some(({ text }) => text === ''));

function isObjectText(text) {
  try {
    return JSON.parse(text)?.constructor === Object;
  } catch {
    return false;
  }
}

function callFault({ id, function: { name, arguments: input } }, usedIds) {
  if (!id || id.length > LONGEST_CALL_ID || usedIds.has(id)) return `the call id ${id} is illegal or used twice`;
  usedIds.add(id);
  if (!/^[\w-]{1,64}$/.test(name)) return `the function name ${name} is illegal`;
  return isObjectText(input) ? null : 'the arguments of a call are not a JSON object';
}

function firstFault(messages) {
  const [unanswered, usedIds] = [new Set(), new Set()];
  for (const { role, content, tool_calls: calls, tool_call_id: answered } of messages) {
    if (role === 'tool') {
      if (!unanswered.delete(answered)) return 'a tool message answers no call of the message before it';
      if (content === null || content === undefined) return 'a tool message has no content';
      continue;
    }
    if (unanswered.size > 0) break;
    if (calls?.length === 0) return 'tool_calls is an empty array';
    if (!calls && isEmpty(content)) return `a message of the ${role} has no content`;
    for (const call of calls ?? []) {
      const fault = callFault(call, usedIds);
      if (fault) return fault;
      unanswered.add(call.id);
    }
  }
  if (unanswered.size > 0) return 'tool_calls must be followed by a tool message for each id';
  return hasHalfSurrogate(messages) ? 'the request holds half of a surrogate pair' : null;
}

function events(model, reply) {
  const { text, shell, tool = shell && 'bash', input = { command: shell }, inputTokens = 50 } = reply;
  const id = `call_${randomUUID().replaceAll('-', '')}`;
  const call = { index: 0, id, type: 'function', function: { name: tool, arguments: JSON.stringify(input) } };
  const chunk = { id: `chatcmpl-${randomUUID()}`, object: 'chat.completion.chunk', created: 0, model };
  const delta = { role: 'assistant', ...(tool ? { tool_calls: [call] } : { content: text }) };
  const usage = { prompt_tokens: inputTokens, completion_tokens: 5, total_tokens: inputTokens + 5 };
  return [
    { ...chunk, choices: [{ index: 0, delta }] },
    { ...chunk, choices: [{ index: 0, delta: {}, finish_reason: tool ? 'tool_calls' : 'stop' }], usage },
    '[DONE]',
  ];
}

/** What a driver's `serve` tells its script of a request. */
export const chatHistory = ({ messages }) =>
  messages.map(({ role, content }) => ({
    texts: role === 'user' ? [content].flat().map((part) => part.text ?? part) : [],
    results: role === 'tool' ? 1 : 0,
  }));

/**
 * A reply is text, `{ text }`, `{ shell }`, `{ tool, input }`, or a function from the request to one.
 * An object may claim `inputTokens`.
 */
export async function startChat(replies = [], script) {
  const queue = [...replies];
  const seen = { requests: [], rejections: [] };
  const server = await serve(async ({ url, body }) => {
    if (url !== '/v1/chat/completions') return null;
    const fault = firstFault(body.messages);
    if (fault) {
      seen.rejections.push(fault);
      return { status: 400, json: { error: { type: 'invalid_request_error', message: fault } } };
    }
    // Titles and summaries are the requests that offer no tools.
    if (!body.tools?.length) return { events: events(body.model, { text: 'SUMMARY' }) };
    seen.requests.push(body);
    const reply = await (script?.(body) ?? nextReply(queue, body));
    if (reply.status) return refusal(reply);
    return { events: events(body.model, typeof reply === 'string' ? { text: reply } : reply) };
  });
  return { ...seen, ...server };
}
