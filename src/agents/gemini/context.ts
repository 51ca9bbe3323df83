// Replays the log of edits as Gemini CLI does on a resume.
import type { Step } from '../../model/step.js';
import { type Fields, fieldsOf, listOf, recordsIn, textOf } from '../records.js';
import {
  callOf,
  isSessionContext,
  isSummaryTaken,
  looksLikeCommand,
  partsOf,
  promptIn,
  responseIn,
  resultOf,
  textIn,
} from './messages.js';

class Replay {
  private messages = new Map<unknown, Fields>();
  /** A prompt that a resume would drop, kept with the answer to it so that it is not lost to another agent too. */
  private readonly droppedBefore = new Map<unknown, Fields>();
  private dropped: Fields | null = null;

  take(record: Fields): void {
    const [patch, { messages: whole }] = [fieldsOf(record.$patch), fieldsOf(record.$set)];
    if ('$rewindTo' in record) this.rewindTo(record.$rewindTo);
    else if ('$patch' in record) this.patch(patch);
    else if (typeof record.id === 'string') this.put(record);
    else {
      if (Array.isArray(whole)) this.messages.clear();
      for (const message of listOf(whole ?? record.messages)) this.put(fieldsOf(message));
    }
  }

  result(): Fields[] {
    const all = [...this.messages.values()];
    return all.flatMap((message) =>
      wouldBeDropped(message) ? [] : [this.droppedBefore.get(message.id) ?? [], message].flat(),
    );
  }

  private put(message: Fields): void {
    this.messages.set(message.id, message);
    if (message.type === 'gemini' && this.dropped) this.droppedBefore.set(message.id, this.dropped);
    if (message.type === 'gemini' || message.type === 'user') this.dropped = wouldBeDropped(message) ? message : null;
  }

  private rewindTo(id: unknown): void {
    const at = [...this.messages.keys()].indexOf(id);
    this.messages = new Map([...this.messages].slice(0, Math.max(at, 0)));
  }

  /** Patches to content are passed over: they respell a message, or mask an old output that the budget may have room for. */
  private patch({ removeIds, orderIds }: Fields): void {
    for (const id of listOf(removeIds)) this.messages.delete(id);
    for (const id of listOf(orderIds)) {
      const message = this.messages.get(id);
      if (message && this.messages.delete(id)) this.messages.set(id, message);
    }
  }
}

function wouldBeDropped({ type, content }: Fields): boolean {
  const text = textIn(content);
  return type === 'user' && (looksLikeCommand(text) || text.startsWith('<hook_context>'));
}

function stepsOf(message: Fields): Step[] {
  const parts = partsOf(message.content);
  const among = (key: string): Fields[] => parts.flatMap((part) => (part[key] ? [fieldsOf(part[key])] : []));
  const attachments = [...among('inlineData'), ...among('fileData')].map(
    (): Step => ({ type: 'omitted', what: 'attachment' }),
  );
  if (message.type === 'user') {
    const text = isSessionContext(message) ? '' : promptIn(message.content);
    const results = among('functionResponse').map((response) => resultOf(response));
    return [...results, ...attachments, ...(text === '' ? [] : [{ type: 'prompt', text } as const])];
  }
  const calls = listOf(message.toolCalls).map(fieldsOf);
  const hasThought = listOf(message.thoughts).length > 0 || parts.some(({ thought }) => thought);
  return [
    ...(hasThought ? [{ type: 'omitted', what: 'reasoning' } as const] : []),
    { type: 'reply', text: textIn(message.content), isFinal: false },
    ...(calls.length > 0 ? calls : among('functionCall')).map(callOf),
    ...calls.flatMap((call) => [responseIn(call) ?? []].flat().map((one) => resultOf(one, call.status !== 'success'))),
  ];
}

export function* context(transcript: () => Iterable<Buffer>): Generator<Step> {
  const replay = new Replay();
  for (const record of recordsIn(transcript())) replay.take(record);
  const messages = replay.result().filter(({ type }) => type === 'user' || type === 'gemini');
  for (const [index, message] of messages.entries()) {
    const at = textOf(message.timestamp);
    if (isSummaryTaken(messages[index + 1] ?? {}))
      yield { type: 'compaction', trigger: null, summary: textIn(message.content), at };
    else if (!isSummaryTaken(message)) for (const step of stepsOf(message)) yield { ...step, at };
  }
}
