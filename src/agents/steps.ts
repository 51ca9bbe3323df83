import { OUR_TEXT, type Pin } from '../model/hook.js';
import { ACKNOWLEDGEMENT, type Decoder, type Step } from '../model/step.js';
import { splitLines } from '../store/lines.js';
import { parseRecord } from './records.js';

/** Tells what Quicksave wrote from what the user and the model did. Null for what is worth nothing. */
export function attributed(step: Step): Step | null {
  if (step.type === 'reply') return step.text === ACKNOWLEDGEMENT ? null : step;
  const isOurs = (step.type === 'prompt' || step.type === 'remark') && step.text.startsWith(OUR_TEXT);
  return isOurs ? { type: 'briefing', text: step.text, at: step.at } : step;
}

export const withRecords = (agent: string, type: unknown): string =>
  `a version of ${agent} with "${String(type)}" records`;

/** A version's number says nothing of this: agents release every few days, and rarely change a record. */
export function notUnderstood(agent: string, type: unknown): Step[] {
  return typeof type === 'string' ? [{ type: 'about', facts: { unknownVersion: withRecords(agent, type) } }] : [];
}

/** An agent on a model whose price it does not know records a cost of 0. */
export const ownCost = (usd: unknown): { usd?: number } => (typeof usd === 'number' && usd > 0 ? { usd } : {});

/** See `SessionFormat.reach`. Where a hook's ids are not the transcript's, the search ends with the turn. */
export function reachIn<State>(decoder: Decoder<State>, pin: Pin, laterBytes: Iterable<Buffer>): number | null {
  const state = decoder.initial();
  const awaited = new Set(pin.at === 'results' ? pin.ids : []);
  const isPinned = (step: Step): boolean => {
    if (pin.at === 'call') return step.type === 'call' && step.id === pin.id;
    if (pin.at === 'results') return step.type === 'result' && awaited.delete(step.id) && awaited.size === 0;
    if (pin.ending === null) return step.type === 'end';
    return step.type === 'reply' && step.isFinal && step.text.trimEnd().endsWith(pin.ending);
  };
  let bytes = 0;
  for (const line of splitLines(laterBytes)) {
    bytes += line.bytes.length;
    const record = line.ended && !line.overlong ? parseRecord(line.bytes) : null;
    for (const step of record ? decoder.decode(record, state) : []) {
      if (isPinned(step)) return bytes;
      if (step.type === 'end' || attributed(step)?.type === 'prompt') return 0;
    }
  }
  return null;
}
