// The transcript format is Claude Code's own and may change, so nothing about a record's shape is assumed.

export type Fields = Record<string, unknown>;

export function fieldsOf(value: unknown): Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as Fields) : {};
}

export function textOf(value: unknown): string | null {
  return typeof value === 'string' ? value : null;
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

export function blocksOf(record: Fields): Fields[] {
  const { content } = fieldsOf(record.message);
  if (typeof content === 'string') return [{ type: 'text', text: content }];
  return Array.isArray(content) ? content.map(fieldsOf) : [];
}

export function textsOf(blocks: Fields[]): string[] {
  return blocks.flatMap((block) => (block.type === 'text' ? (textOf(block.text) ?? []) : []));
}
