// Claude Code writes its transcript in batches, so a hook can run before the records that it is about are there.
import type { Pin } from '../../model/hook.js';
import { splitLines } from '../../store/lines.js';
import { type Fields, fieldsOf, parseRecord, textsOf } from '../records.js';
import { readUserText } from './prompts.js';
import { blocksOf } from './records.js';

function isReply(record: Fields, ending: string | null): boolean {
  if (ending === null)
    return (
      record.isApiErrorMessage === true ||
      (record.type === 'user' && readUserText(blocksOf(record)).kind === 'interruption')
    );
  if (record.type !== 'assistant') return false;
  const isLast = fieldsOf(record.message).stop_reason !== 'tool_use';
  return isLast && textsOf(blocksOf(record)).some((text) => text.trimEnd().endsWith(ending));
}

function beginsOtherTurn(record: Fields, promptId: string | null): boolean {
  if (record.type !== 'user' || record.isMeta || (promptId !== null && record.promptId === promptId)) return false;
  return record.isCompactSummary === true || 'text' in readUserText(blocksOf(record));
}

export function reach(pin: Pin, laterBytes: Iterable<Buffer>): number | null {
  const awaited = new Set(pin.at === 'results' ? pin.ids : []);
  let bytes = 0;
  for (const line of splitLines(laterBytes)) {
    bytes += line.bytes.length;
    const record = line.ended && !line.overlong ? parseRecord(line.bytes) : null;
    if (!record || record.isSidechain) continue;
    if (pin.at === 'reply') {
      if (isReply(record, pin.ending)) return bytes;
      if (beginsOtherTurn(record, pin.promptId)) return 0;
    }
    for (const { type, id, tool_use_id: answers } of blocksOf(record)) {
      if (pin.at === 'call' && type === 'tool_use' && id === pin.id) return bytes;
      if (awaited.delete(String(answers)) && awaited.size === 0) return bytes;
    }
  }
  return null;
}
