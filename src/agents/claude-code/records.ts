import { splitLines } from '../../store/lines.js';
import { asLines, type Fields, fieldsOf, listOf, parseRecord } from '../records.js';

export function blocksOf(record: Fields): Fields[] {
  const { content } = fieldsOf(record.message);
  return typeof content === 'string' ? [{ type: 'text', text: content }] : listOf(content).map(fieldsOf);
}

const LINKED_TYPES = /^(user|assistant|system|attachment|progress)$/;
const BLOCK_TYPES =
  /^(text|image|document|search_result|container_upload|compaction|fallback|(redacted_)?thinking|\w*tool_(use|result|reference|listing|addition|removal))$/;

/** Only a record in the chain of messages counts. Most releases add others, for the program's own bookkeeping. */
export function unknownTypeIn(record: Fields): unknown {
  if (!('parentUuid' in record)) return undefined;
  if (!LINKED_TYPES.test(String(record.type))) return record.type;
  return blocksOf(record).find(({ type }) => !BLOCK_TYPES.test(String(type)))?.type;
}

/** Lines that cannot matter are passed on as they are. Null from `edit` drops a record. */
export function* edited(
  blocks: Iterable<Buffer>,
  mayMatter: RegExp,
  edit: (record: Fields) => Fields | null,
): Generator<Buffer> {
  for (const { bytes, overlong } of splitLines(blocks)) {
    const record =
      !overlong && (mayMatter.test(bytes.toString('latin1')) || bytes.includes('\\u00')) ? parseRecord(bytes) : null;
    const result = record && edit(record);
    if (result === record) yield bytes;
    else if (result) yield* asLines([result]);
  }
}
