// Makes messages keep every rule that any of the model APIs documents.
import { OUR_TEXT } from '../../model/hook.js';
import type { Message, PairedCall } from '../../model/step.js';
import { sha256 } from '../../store/blocks.js';

/** OpenAI allows ids of 40 characters and names of 64. Anthropic limits the alphabet, and Gemini a name's first letter. */
const LEGAL_ID = /^[\w-]{1,40}$/;
const MAX_NAME_LENGTH = 64;
const HALF_SURROGATE = /\p{Surrogate}/gu;
const MAX_INPUT_DEPTH = 32;

const wellFormed = (text: string): string => text.replace(HALF_SURROGATE, '\ufffd');

/** A value with `change` applied to each of its strings. */
export function withStrings(value: unknown, change: (text: string) => string, depth = 0): unknown {
  if (typeof value === 'string') return change(value);
  if (typeof value !== 'object' || value === null) return value;
  if (depth > MAX_INPUT_DEPTH) return '[nested too deeply]';
  if (Array.isArray(value)) return value.map((item) => withStrings(item, change, depth + 1));
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [wellFormed(key), withStrings(item, change, depth + 1)]),
  );
}

function legalCall({ id: given, name, input, output, isError }: PairedCall, used: Set<string>): PairedCall {
  // An id is kept where it can be, since the effects ledger knows the call by it.
  const id =
    LEGAL_ID.test(given) && !used.has(given) ? given : `call_${sha256([`${used.size} ${given}`]).slice(0, 24)}`;
  used.add(id);
  return {
    id,
    name: name
      .replace(/[^\w-]/g, '_')
      .replace(/^(?![a-z_])/i, '_')
      .slice(0, MAX_NAME_LENGTH),
    input: withStrings(input, wellFormed) as PairedCall['input'],
    output: output.trim() === '' ? '(no output)' : wellFormed(output),
    isError,
  };
}

export function legalMessages(messages: readonly Message[], now: number): Message[] {
  const [legal, used] = [[] as Message[], new Set<string>()];
  const timeOf = ({ at }: Message): number => Math.min(Date.parse(at), now);
  let time = messages.map(timeOf).find((ms) => ms > 0) ?? now;
  for (const message of messages) {
    time = Math.max(time, timeOf(message) || 0);
    const [text, at] = [message.text.trim() === '' ? '' : wellFormed(message.text), new Date(time).toISOString()];
    if (message.role === 'user') {
      if (text !== '') legal.push({ role: 'user', text, at });
      continue;
    }
    const [calls, last] = [message.calls.map((call) => legalCall(call, used)), legal.at(-1)];
    if (text === '' && calls.length === 0) continue;
    if (!last) legal.push({ role: 'user', text: `${OUR_TEXT} The start of this conversation is not on record.`, at });
    // Gemini takes a call only straight after the user's message or a result.
    if (last?.role === 'assistant' && last.calls.length === 0)
      Object.assign(last, { text: [last.text, text].filter(Boolean).join('\n\n'), calls });
    else legal.push({ role: 'assistant', text, calls, at });
  }
  return legal;
}
