// The lines of a custom session's transcript, and what they say.
import { type Fields, fieldsOf, listOf, textOf } from '../../agents/records.js';
import { noUsage } from '../../agents/turn-log.js';
import type { SessionCall, SessionMessage } from '../../model/custom-session.js';
import type { Decoder, Step } from '../../model/step.js';

export const HEADER_TYPE = 'quicksave-session';
export const RECORDS_VERSION = 1;

export type SessionRecord = { at: string } & (
  | { type: typeof HEADER_TYPE; version: number; name: string; cwd: string }
  | ({ type: 'message' } & SessionMessage)
  /** The last `keep` messages stay, after the summary. */
  | { type: 'compaction'; summary: string; keep: number; trigger: string | null }
  | { type: 'end'; status: 'interrupted' | 'failed' }
);

export function header(name: string, cwd: string): SessionRecord {
  return { type: HEADER_TYPE, version: RECORDS_VERSION, name, cwd, at: new Date().toISOString() };
}

function isCall(value: unknown): value is SessionCall {
  const { id, name, input } = fieldsOf(value);
  return typeof id === 'string' && typeof name === 'string' && fieldsOf(input) === input;
}

/** Null unless it is a sound message. A transcript may have come from anywhere. */
export function messageIn({ type, at: _, ...message }: Fields): SessionMessage | null {
  const { role, text, id, calls = [] } = message;
  const isSound =
    role === 'user' ||
    (role === 'tool' && typeof id === 'string') ||
    (role === 'assistant' && calls === listOf(calls) && listOf(calls).every(isCall));
  return type === 'message' && typeof text === 'string' && isSound ? (message as SessionMessage) : null;
}

export function stepsOf(message: SessionMessage): Step[] {
  const { text } = message;
  if (message.role === 'user') return [{ type: 'prompt', text }];
  if (message.role === 'tool') return [{ type: 'result', id: message.id, output: text, isError: !!message.isError }];
  const { calls = [], model } = message;
  const [given, usage] = [fieldsOf(message.usage), noUsage()];
  for (const field of Object.keys(usage) as (keyof typeof usage)[]) usage[field] = Number(given[field]) || 0;
  return [
    { type: 'about', facts: { model: textOf(model) } },
    { type: 'reply', text, isFinal: calls.length === 0 },
    ...calls.map(({ id, name, input, kind }): Step => ({ type: 'call', id, name, input, kind })),
    { type: 'usage', usage },
  ];
}

function decode(record: Fields): Step[] {
  const { type, name, cwd, version, summary, trigger, status } = record;
  if (type === HEADER_TYPE) {
    const unknownVersion = Number(version) > RECORDS_VERSION ? `version ${version} of the library's format` : undefined;
    return [{ type: 'about', facts: { title: textOf(name), launchFolder: textOf(cwd), unknownVersion } }];
  }
  if (type === 'compaction') return [{ type, summary: textOf(summary) ?? '', trigger: textOf(trigger) }];
  if (type === 'end') return [{ type, status: status === 'failed' ? status : 'interrupted' }];
  const message = messageIn(record);
  return message ? stepsOf(message) : [];
}

export const customDecoder: Decoder<null> = {
  initial: () => null,
  decode: (record) => decode(record).map((step) => ({ ...step, at: textOf(record.at) })),
};
