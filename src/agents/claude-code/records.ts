import { type Fields, fieldsOf, listOf } from '../records.js';

export function blocksOf(record: Fields): Fields[] {
  const { content } = fieldsOf(record.message);
  return typeof content === 'string' ? [{ type: 'text', text: content }] : listOf(content).map(fieldsOf);
}
