// A transcript's format is its agent's own and may change, so nothing about a record's shape is assumed.
import { splitLines } from '../store/lines.js';

export type Fields = Record<string, unknown>;

export function fieldsOf(value: unknown): Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as Fields) : {};
}

export function textOf(value: unknown): string | null {
  return typeof value === 'string' ? value : null;
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

const decoder = new TextDecoder();

/** Null for a line that is not a JSON object. */
export function parseRecord(line: Buffer): Fields | null {
  try {
    const value: unknown = JSON.parse(decoder.decode(line));
    return fieldsOf(value) === value ? (value as Fields) : null;
  } catch {
    return null;
  }
}

export function* recordsIn(blocks: Iterable<Buffer>): Generator<Fields> {
  for (const { bytes, overlong } of splitLines(blocks)) {
    const record = overlong ? null : parseRecord(bytes);
    if (record) yield record;
  }
}

export function* asLines(records: Iterable<unknown>): Generator<Buffer> {
  for (const record of records) yield Buffer.from(`${JSON.stringify(record)}\n`);
}

/** The text of those blocks that have the type `text`. */
export function textsOf(blocks: Fields[]): string[] {
  return blocks.flatMap((block) => (block.type === 'text' ? (textOf(block.text) ?? []) : []));
}
