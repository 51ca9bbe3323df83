// Reads the lines that `copy.ts` writes.
import { OUR_TEXT } from '../../model/hook.js';
import type { Decoder, Step } from '../../model/step.js';
import { type Fields, fieldsOf, listOf, textOf, textsOf } from '../records.js';
import { notUnderstood, ownCost } from '../steps.js';
import { callOf, isRejected, resultOf } from './calls.js';
import { messageIn, type NativeMessage, timeOf } from './document.js';

export const TESTED_VERSION = '1.19.5';
/** `opencode run` puts quotes around an argument that has a space in it. */
const QUOTED_ARGUMENT = /^"(?=.* )(.*)"\n?$/s;

const PROMPTS_REMEMBERED = 50;
/** The roles of messages, and the types of their parts. */
const KNOWN =
  /^(user|assistant|text|reasoning|file|tool|subtask|agent|compaction|retry|patch|snapshot|step-(start|finish))$/;

interface State {
  /** When the model's last message ended, if that left the turn running. */
  busyUntilMs: number;
  trigger: string | null;
  /** The latest prompts, and what each follows, since a revert names only the prompt. */
  prompts: [id: string, follows: string | null][];
}

/** Steps, under a name by which a later line can say that they have been read. */
type Piece = [name: string, steps: Step[]];

function isoTime(ms: number): string | null {
  return ms > 0 ? new Date(ms).toJSON() : null;
}

function unquoted(text: string): string {
  const inner = QUOTED_ARGUMENT.exec(text)?.[1];
  return inner === undefined || /(?<!\\)"/.test(inner) ? text : inner.replaceAll('\\"', '"');
}

function userPieces({ info, parts }: NativeMessage, follows: string | null, state: State): Piece[] {
  const compaction = parts.find(({ type }) => type === 'compaction');
  if (compaction) state.trigger = compaction.auto ? 'auto' : 'manual';
  const shown = parts.filter(({ ignored, metadata }) => !ignored && !fieldsOf(metadata).compaction_continue);
  const added = textsOf(shown.filter(({ synthetic }) => synthetic));
  const typed = [
    ...textsOf(shown.filter(({ synthetic }) => !synthetic)).map(unquoted),
    ...shown.flatMap(({ type, prompt }) => (type === 'subtask' ? (textOf(prompt) ?? []) : [])),
  ];
  const images = shown.filter(({ type, mime }) => type === 'file' && !/^text\/|directory/.test(String(mime)));
  const isAutomatic = typed.length === 0 && images.length === 0;
  const text = (isAutomatic ? added.filter((one) => !one.startsWith(OUR_TEXT)) : typed).join('\n');
  const said: Step =
    timeOf(info) < state.busyUntilMs ? { type: 'remark', text } : { type: 'prompt', text, follows, isAutomatic };
  const omitted = images.map((): Step => ({ type: 'omitted', what: 'attachment' }));
  const briefing = added.find((one) => one.startsWith(OUR_TEXT));
  return [
    ['said', isAutomatic && text === '' ? [] : [said, ...omitted]],
    ['briefing', briefing ? [{ type: 'briefing', text: briefing }] : []],
  ];
}

export function isSummary({ info }: NativeMessage): boolean {
  return info.role === 'assistant' && info.summary === true && Boolean(info.finish) && !info.error;
}

/** Null where the turn goes on. Some providers say "stop" after a call, and opencode goes on all the same. */
function endingOf({ info, parts }: NativeMessage): 'completed' | 'interrupted' | 'failed' | null {
  const { name } = fieldsOf(info.error);
  if (name === 'MessageAbortedError' || parts.some(isRejected)) return 'interrupted';
  if (name) return 'failed';
  if (info.summary || timeOf(info, 'completed') === 0) return null;
  // Esc while it waits to retry, as at a usage limit, ends the message with no error.
  if (!info.finish && !parts.some(({ type }) => type === 'text' || type === 'tool')) return 'interrupted';
  const goesOn = info.finish === 'tool-calls' || (info.finish && parts.some(({ type }) => type === 'tool'));
  return goesOn ? null : 'completed';
}

function usageOf({ tokens, cost, modelID }: Fields): Step {
  const { input, output, reasoning = 0, cache } = fieldsOf(tokens);
  const [inputTokens, outputTokens] = [Number(input), Number(output) + Number(reasoning)];
  const [cacheReadTokens, cacheWriteTokens] = [Number(fieldsOf(cache).read), Number(fieldsOf(cache).write)];
  const usage = { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens };
  return { type: 'usage', usage, model: textOf(modelID), ...ownCost(cost) };
}

function partPieces(part: Fields, isFinal: boolean): Piece[] {
  const [id, text, { status }] = [String(part.id), textOf(part.text)?.trim(), fieldsOf(part.state)];
  if (part.type === 'reasoning') return [[id, [{ type: 'omitted', what: 'reasoning' }]]];
  if (part.type === 'text' && text) return [[id, [{ type: 'reply', text, isFinal }]]];
  if (part.type !== 'tool' || status === 'pending') return [];
  return [
    [id, [callOf(part)]],
    [`${id} result`, status === 'running' ? [] : resultOf(part)],
  ];
}

function assistantPieces(message: NativeMessage, state: State): Piece[] {
  const [{ info, parts }, ending] = [message, endingOf(message)];
  const summary = (): Step => ({ type: 'compaction', trigger: state.trigger, summary: textsOf(parts).join('\n') });
  const failure = textOf(fieldsOf(fieldsOf(info.error).data).message);
  const said = info.summary ? [] : parts.flatMap((part) => partPieces(part, ending === 'completed'));
  return [
    ['model', [{ type: 'about', facts: { model: textOf(info.modelID) } }]],
    ...said,
    ['summary', isSummary(message) ? [summary()] : []],
    ['usage', timeOf(info, 'completed') > 0 ? [usageOf(info)] : []],
    ['end', ending && !info.summary ? [{ type: 'end', status: ending, failure }] : []],
  ];
}

function piecesOf(message: NativeMessage, follows: string | null, state: State): Piece[] {
  const { role } = message.info;
  const pieces =
    role === 'user' ? userPieces(message, follows, state) : role === 'assistant' ? assistantPieces(message, state) : [];
  return pieces.filter(([, steps]) => steps.length > 0);
}

const initial = (): State => ({ busyUntilMs: 0, trigger: null, prompts: [] });

/** What has been read of a message once this state of it has. */
export function toldBy(message: NativeMessage): string[] {
  return piecesOf(message, null, initial()).map(([name]) => name);
}

function aboutSession({ title, directory }: Fields): Step {
  const isUntitled = /^(New|Child) session - \d/.test(String(title));
  return {
    type: 'about',
    facts: { title: isUntitled ? null : textOf(title), launchFolder: textOf(directory) },
  };
}

export const opencodeDecoder: Decoder<State> = {
  initial,
  decode(record, state) {
    if (record.session) {
      const session = fieldsOf(record.session);
      const reverted = state.prompts.find(([id]) => id === fieldsOf(session.revert).messageID);
      return [aboutSession(session), { type: 'rewind', follows: reverted?.[1] ?? null }];
    }
    const [message, told] = [messageIn(record), new Set(listOf(record.told))];
    const { info } = message;
    if (info.role === 'user')
      state.prompts = [...state.prompts.slice(1 - PROMPTS_REMEMBERED), [String(info.id), textOf(record.after)]];
    const pieces = piecesOf(message, textOf(record.after), state).filter(([name]) => !told.has(name));
    if (pieces.some(([name]) => name === 'usage'))
      state.busyUntilMs = endingOf(message) || info.summary ? 0 : timeOf(info, 'completed');
    const at = isoTime(timeOf(info, 'completed') || timeOf(info));
    const unknown = [info.role, ...message.parts.map(({ type }) => type)].find((type) => !KNOWN.test(String(type)));
    const steps = [...pieces.flatMap(([, some]) => some), ...notUnderstood('opencode', unknown)];
    return steps.map((step) => ({ ...step, at }));
  },
};
