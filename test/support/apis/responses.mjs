// A scripted Responses API on loopback. Like the real one, it rejects a history that breaks the documented rules.
import { createHash, randomUUID } from 'node:crypto';
import { hasHalfSurrogate, nextReply, refusal, serve } from './server.mjs';

const SEALED = 'sealed:';
const MAX_ID_LENGTH = 64;
const ID_PREFIXES = { message: 'msg', reasoning: 'rs', function_call: 'fc', custom_tool_call: 'ctc' };

const sealOf = (text) => `${SEALED}${text}:${createHash('sha256').update(text).digest('hex')}`;
const newId = (prefix) => `${prefix}_${randomUUID().replaceAll('-', '')}`;

/** `hidden` stands in the encrypted content as it is, so that a test can put a path or a key-like run there. */
export const reasoning = (summary, hidden = summary) => ({
  type: 'reasoning',
  summary: [{ type: 'summary_text', text: summary }],
  encrypted_content: sealOf(hidden),
});
export const functionCall = (name, input, more = {}) => ({
  type: 'function_call',
  call_id: newId('call'),
  name,
  arguments: JSON.stringify(input),
  ...more,
});
export const customCall = (name, input) => ({ type: 'custom_tool_call', call_id: newId('call'), name, input });

function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function faultInItem(item) {
  const { type = 'message', id, role, content, name, call_id: callId, encrypted_content: encrypted } = item;
  if (id && type in ID_PREFIXES && !id.startsWith(ID_PREFIXES[type]))
    return `Invalid id '${id}'. Expected an ID that begins with '${ID_PREFIXES[type]}'`;
  if (type === 'message') {
    if (!content?.length) return 'a message has no content';
    const wrong = role === 'assistant' ? 'input_text' : 'output_text';
    if (Array.isArray(content) && content.some((part) => part.type === wrong))
      return `Invalid value: '${wrong}' in a message of role ${role}`;
  }
  // Codex hands a goal over as the output of no call, with a name in place of an id.
  if (type === 'function_call_output' && name && !callId) return null;
  if (/^(function|custom_tool)_call/.test(type) && !(callId?.length > 0 && callId.length <= MAX_ID_LENGTH))
    return `the call_id ${callId} is empty or too long`;
  if (/^(function|custom_tool)_call$/.test(type) && !/^[\w-]{1,64}$/.test(name))
    return `the tool name ${name} is illegal`;
  if (type === 'function_call' && !isJson(item.arguments)) return 'the arguments of a call are not JSON';
  if (type.endsWith('_call_output') && item.output == null) return "Missing required parameter: 'output'";
  if (type !== 'reasoning') return null;
  if (!encrypted) return 'Items are not persisted when `store` is set to false';
  // Real sessions hold Fernet tokens, which only their issuer can check.
  const isIntact = /^gAAAAA[\w-]+=*$/.test(encrypted) || encrypted === sealOf(encrypted.slice(SEALED.length, -65));
  return isIntact ? null : 'The encrypted content could not be verified';
}

function firstFault(input) {
  const [open, seen] = [new Set(), new Set()];
  for (const item of input) {
    const fault = faultInItem(item);
    if (fault) return fault;
    const [, kind, isOutput] = /^(function|custom_tool)_call(_output)?$/.exec(item.type) ?? [];
    const key = `${kind} call ${item.call_id}`;
    if (!kind || !item.call_id) continue;
    if (isOutput && !seen.has(key)) return `No tool call found for the output of ${key}`;
    if (!isOutput && seen.has(key)) return `Duplicate ${key}`;
    seen.add(key);
    if (isOutput) open.delete(key);
    else open.add(key);
  }
  if (open.size > 0) return `No tool output found for ${[...open][0]}`;
  return hasHalfSurrogate(input) ? 'the request holds half of a surrogate pair' : null;
}

/**
 * A reply is text, an output item, a list of those, or a function from the request to one. An item may claim `inputTokens`.
 * `itemOf` turns a driver's own kinds of reply into items. `aside` answers a housekeeping request, or gives nothing.
 */
export async function startResponses({ replies = [], itemOf = (item) => item, aside = () => null, script }) {
  const queue = [...replies];
  const seen = { requests: [], rejections: [] };
  const server = await serve(async ({ url, body }) => {
    if (!/\/responses$/.test(url)) return null;
    const fault = firstFault(body.input);
    if (fault) {
      seen.rejections.push(fault);
      return { status: 400, json: { error: { type: 'invalid_request_error', message: fault } } };
    }
    const housekeeping = aside(body);
    if (!housekeeping) seen.requests.push(body);
    const answer = housekeeping ?? (await (script?.(body) ?? nextReply(queue, body)));
    if (answer.status) return refusal(answer);
    const items = [answer]
      .flat()
      .map((reply) =>
        typeof reply === 'string'
          ? { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: reply }] }
          : itemOf(reply, body),
      );
    const [id, input_tokens] = [newId('resp'), items[0].inputTokens ?? 50];
    const usage = { input_tokens, output_tokens: 5, total_tokens: input_tokens + 5 };
    return {
      events: [
        { type: 'response.created', response: { id } },
        ...items.map(({ inputTokens: _, ...item }) => ({
          type: 'response.output_item.done',
          item: { id: newId(ID_PREFIXES[item.type]), ...item },
        })),
        { type: 'response.completed', response: { id, usage } },
      ],
    };
  });
  return { ...seen, ...server };
}
