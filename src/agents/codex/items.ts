// The items that Codex sends its model, as steps.
import { OUR_TEXT } from '../../model/hook.js';
import type { Step } from '../../model/step.js';
import { type Fields, fieldsOf, textOf } from '../records.js';
import { callOf, resultOf } from './calls.js';
import { partsOf, textIn, usersParts } from './messages.js';

/** The API carries these out itself, and no output follows them. */
const HOSTED_CALLS = new Set(['web_search_call', 'image_generation_call']);

function messageSteps(message: Fields): Step[] {
  if (message.role === 'user') {
    const parts = usersParts(message);
    const attachments = parts.flatMap(({ text }): Step[] =>
      text === undefined ? [{ type: 'omitted', what: 'attachment' }] : [],
    );
    return parts.length > 0 ? [{ type: 'prompt', text: textIn(parts) }, ...attachments] : [];
  }
  const text = textIn(partsOf(message));
  if (message.role === 'assistant') return [{ type: 'reply', text, isFinal: message.phase !== 'commentary' }];
  return text.startsWith(OUR_TEXT) ? [{ type: 'briefing', text }] : [];
}

/** For a record of the type `response_item`. `folder` is where the session is working. */
export function itemSteps({ payload, metadata }: Fields, folder: string | null): Step[] {
  const item = fieldsOf(payload);
  const type = textOf(item.type) ?? '';
  // The summary comes again with the compaction.
  if (fieldsOf(metadata).compaction_output) return [];
  if (type === 'message') return messageSteps(item);
  if (type === 'reasoning') return [{ type: 'omitted', what: 'reasoning' }];
  if (type.endsWith('_output')) return [resultOf(item).result];
  if (!type.endsWith('_call')) return [];
  const call = callOf(item, folder);
  const status = textOf(item.status) ?? 'completed';
  return HOSTED_CALLS.has(type)
    ? [call, { type: 'result', id: call.id, output: status, isError: status === 'failed' }]
    : [call];
}
