// pi's entries form a tree. This reads them in the order that they were written, abandoned branches too.
import { OUR_TEXT } from '../../model/hook.js';
import type { CallStep, Decoder, Step } from '../../model/step.js';
import { isOurRefusal } from '../module-hooks.js';
import { type Fields, fieldsOf, listOf, textOf, textsOf } from '../records.js';

const TESTED_FORMAT = 3;
const MOST_ASIDES = 200;
const KINDS = new Map<unknown, CallStep['kind']>([
  ['bash', 'shell'],
  ['read', 'read'],
  ['edit', 'edit'],
  ['write', 'edit'],
]);

interface State {
  /** The latest entries that say nothing, such as a change of model, each with the message that it hangs from. */
  asides: [id: string, anchor: string][];
  /** When the last tool result was written, unless the model has answered since. */
  resultMs: number | null;
}

function blocksOf(content: unknown): Fields[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : listOf(content).map(fieldsOf);
}

export function textIn(content: unknown): string {
  return textsOf(blocksOf(content)).join('\n');
}

function attachmentsIn(content: unknown): Step[] {
  return blocksOf(content).flatMap(({ type }) => (type === 'image' ? { type: 'omitted', what: 'attachment' } : []));
}

function assistantSteps({ content, stopReason, usage, model, errorMessage }: Fields): Step[] {
  const [blocks, text, used] = [blocksOf(content), textIn(content).trim(), fieldsOf(usage)];
  const cutShort = stopReason === 'aborted' ? 'interrupted' : stopReason === 'error' ? 'failed' : null;
  // The calls of a message that was cut short are never run.
  const calls = blocks
    .filter(({ type }) => type === 'toolCall' && !cutShort)
    .map(
      ({ id, name, arguments: input }): Step => ({
        type: 'call',
        id: textOf(id) ?? '',
        name: textOf(name) ?? '',
        input: fieldsOf(input),
        kind: KINDS.get(name),
      }),
    );
  const ending = cutShort ?? (calls.length === 0 ? 'completed' : null);
  const [inputTokens, outputTokens] = [Number(used.input), Number(used.output)];
  const [cacheReadTokens, cacheWriteTokens] = [Number(used.cacheRead), Number(used.cacheWrite)];
  return [
    { type: 'about', facts: { model: textOf(model) } },
    ...blocks.flatMap(({ type }): Step[] => (type === 'thinking' ? [{ type: 'omitted', what: 'reasoning' }] : [])),
    ...(text === '' ? [] : [{ type: 'reply', text, isFinal: ending === 'completed' } as const]),
    ...calls,
    { type: 'usage', usage: { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens } },
    ...(ending ? [{ type: 'end', status: ending, failure: textOf(errorMessage) } as const] : []),
  ];
}

/** The message that an entry comes after. The oldest format has no links, and no branches. */
function anchorOf({ parentId }: Fields, { asides }: State): string | null {
  if (parentId === null) return 'start';
  return asides.find(([id]) => id === parentId)?.[1] ?? textOf(parentId);
}

function messageSteps(entry: Fields, state: State): Step[] {
  const message = fieldsOf(entry.message);
  const { role, content } = message;
  if (role === 'assistant') {
    state.resultMs = null;
    return assistantSteps(message);
  }
  const text = textIn(content);
  if (role === 'toolResult') {
    state.resultMs = Date.parse(textOf(entry.timestamp) ?? '') || null;
    const [id, isError] = [textOf(message.toolCallId) ?? '', message.isError === true];
    const isDenied = isError && isOurRefusal(text);
    return [{ type: 'result', id, output: text, isError, isDenied }, ...attachmentsIn(content)];
  }
  if (role !== 'user') return [];
  // A steering message is typed while the tools run, and written after their results.
  const isSteering = state.resultMs !== null && Number(message.timestamp) <= state.resultMs;
  const said: Step = isSteering ? { type: 'remark', text } : { type: 'prompt', text, follows: anchorOf(entry, state) };
  return [said, ...attachmentsIn(content)];
}

function stepsOf(entry: Fields, state: State): Step[] {
  switch (entry.type) {
    case 'session': {
      const unknownVersion = Number(entry.version) > TESTED_FORMAT ? `pi's session format ${entry.version}` : undefined;
      return [{ type: 'about', facts: { launchFolder: textOf(entry.cwd), unknownVersion } }];
    }
    case 'session_info':
      return [{ type: 'about', facts: { title: textOf(entry.name) } }];
    case 'message':
      return messageSteps(entry, state);
    case 'custom_message': {
      const text = textIn(entry.content);
      return text.startsWith(OUR_TEXT) ? [{ type: 'briefing', text }] : [];
    }
    case 'compaction':
      return [{ type: 'compaction', trigger: null, summary: textOf(entry.summary) ?? '' }];
    default:
      return [];
  }
}

export const piDecoder: Decoder<State> = {
  initial: () => ({ asides: [], resultMs: null }),
  decode(entry, state) {
    const [id, anchor, at] = [textOf(entry.id), anchorOf(entry, state), textOf(entry.timestamp)];
    const isSaid = ['user', 'assistant', 'toolResult'].includes(String(fieldsOf(entry.message).role));
    if (!isSaid && id && anchor) state.asides = [...state.asides.slice(-MOST_ASIDES), [id, anchor]];
    return stepsOf(entry, state).map((step) => ({ ...step, at }));
  },
};
