import { OUR_TEXT } from '../../model/hook.js';
import type { Step } from '../../model/step.js';
import { type Fields, fieldsOf, listOf, recordsIn, textOf } from '../records.js';
import { rolledBack } from './decoder.js';
import { itemSteps } from './items.js';
import { isSummary, textIn, usersParts, withoutPreface } from './messages.js';

/** Codex keeps the user's latest prompts beside a summary. Null where OpenAI made the summary, which only it can read. */
function summaryOf({ message, replacement_history: history }: Fields): string | null {
  const summary = withoutPreface(textOf(message) ?? '');
  const prompts = listOf(history)
    .map(fieldsOf)
    .flatMap((item) => (item.role === 'user' ? textIn(usersParts(item)) : []))
    .filter((text) => text !== '' && !isSummary(text) && !text.startsWith(OUR_TEXT));
  if (summary.trim() === '') return null;
  return prompts.length === 0 ? summary : `${summary}\n\nThe user's messages before that:\n\n${prompts.join('\n\n')}`;
}

/** A script is given as the model saw it: one call, with its output. History that has no readable summary is given whole. */
export function context(transcript: () => Iterable<Buffer>): Step[] {
  const steps: Step[] = [];
  for (const record of recordsIn(transcript())) {
    const [payload, at] = [fieldsOf(record.payload), textOf(record.timestamp)];
    const summary = record.type === 'compacted' ? summaryOf(payload) : null;
    if (summary !== null) steps.push({ type: 'compaction', trigger: null, summary, at });
    if (record.type === 'response_item') steps.push(...itemSteps(record, null).map((step) => ({ ...step, at })));
    for (let turns = rolledBack(payload); turns > 0 && steps.length > 0; turns--)
      steps.length = Math.max(
        steps.findLastIndex(({ type }) => type === 'prompt'),
        0,
      );
  }
  return steps;
}
