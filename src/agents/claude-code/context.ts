// What Claude Code would send its model: the chain of records that ends the transcript, back to the last compaction.
import type { Step } from '../../model/step.js';
import { type Fields, fieldsOf, recordsIn, textOf, textsOf } from '../records.js';
import { outputOf } from './calls.js';
import { withoutReminders } from './passages.js';
import { briefingsIn, queuedText, readUserText } from './prompts.js';
import { blocksOf } from './records.js';
import { rechained } from './rewinds.js';

interface Link {
  parent: string | null;
  /** One reply is written as several records, and its calls' results hang from each, off the chain. */
  reply: string | null;
}

const attachmentsIn = (blocks: unknown): Step[] =>
  [blocks]
    .flat()
    .filter((block) => ['image', 'document'].includes(String(fieldsOf(block).type)))
    .map(() => ({ type: 'omitted', what: 'attachment' }));

function fromUser(record: Fields): Step[] {
  const blocks = blocksOf(record);
  if (record.isCompactSummary) return [{ type: 'compaction', trigger: null, summary: textsOf(blocks).join('\n') }];
  const results = blocks.filter(({ type }) => type === 'tool_result');
  if (results.length > 0)
    return results.flatMap((result): Step[] => {
      const [id, output] = [textOf(result.tool_use_id) ?? '', withoutReminders(outputOf(result))];
      return [{ type: 'result', id, output, isError: result.is_error === true }, ...attachmentsIn(result.content)];
    });
  const said = readUserText(blocks);
  if (!('text' in said) || record.isMeta) return [];
  const isLocal = said.kind === 'command' && /^\/(exit|quit|clear|compact|model|cost|status|config)\b/.test(said.text);
  return isLocal ? [] : [{ type: 'prompt', text: said.text }, ...attachmentsIn(blocks)];
}

function fromAssistant(record: Fields): Step[] {
  if (fieldsOf(record.message).model === '<synthetic>') return [];
  return blocksOf(record).flatMap(({ type, text, id, name, input }): Step[] => {
    if (type === 'text') return [{ type: 'reply', text: textOf(text) ?? '', isFinal: false }];
    if (type === 'tool_use')
      return [{ type: 'call', id: textOf(id) ?? '', name: textOf(name) ?? '', input: fieldsOf(input) }];
    return type === 'thinking' || type === 'redacted_thinking' ? [{ type: 'omitted', what: 'reasoning' }] : [];
  });
}

function stepsOf(record: Fields): Step[] {
  if (record.type === 'user') return fromUser(record);
  if (record.type === 'assistant') return fromAssistant(record);
  const queued = queuedText(record);
  return queued === null
    ? briefingsIn(record).map((text) => ({ type: 'briefing', text }))
    : [{ type: 'remark', text: queued }];
}

function liveRecords(transcript: Iterable<Buffer>): { ids: Set<string>; replies: Set<string | null> } {
  const links = new Map<string, Link>();
  let [previous, last]: (string | null)[] = [null, null];
  for (const record of recordsIn(transcript)) {
    const [id, parent] = [textOf(record.uuid), textOf(record.parentUuid)];
    if (id === null || record.isSidechain || links.has(id)) continue;
    // Where a link is broken, the record before is the best guess, and better than losing all that came earlier.
    links.set(id, {
      parent: parent === null || links.has(parent) ? parent : (previous ?? null),
      reply: textOf(fieldsOf(record.message).id),
    });
    previous = id;
    if (record.type === 'user' || record.type === 'assistant' || queuedText(record) !== null) last = id;
  }
  const ids = new Set<string>();
  for (let id = last ?? null; id !== null; id = links.get(id)?.parent ?? null) ids.add(id);
  return { ids, replies: new Set(Array.from(ids, (id) => links.get(id)?.reply ?? '')) };
}

export function* context(transcript: () => Iterable<Buffer>): Generator<Step> {
  const { ids, replies } = liveRecords((rechained(transcript) ?? transcript)());
  const seen = new Set<string>();
  for (const record of recordsIn(transcript())) {
    const id = textOf(record.uuid);
    if (id === null || record.isSidechain || seen.has(id)) continue;
    seen.add(id);
    const isLive = ids.has(id) || replies.has(textOf(fieldsOf(record.message).id));
    // A result is of use only if its call is live, and pairing sees to that.
    for (const step of stepsOf(record))
      if (isLive || step.type === 'result') yield { ...step, at: textOf(record.timestamp) };
  }
}
