// A scripted Gemini API on loopback. Like the real one, it rejects a history that breaks the documented rules.
import { createHash } from 'node:crypto';
import { hasHalfSurrogate, nextReply, refusal, serve } from './server.mjs';

/** The value that Google documents for a call that no Gemini model made. */
const NO_SIGNATURE = 'skip_thought_signature_validator';
const signatureOf = (name) => createHash('sha256').update(name).digest('base64');

export const functionCall = (name, args) => ({ functionCall: { name, args }, thoughtSignature: signatureOf(name) });

function firstFault(contents) {
  let [unanswered, lastRole] = [[], null];
  for (const { role, parts } of contents) {
    if (!parts?.length || parts.some(({ text }) => text === '')) return 'a content has no parts, or empty text';
    const answered = parts.flatMap(({ functionResponse }) => functionResponse?.name ?? []);
    if (answered.toSorted().join() !== unanswered.toSorted().join())
      return 'function calls and responses do not pair up';
    const calls = parts.filter((part) => part.functionCall);
    if (calls.length > 0 && lastRole !== 'user') return 'a function call does not follow a user turn or a response';
    for (const { functionCall: call, thoughtSignature } of calls) {
      if (!/^[a-z_][\w.:-]{0,63}$/i.test(call.name)) return `the function name ${call.name} is illegal`;
      if (![undefined, NO_SIGNATURE, signatureOf(call.name)].includes(thoughtSignature))
        return 'Corrupted thought signature';
    }
    [unanswered, lastRole] = [calls.map((part) => part.functionCall.name), role];
  }
  return hasHalfSurrogate(contents) ? 'the request holds half of a surrogate pair' : null;
}

function responseOf(parts, promptTokenCount = 50) {
  return {
    candidates: [{ index: 0, content: { role: 'model', parts }, finishReason: 'STOP' }],
    usageMetadata: { promptTokenCount, candidatesTokenCount: 5, totalTokenCount: promptTokenCount + 5 },
  };
}

/** A reply is text, `{ shell }` or a part, and may claim `inputTokens`. Gemini CLI asks for summaries without streaming. */
export async function startGemini({ replies = [], script }) {
  const [queue, seen] = [[...replies], { requests: [], rejections: [] }];
  const server = await serve(async ({ url, body }) => {
    if (url.includes(':countTokens')) return { json: { totalTokens: 50 } };
    if (!/:(streamG|g)enerateContent/.test(url)) return null;
    const fault = firstFault(body.contents);
    if (fault) {
      seen.rejections.push(fault);
      return { status: 400, json: { error: { code: 400, status: 'INVALID_ARGUMENT', message: fault } } };
    }
    if (!url.includes(':stream')) return { json: responseOf([{ text: 'SUMMARY' }]) };
    seen.requests.push(body);
    const reply = await (script?.(body) ?? nextReply(queue, body));
    if (reply.status) return refusal({ ...reply, error: { code: reply.status, ...reply.error } });
    const { shell, inputTokens, ...part } = typeof reply === 'string' ? { text: reply } : reply;
    const call = shell === undefined ? part : functionCall('run_shell_command', { command: shell });
    return { events: [responseOf([call], inputTokens)] };
  });
  return { ...seen, ...server };
}
