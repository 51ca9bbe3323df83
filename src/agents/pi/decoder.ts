// pi's entries form a tree. This reads them in the order that they were written, abandoned branches too.
import { OUR_TEXT } from '../../model/hook.js';
import type { CallStep, Decoder, Step } from '../../model/step.js';
import { isOurRefusal } from '../module-hooks.js';
import { type Fields, fieldsOf, listOf, textOf, textsOf } from '../records.js';
import { notUnderstood, ownCost } from '../steps.js';

const TESTED_FORMAT = 3;
const MOST_ASIDES = 200;
/** Entries, and roles of messages, that add nothing to a turn. The last is from the first format. */
const PASSED_OVER =
  /^((thinking_level|model)_change|usage|branch_summary|custom|context_edit|label|system|bashExecution|(branch|compaction)Summary|hookMessage)$/;
const KINDS = new Map<unknown, CallStep['kind']>([
  ['bash', 'shell'],
  ['powershell', 'shell'],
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

const passOver = (type: unknown): Step[] => (PASSED_OVER.test(String(type)) ? [] : notUnderstood('pi', type));

function blocksOf(content: unknown): Fields[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : listOf(content).map(fieldsOf);
}

export function textIn(content: unknown): string {
  return textsOf(blocksOf(content)).join('\n');
}

function attachmentsIn(content: unknown): Step[] {
  return blocksOf(content).flatMap(({ type }) => (type === 'image' ? { type: 'omitted', what: 'attachment' } : []));
}

/** Besides replies, pi counts summaries, the warming of its cache, and the models that a tool asks. */
function usageSteps({ usage, role, model, responseModel }: Fields): Step[] {
  if (!usage) return [];
  const { input, output, cacheRead, cacheWrite, cost } = fieldsOf(usage);
  const [inputTokens, outputTokens] = [Number(input), Number(output)];
  const [cacheReadTokens, cacheWriteTokens] = [Number(cacheRead), Number(cacheWrite)];
  const billed = {
    model: textOf(responseModel ?? model),
    isAside: role !== 'assistant',
    ...ownCost(fieldsOf(cost).total),
  };
  return [{ type: 'usage', usage: { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens }, ...billed }];
}

function assistantSteps({ content, stopReason, model, errorMessage }: Fields): Step[] {
  const [blocks, text] = [blocksOf(content), textIn(content).trim()];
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
  return [
    { type: 'about', facts: { model: textOf(model) } },
    ...blocks.flatMap(({ type }): Step[] => (type === 'thinking' ? [{ type: 'omitted', what: 'reasoning' }] : [])),
    ...(text === '' ? [] : [{ type: 'reply', text, isFinal: ending === 'completed' } as const]),
    ...calls,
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
  if (role !== 'user') return passOver(role);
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
      return passOver(entry.type);
  }
}

export const piDecoder: Decoder<State> = {
  initial: () => ({ asides: [], resultMs: null }),
  decode(entry, state) {
    const [id, anchor, at] = [textOf(entry.id), anchorOf(entry, state), textOf(entry.timestamp)];
    const isSaid = ['user', 'assistant', 'toolResult'].includes(String(fieldsOf(entry.message).role));
    if (!isSaid && id && anchor) state.asides = [...state.asides.slice(-MOST_ASIDES), [id, anchor]];
    const steps = [...usageSteps(fieldsOf(entry.message ?? entry)), ...stepsOf(entry, state)];
    return steps.map((step) => ({ ...step, at }));
  },
};
