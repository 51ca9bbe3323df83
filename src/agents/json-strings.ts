// Edits the strings in JSON text in place, since parsing and printing a record again could change its other bytes.

export interface Container {
  parent: Container | null;
  /** The key that this object or array lies under. An array's items share the array's. */
  key: string | null;
  isArray: boolean;
  start: number;
  end: number;
  /** The object's `type`, if it has one. */
  type: string | null;
}

export interface JsonString {
  value: string;
  /** Byte offsets of the text between the quotes. */
  start: number;
  end: number;
  isKey: boolean;
  key: string | null;
  container: Container | null;
}

export interface Edit {
  start: number;
  end: number;
  text: string;
}

const [QUOTE, BACKSLASH, COLON, COMMA] = [0x22, 0x5c, 0x3a, 0x2c];
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = [0x7b, 0x7d, 0x5b, 0x5d];

function closingQuote(bytes: Buffer, from: number): number {
  for (let at = bytes.indexOf(QUOTE, from); at !== -1; at = bytes.indexOf(QUOTE, at + 1)) {
    let backslashes = 0;
    while (bytes[at - 1 - backslashes] === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return bytes.length;
}

/** The strings in valid JSON text, with where each lies. */
export function jsonStrings(bytes: Buffer): JsonString[] {
  const strings: JsonString[] = [];
  let container = null as Container | null;
  let key: string | null = null;
  let expectsKey = false;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      const end = closingQuote(bytes, at + 1);
      const raw = bytes.toString('utf8', at + 1, end);
      const value = raw.includes('\\') ? (JSON.parse(`"${raw}"`) as string) : raw;
      if (expectsKey) key = value;
      else if (container && !container.isArray && key === 'type') container.type = value;
      strings.push({ value, start: at + 1, end, isKey: expectsKey, key, container });
      at = end;
    } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
      container = { parent: container, key, isArray: byte === OPEN_ARRAY, start: at, end: bytes.length, type: null };
      expectsKey = !container.isArray;
    } else if ((byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) && container) {
      container.end = at + 1;
      key = container.key;
      container = container.parent;
      expectsKey = false;
    } else if (byte === COLON) expectsKey = false;
    else if (byte === COMMA) expectsKey = container?.isArray === false;
  }
  return strings;
}

export function isJson(bytes: Buffer): boolean {
  try {
    JSON.parse(new TextDecoder().decode(bytes));
    return true;
  } catch {
    return false;
  }
}

export function replacing({ start, end }: JsonString, value: string): Edit {
  return { start, end, text: JSON.stringify(value).slice(1, -1) };
}

/** The edits must not overlap. */
export function applyEdits(bytes: Buffer, edits: Edit[]): Buffer {
  if (edits.length === 0) return bytes;
  const pieces: Buffer[] = [];
  let at = 0;
  for (const { start, end, text } of edits.sort((a, b) => a.start - b.start)) {
    pieces.push(bytes.subarray(at, start), Buffer.from(text));
    at = end;
  }
  return Buffer.concat([...pieces, bytes.subarray(at)]);
}
