import { OUR_TEXT } from '../../model/hook.js';
import type { Passage } from '../../model/turn.js';
import { type Fields, textOf, textsOf } from '../records.js';
import { callText } from '../tool-calls.js';
import { outputOf } from './calls.js';
import { queuedText, readUserText } from './prompts.js';
import { blocksOf } from './records.js';

type Said = Pick<Passage, 'kind' | 'text'>;

const REMINDER = /<system-reminder>[\s\S]{0,5000}?<\/system-reminder>/g;

export function withoutReminders(output: string): string {
  return output.replace(REMINDER, '');
}

function fromUser(record: Fields): Said[] {
  const blocks = blocksOf(record);
  if (record.isCompactSummary) return [{ kind: 'summary', text: textsOf(blocks).join('\n') }];
  const results = blocks.filter(({ type }) => type === 'tool_result');
  if (results.length > 0)
    return results.map((result) => ({ kind: 'output', text: withoutReminders(outputOf(result)) }));
  const said = readUserText(blocks);
  return 'text' in said && !record.isMeta ? [{ kind: record.isSidechain ? 'call' : 'prompt', text: said.text }] : [];
}

function fromAssistant(record: Fields): Said[] {
  return blocksOf(record).flatMap((block): Said[] => {
    if (block.type === 'text') return [{ kind: 'reply', text: textOf(block.text) ?? '' }];
    if (block.type !== 'tool_use') return [];
    return [{ kind: 'call', text: callText(textOf(block.name) ?? '', block.input) }];
  });
}

/** What one record says or runs. Reasoning, and text that the program or Quicksave put in, is left out. */
export function passagesIn(record: Fields): Said[] {
  const queued = queuedText(record);
  if (queued !== null) return [{ kind: 'prompt', text: queued }];
  const said = record.type === 'user' ? fromUser(record) : record.type === 'assistant' ? fromAssistant(record) : [];
  return said.filter(({ text }) => text.trim() !== '' && !text.startsWith(OUR_TEXT));
}
