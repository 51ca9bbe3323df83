import { OUR_TEXT } from '../../model/hook.js';
import type { Step } from '../../model/step.js';
import { fenced } from '../../model/text.js';
import { type Fields, fieldsOf, listOf, recordsIn, textOf } from '../records.js';
import { rolledBack } from './decoder.js';
import { itemSteps } from './items.js';
import { isSummary, partsOf, textIn, usersParts, withoutPreface } from './messages.js';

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

/** A command that the user typed with `!`, and its output. It belongs to no turn. */
function typedCommandIn(item: Fields): string | null {
  const text = item.role === 'user' ? textIn(partsOf(item)) : '';
  return text.startsWith('<user_shell_command>') ? `I ran this:\n${fenced(text)}` : null;
}

/** A script is given as the model saw it: one call, with its output. History that has no readable summary is given whole. */
export function context(transcript: () => Iterable<Buffer>): Step[] {
  const steps: Step[] = [];
  for (const record of recordsIn(transcript())) {
    const [payload, at] = [fieldsOf(record.payload), textOf(record.timestamp)];
    const summary = record.type === 'compacted' ? summaryOf(payload) : null;
    if (summary !== null) steps.push({ type: 'compaction', trigger: null, summary, at });
    if (record.type === 'response_item') steps.push(...itemSteps(record, null).map((step) => ({ ...step, at })));
    const typed = record.type === 'response_item' && typedCommandIn(payload);
    if (typed) steps.push({ type: 'remark', text: typed, at });
    for (let turns = rolledBack(payload); turns > 0 && steps.length > 0; turns--)
      steps.length = Math.max(
        steps.findLastIndex(({ type }) => type === 'prompt'),
        0,
      );
  }
  return steps;
}
