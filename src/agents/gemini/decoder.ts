// The transcript is a log of edits. A message is written again as it grows, and a compaction writes copies of those it keeps.
import type { Decoder, Step } from '../../model/step.js';
import { isShellReport } from '../own-words.js';
import { type Fields, fieldsOf, listOf, textOf } from '../records.js';
import { notUnderstood, withRecords } from '../steps.js';
import { toTasks } from '../tool-calls.js';
import { callKey } from './layout.js';
import {
  answersIn,
  briefingsIn,
  callOf,
  isSessionContext,
  isSummaryTaken,
  looksLikeCommand,
  promptIn,
  responseIn,
  responseText,
  resultOf,
  textIn,
} from './messages.js';

interface State {
  /** A user's message. Only what follows tells a prompt from a summary, a copy or a command. */
  held: { id: string; text: string; briefings: string[]; at: string | null } | null;
  isCopying: boolean;
  hasTalk: boolean;
  /** What has been reported of the latest messages, which alone are written again. */
  reported: [messageId: string, parts: string[]][];
  /** The prompt that a rewind has just gone back to. */
  rewoundTo: string | null;
  /** The prompts that stand. A rewind names one by its id, but one that replaced an earlier prompt follows what that did. */
  prompts: [messageId: string, follows: string][];
  /** The ids under which the latest prompts are being written again. */
  copies: string[];
  lastSummary: string | null;
}

const RECENT_MESSAGES = 50;
const REWINDABLE = 500;
const NOTICES = ['info', 'warning', 'error'];
const KNOWN_EDITS = ['$set', '$patch', '$rewindTo'];
/** Prompts that the program sends by itself. */
const AUTOMATIC = /^(Please continue\.$|System: )/;
const EDITOR_CONTEXT = /^Here is (the|a summary of changes in the) user's editor context/;

/** Null for any other message, as Gemini CLI also goes back over the notices before a prompt. */
function rewind(state: State, id: unknown): string | null {
  const at = state.prompts.findIndex(([known]) => known === id);
  return at === -1 ? null : (state.prompts.splice(at)[0]?.[1] ?? null);
}

function renameCopied(state: State): void {
  const copies = state.copies.splice(0);
  for (const prompt of state.prompts.toReversed()) prompt[0] = copies.pop() ?? prompt[0];
}

function release(state: State, { isAnswered }: { isAnswered: boolean }): Step[] {
  const { held } = state;
  if (!held || (!isAnswered && (state.isCopying || looksLikeCommand(held.text)))) return [];
  const { id, text, briefings, at } = held;
  const follows = state.rewoundTo ?? id;
  renameCopied(state);
  state.prompts = [...state.prompts.slice(-REWINDABLE), [id, follows]];
  Object.assign(state, { held: null, rewoundTo: null, hasTalk: true });
  return [
    { type: 'prompt', text, at, follows, isAutomatic: AUTOMATIC.test(text) },
    ...briefings.map((briefing): Step => ({ type: 'briefing', text: briefing })),
    ...(isShellReport(text) ? [{ type: 'end', status: 'completed', at } as const] : []),
  ];
}

function aboutSession(message: Fields): Step {
  const launchFolder = /\*\*Workspace Directories:\*\*\n +- (.+)/.exec(textIn(message.content))?.[1];
  return { type: 'about', facts: { launchFolder } };
}

function fromUser(message: Fields, state: State): Step[] {
  if (isSessionContext(message)) {
    // Only a copy of the whole history opens with this again.
    state.isCopying ||= state.hasTalk;
    return [aboutSession(message)];
  }
  const text = promptIn(message.content) && promptIn(message.displayContent ?? message.content);
  if (text === '' || EDITOR_CONTEXT.test(text)) return [];
  const earlier = release(state, { isAnswered: false });
  const briefings = briefingsIn(textIn(message.content));
  state.held = { id: String(message.id), text, briefings, at: textOf(message.timestamp) };
  return earlier;
}

function fromCall(record: Fields, isNew: (part: string) => boolean): Step[] {
  const [call, response, at] = [callOf(record), responseIn(record), textOf(record.timestamp)];
  const id = callKey(call.name, call.input);
  const steps: Step[] = isNew(`call ${call.id}`) ? [{ ...call, id, at }] : [];
  if (!response || !isNew(`result ${call.id}`)) return steps;
  const result = resultOf(response, record.status !== 'success');
  steps.push({ ...result, id, at });
  if (call.name === 'write_todos' && !result.isError)
    steps.push({ type: 'tasks', tasks: toTasks(listOf(call.input.todos).map(fieldsOf)) });
  if (call.name === 'ask_user')
    for (const text of answersIn(call.input, result.output)) steps.push({ type: 'remark', text, at });
  if (record.status === 'cancelled') steps.push({ type: 'end', status: 'interrupted', at });
  return [...steps, ...briefingsIn(responseText(response)).map((text): Step => ({ type: 'briefing', text }))];
}

/** A skill that the user calls for is written into the model's last message, whose turn is over. */
const isModels = ({ id }: Fields): boolean => !String(id).startsWith('activate_skill-');

function usageOf(tokens: Fields, model: string | null, at: string | null): Step {
  const [input, cached, output, thoughts] = ['input', 'cached', 'output', 'thoughts'].map(
    (key) => Number(tokens[key]) || 0,
  ) as [number, number, number, number];
  const usage = { inputTokens: input - cached, outputTokens: output + thoughts, cacheReadTokens: cached };
  return { type: 'usage', usage: { ...usage, cacheWriteTokens: 0 }, model, at };
}

function fromModel(message: Fields, state: State): Step[] {
  const [id, at, model] = [String(message.id), textOf(message.timestamp), textOf(message.model)];
  if (typeof message.content !== 'string' && model === null && message.toolCalls === undefined) {
    const isCompaction = isSummaryTaken(message) && !state.isCopying;
    const summary = state.held?.text ?? '';
    if (isSummaryTaken(message)) state.copies = [];
    else if (state.held) state.copies.push(state.held.id);
    Object.assign(state, { held: null, isCopying: true }, isCompaction && { lastSummary: id });
    return isCompaction ? [{ type: 'compaction', trigger: null, summary, at }] : [];
  }
  const earlier = state.reported.find(([known]) => known === id)?.[1];
  const [steps, parts] = [release(state, { isAnswered: earlier === undefined }), earlier ?? []];
  state.isCopying = false;
  state.reported = [...state.reported.filter(([known]) => known !== id).slice(1 - RECENT_MESSAGES), [id, parts]];
  const seen = new Set(parts);
  const isNew = (part: string): boolean => {
    if (seen.has(part)) return false;
    seen.add(part);
    parts.push(part);
    return true;
  };
  const [text, calls] = [textIn(message.content), listOf(message.toolCalls).map(fieldsOf).filter(isModels)];
  if (text !== '' && isNew('text')) steps.push({ type: 'reply', text, isFinal: calls.length === 0, at });
  for (const call of calls) for (const step of fromCall(call, isNew)) steps.push(step);
  if (message.tokens && isNew('tokens')) steps.push(usageOf(fieldsOf(message.tokens), model, at));
  return [...steps, { type: 'about', facts: { model } }];
}

function fromMessage(message: Fields, state: State): Step[] {
  if (message.type === 'user') return fromUser(message, state);
  if (message.type === 'gemini') return fromModel(message, state);
  if (!NOTICES.includes(String(message.type))) return notUnderstood('Gemini CLI', message.type);
  const isCancelled = message.type === 'info' && /^Request cancelled/.test(textIn(message.content));
  if (message.type !== 'error' && !isCancelled) return [];
  const status = isCancelled ? 'interrupted' : 'failed';
  // An error of a slash command is none of the turn before it.
  return state.held ? [] : [{ type: 'end', status, failure: textIn(message.content), at: textOf(message.timestamp) }];
}

/** Some versions write the whole history again, in one record, where later ones patch it. */
function fromSnapshot(messages: Fields[], state: State): Step[] {
  const at = messages.findIndex(isSummaryTaken);
  const [summary, taken] = [messages[at - 1], messages[at]];
  const steps = messages.filter(isSessionContext).map(aboutSession);
  if (!summary || !taken || taken.id === state.lastSummary) return steps;
  state.lastSummary = String(taken.id);
  return [
    ...steps,
    { type: 'compaction', trigger: null, summary: textIn(summary.content), at: textOf(taken.timestamp) },
  ];
}

function fromEdit(record: Fields, state: State): Step[] {
  const changes = fieldsOf(record.$set);
  const steps = release(state, { isAnswered: false });
  if ('$patch' in record || 'sessionId' in changes) Object.assign(state, { isCopying: false, held: null });
  if ('$patch' in record || '$rewindTo' in record) renameCopied(state);
  const prompt = rewind(state, record.$rewindTo);
  if (prompt !== null) {
    state.rewoundTo = prompt;
    steps.push({ type: 'rewind', follows: prompt });
  }
  const unknown = Object.keys(record).find((key) => key.startsWith('$') && !KNOWN_EDITS.includes(key));
  const facts = { title: textOf(changes.summary), unknownVersion: unknown && withRecords('Gemini CLI', unknown) };
  return [...steps, ...fromSnapshot(listOf(changes.messages).map(fieldsOf), state), { type: 'about', facts }];
}

export const decoder: Decoder<State> = {
  initial: () => ({
    held: null,
    isCopying: false,
    hasTalk: false,
    reported: [],
    rewoundTo: null,
    prompts: [],
    copies: [],
    lastSummary: null,
  }),

  decode(record, state) {
    if (typeof record.id === 'string') return fromMessage(record, state);
    if (typeof record.sessionId !== 'string') return fromEdit(record, state);
    const title = record.kind === 'subagent' ? null : textOf(record.summary);
    const messages = listOf(record.messages).flatMap((message) => fromMessage(fieldsOf(message), state));
    return [{ type: 'about', facts: { title } }, ...messages];
  },
};
