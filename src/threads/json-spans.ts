// Finds where things lie in JSON text without parsing it, so that it can be cut up and joined to the same bytes.
import { closingQuote } from '../agents/json-strings.js';

export const [QUOTE, COMMA, OPEN_LIST, CLOSE_LIST] = [0x22, 0x2c, 0x5b, 0x5d];
const [OPEN_OBJECT, CLOSE_OBJECT] = [0x7b, 0x7d];

/** The place of the comma or bracket after the item that starts at `from`. */
export function endOfItem(json: Buffer, from: number): number {
  for (let at = from, depth = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) at = closingQuote(json, at + 1);
    else if (byte === OPEN_LIST || byte === OPEN_OBJECT) depth++;
    else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT ? depth-- === 0 : byte === COMMA && depth === 0) return at;
  }
  return json.length;
}

/** The lists that lie in no other list, each with its brackets. */
export function outermostLists(json: Buffer): { start: number; end: number }[] {
  const lists: { start: number; end: number }[] = [];
  for (let at = 0; at < json.length; at++) {
    if (json[at] === QUOTE) at = closingQuote(json, at + 1);
    else if (json[at] === OPEN_LIST) {
      const start = at;
      do at = endOfItem(json, at + 1);
      while (json[at] === COMMA);
      if (json[at] !== CLOSE_LIST) break;
      lists.push({ start, end: at + 1 });
    }
  }
  return lists;
}

/** The places inside the empty ones. */
export function holesIn(json: Buffer): number[] {
  return outermostLists(json).flatMap(({ start, end }) => (end - start === 2 ? start + 1 : []));
}
