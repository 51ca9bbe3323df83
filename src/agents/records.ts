// A transcript's format is its agent's own and may change, so nothing about a record's shape is assumed.
import { isMostlyBrackets } from '../model/json-size.js';
import { MAX_JSON_DEPTH } from '../model/limits.js';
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

/** Makes a value safe for `String`, `Number` and `JSON.stringify`, which readers call on whatever they find. */
function tame(fields: Fields, depth: number): Fields {
  if (Object.hasOwn(fields, 'toString')) Object.defineProperty(fields, Symbol.toPrimitive, { value: () => '[object]' });
  for (const key of Array.isArray(fields) ? fields.keys() : Object.keys(fields)) {
    const value = fields[key];
    if (typeof value !== 'object' || value === null) continue;
    if (depth < MAX_JSON_DEPTH) tame(value as Fields, depth + 1);
    else fields[key] = '[nested too deeply]';
  }
  return fields;
}

/** Null for a line that is not a JSON object. */
export function parseRecord(line: Buffer): Fields | null {
  if (isMostlyBrackets(line)) return null;
  try {
    const value: unknown = JSON.parse(decoder.decode(line));
    return fieldsOf(value) === value ? tame(value as Fields, 1) : null;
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
