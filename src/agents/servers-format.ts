// How one agent spells its list of MCP servers, which lies under one key of a JSON or TOML file.
import type { McpServer } from '../model/plan.js';
import { badSettings } from './edited-text.js';
import { type Fields, fieldsOf } from './records.js';

export interface ServerFormat {
  /** The key that the list lies under. */
  key: string;
  /** The keys of an entry that a plan decides. An edit leaves the others alone, and an import reports them as dropped. */
  planKeys: readonly string[];
  /** The entry in the plan's terms, or why it has no place there. */
  read(entry: Fields): McpServer | string;
  write(server: McpServer): Fields;
  /** The entry with its defaults filled in and its aliases settled, so that another spelling is no change. */
  settled?(entry: Fields): Fields;
}

export function isEmpty(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === 'object' && Object.keys(value).length === 0);
}

function mapText(value: unknown, convert: (text: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => mapText(item, convert));
  if (fieldsOf(value) !== value) return value === null ? null : convert(String(value));
  return Object.fromEntries(Object.entries(fieldsOf(value)).map(([key, item]) => [key, mapText(item, convert)]));
}

/** Those of the fields that are not empty, with all their text converted. */
export function textFields(fields: Fields, convert: (text: string) => string): Fields {
  return Object.fromEntries(
    Object.entries(fields).flatMap(([key, value]) => (isEmpty(value) ? [] : [[key, mapText(value, convert)]])),
  );
}

export function requireList(file: string, listed: unknown, { key }: ServerFormat): Fields {
  if (fieldsOf(listed) !== listed) throw badSettings(file, `has an "${key}" that is not an object`);
  return fieldsOf(listed);
}
