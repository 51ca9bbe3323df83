// What opencode would send its model: all that no revert has taken back, from what its last compaction kept.
import { OUR_TEXT } from '../../model/hook.js';
import type { Step } from '../../model/step.js';
import { fenced } from '../../model/text.js';
import { type Fields, fieldsOf } from '../records.js';
import { isSummary, opencodeDecoder } from './decoder.js';
import { type NativeMessage, replay } from './document.js';

/** The summary goes before the turns that it left as they were, though it was written after them. */
function inOrderSent(messages: NativeMessage[]): NativeMessage[] {
  const summary = messages.findLast(isSummary);
  const request = messages.find(({ info }) => info.id === summary?.info.parentID);
  const tailId = request?.parts.find(({ type }) => type === 'compaction')?.tail_start_id;
  const tailAt = messages.findIndex(({ info }) => info.id === tailId);
  if (!summary || tailAt === -1) return messages;
  return [...messages.slice(0, tailAt), summary, ...messages.slice(tailAt).filter((message) => !isSummary(message))];
}

/** The model also sees the files that opencode read for a prompt, and no longer sees the output that it has pruned. */
function asSent(part: Fields): Fields {
  const state = fieldsOf(part.state);
  if (fieldsOf(state.time).compacted)
    return { ...part, state: { ...state, output: '[Old tool result content cleared]' } };
  const text = String(part.text);
  return part.synthetic && !text.startsWith(OUR_TEXT) ? { ...part, synthetic: false, text: fenced(text) } : part;
}

export function* context(transcript: () => Iterable<Buffer>): Generator<Step> {
  const state = opencodeDecoder.initial();
  for (const { info, parts } of inOrderSent(replay(transcript()).messages))
    yield* opencodeDecoder.decode({ info, parts: parts.map(asSent) }, state);
}
