// Edits the strings in JSON text in place, since parsing and printing a record again could change its other bytes.
import { isMostlyBrackets } from '../model/json-size.js';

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

export function closingQuote(bytes: Buffer, from: number): number {
  for (let at = bytes.indexOf(QUOTE, from); at !== -1; at = bytes.indexOf(QUOTE, at + 1)) {
    let backslashes = 0;
    while (bytes[at - 1 - backslashes] === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return bytes.length;
}

/** All that JSON has outside its strings, besides punctuation: white space, numbers, three words, a byte-order mark. */
const BETWEEN_STRINGS = new Set(Buffer.from(' \t\r\n0123456789+-.Etruefalsenull\ufeff'));

function decode(bytes: Buffer, open: number, close: number): string | null {
  if (close === bytes.length) return null;
  const literal = bytes.toString('utf8', open, close + 1);
  try {
    return literal.includes('\\') ? (JSON.parse(literal) as string) : literal.slice(1, -1);
  } catch {
    return null;
  }
}

/** The strings in a JSON object or array, with where each lies. Null for text that is torn, or is not JSON. */
export function jsonStrings(bytes: Buffer): JsonString[] | null {
  if (isMostlyBrackets(bytes)) return null;
  const strings: JsonString[] = [];
  let container = null as Container | null;
  let key: string | null = null;
  let expectsKey = false;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      const end = closingQuote(bytes, at + 1);
      const value = decode(bytes, at, end);
      if (value === null || container === null) return null;
      if (expectsKey) key = value;
      else if (!container.isArray && key === 'type') container.type = value;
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
    else if (!BETWEEN_STRINGS.has(byte ?? 0)) return null;
  }
  return container === null && strings.length > 0 ? strings : null;
}

export function replacing({ start, end }: JsonString, value: string): Edit {
  return { start, end, text: JSON.stringify(value).slice(1, -1) };
}

/** Gives the edited text in pieces. The edits must not overlap. */
export function* applyEdits(bytes: Buffer, edits: Edit[]): Generator<Buffer> {
  let at = 0;
  for (const { start, end, text } of edits.sort((a, b) => a.start - b.start)) {
    yield bytes.subarray(at, start);
    yield Buffer.from(text);
    at = end;
  }
  yield bytes.subarray(at);
}
