import { OUR_TEXT } from '../../model/hook.js';
import type { Passage } from '../../model/turn.js';
import { outputOf } from './calls.js';
import { queuedText, readUserText } from './prompts.js';
import { blocksOf, type Fields, textOf, textsOf } from './records.js';

type Said = Pick<Passage, 'kind' | 'text'>;

const REMINDER = /<system-reminder>[\s\S]{0,5000}?<\/system-reminder>/g;
const MAX_DEPTH = 8;

function stringsIn(value: unknown, depth = 0): string[] {
  if (typeof value === 'string') return [value];
  if (typeof value !== 'object' || value === null || depth > MAX_DEPTH) return [];
  return Object.values(value).flatMap((inner) => stringsIn(inner, depth + 1));
}

function fromUser(record: Fields): Said[] {
  const blocks = blocksOf(record);
  if (record.isCompactSummary) return [{ kind: 'summary', text: textsOf(blocks).join('\n') }];
  const results = blocks.filter(({ type }) => type === 'tool_result');
  if (results.length > 0)
    return results.map((result) => ({ kind: 'output', text: outputOf(result).replace(REMINDER, '') }));
  const said = readUserText(blocks);
  return 'text' in said && !record.isMeta ? [{ kind: record.isSidechain ? 'call' : 'prompt', text: said.text }] : [];
}

function fromAssistant(record: Fields): Said[] {
  return blocksOf(record).flatMap((block): Said[] => {
    if (block.type === 'text') return [{ kind: 'reply', text: textOf(block.text) ?? '' }];
    if (block.type !== 'tool_use') return [];
    return [{ kind: 'call', text: `${textOf(block.name) ?? ''}: ${stringsIn(block.input).join('\n')}` }];
  });
}

/** What one record says or runs. Reasoning, and text that the program or Quicksave put in, is left out. */
export function passagesIn(record: Fields): Said[] {
  const queued = queuedText(record);
  if (queued !== null) return [{ kind: 'prompt', text: queued }];
  const said = record.type === 'user' ? fromUser(record) : record.type === 'assistant' ? fromAssistant(record) : [];
  return said.filter(({ text }) => text.trim() !== '' && !text.startsWith(OUR_TEXT));
}
