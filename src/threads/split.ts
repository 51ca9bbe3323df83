// Cuts serialised JSON at the items of its lists. Only bytes are compared, so a message that was edited in place is seen.
import { MAX_SECRET_BYTES, MIB } from '../model/limits.js';
import { CLOSE_LIST, COMMA, endOfItem, OPEN_LIST, outermostLists, QUOTE } from './json-spans.js';
import { type Piece, pieceOver, textPiece } from './pieces.js';

/** Anything smaller, but for a list, is one piece. */
const SPLIT_BYTES = 2048;
/** A smaller list stays in its frame. */
const LIST_BYTES = 256;
/** Smaller items, such as the numbers of a vector, share a piece until it has `BATCH_BYTES`. */
const ITEM_BYTES = 64;
const BATCH_BYTES = 1024;
const MAX_NESTING = 6;
/** Runs end after one part in so many, chosen by its hash, so that a change to a list leaves the other runs as they were. */
const RUN_LENGTH = 8;
const MAX_RUN_LENGTH = 64;
const REMEMBERED_BYTES = 32 * MIB;

/** A message stays whole, since redaction has to tell its text from its structure. */
const LANGCHAIN_OBJECT = Buffer.from('{"lc":1,');

/** The pieces of a list's items, each with the place of the comma or bracket after it. */
interface Cut {
  json: Buffer;
  items: { piece: Piece; end: number }[];
}

/** Copied, or a remembered piece would keep every list that it was cut from alive. */
const copied = (bytes: Buffer): Piece => textPiece(Buffer.from(bytes));

function listOver(items: readonly Piece[]): Piece {
  if (items.length <= RUN_LENGTH) return pieceOver('l', items);
  const runs: Piece[] = [];
  let start = 0;
  for (const [index, { id }] of items.entries()) {
    const length = index + 1 - start;
    const isMarked = length > 1 && id.charCodeAt(1) % RUN_LENGTH === 0;
    if (!isMarked && length < MAX_RUN_LENGTH && index < items.length - 1) continue;
    runs.push(pieceOver('r', items.slice(start, index + 1)));
    start = index + 1;
  }
  return listOver(runs);
}

/** Redaction knows a private key by both its ends, so one that is a list of lines has to stay in one piece. */
function endsInsideKey(batch: Buffer): boolean {
  return batch.length < MAX_SECRET_BYTES && batch.lastIndexOf('-----BEGIN ') > batch.lastIndexOf('-----END ');
}

function itemsInCommon(json: Buffer, before: Cut | undefined): Cut['items'] {
  if (!before) return [];
  // The last may have been a batch with room for more.
  let [same, different] = [0, before.items.length];
  for (let count = different - 1; different - same > 1; count = (same + different) >> 1) {
    const end = (before.items[count - 1]?.end ?? 0) + 1;
    if (end <= json.length && json.compare(before.json, 0, end, 0, end) === 0) same = count;
    else different = count;
  }
  return before.items.slice(0, same);
}

/** Null unless the text is one list. */
function cutList(json: Buffer, nesting: number, before?: Cut): Cut | null {
  const items = itemsInCommon(json, before);
  let end = items.at(-1)?.end ?? 0;
  let batch = end + 1;
  const cut = (at: number, pieceOf: (bytes: Buffer) => Piece): void => {
    items.push({ piece: pieceOf(json.subarray(batch, at)), end: at });
    batch = at + 1;
  };
  do {
    const start = end + 1;
    end = endOfItem(json, start);
    const isLast = json[end] !== COMMA;
    if (json[start] !== QUOTE && end - start >= ITEM_BYTES) {
      if (batch < start) cut(start - 1, copied);
      cut(end, (item) => splitValue(item, nesting + 1));
    } else if (isLast || (end - batch >= BATCH_BYTES && !endsInsideKey(json.subarray(batch, end)))) cut(end, copied);
  } while (json[end] === COMMA);
  return end === json.length - 1 && json[end] === CLOSE_LIST ? { json, items } : null;
}

const listOf = ({ items }: Cut): Piece => listOver(items.map(({ piece }) => piece));

function splitValue(json: Buffer, nesting: number): Piece {
  if (json.length < SPLIT_BYTES || nesting > MAX_NESTING) return copied(json);
  if (LANGCHAIN_OBJECT.compare(json, 0, LANGCHAIN_OBJECT.length) === 0) return copied(json);
  const lists = outermostLists(json).filter(({ start, end }) => end - start === 2 || end - start >= LIST_BYTES);
  if (lists.every(({ start, end }) => end - start === 2)) return copied(json);
  const frame: Buffer[] = [];
  let from = 0;
  for (const { start, end } of lists) {
    frame.push(json.subarray(from, start + 1));
    from = end - 1;
  }
  return pieceOver('f', [
    textPiece(Buffer.concat([...frame, json.subarray(from)])),
    ...lists.map(({ start, end }) => listOf(cutList(json.subarray(start, end), nesting) as Cut)),
  ]);
}

/** Remembers how the latest lists were cut, so that one which has grown is read only from where it differs. */
export class Splitter {
  private readonly latest = new Map<string, Cut>();
  private bytes = 0;

  /** `like` is any name that the earlier forms of this value had too. The bytes must not change afterwards. */
  split(json: Buffer, like?: string): Piece {
    const isList = json[0] === OPEN_LIST && json.length >= ITEM_BYTES;
    const cut = isList ? cutList(json, 0, like === undefined ? undefined : this.latest.get(like)) : null;
    if (cut && like !== undefined) this.remember(like, cut);
    return cut ? listOf(cut) : splitValue(json, 0);
  }

  private remember(like: string, cut: Cut): void {
    this.forget(like);
    this.latest.set(like, cut);
    this.bytes += cut.json.length;
    for (const oldest of this.latest.keys()) {
      if (this.bytes <= REMEMBERED_BYTES) break;
      this.forget(oldest);
    }
  }

  private forget(like: string): void {
    this.bytes -= this.latest.get(like)?.json.length ?? 0;
    this.latest.delete(like);
  }
}
