import { isUtf8 } from 'node:buffer';
import { MAX_SECRET_BYTES, MIB } from '../model/limits.js';

const NEWLINE = 0x0a;
const SPACE = 0x20;
const MAX_HELD_BYTES = 4 * MIB;

/** Regroups blocks to end at line ends or, failing that, between words, so that no cut falls inside a secret or a path. */
function* atNaturalBreaks(blocks: Iterable<Buffer>): Generator<Buffer> {
  let held: Buffer = Buffer.alloc(0);
  for (const block of blocks) {
    held = Buffer.concat([held, block]);
    let end = held.lastIndexOf(NEWLINE) + 1;
    if (end === 0 && held.length > MAX_HELD_BYTES)
      end = Math.max(held.lastIndexOf(SPACE), held.lastIndexOf('"')) + 1 || held.length;
    if (end > 0) yield held.subarray(0, end);
    held = held.subarray(end);
  }
  if (held.length > 0) yield held;
}

/** Applies `edit` to text that comes in blocks. Bytes that it does not change stay exactly as they were. */
export function* editText(
  blocks: Iterable<Buffer>,
  edit: (text: string, textBefore: string) => string,
): Generator<Buffer> {
  let before = '';
  for (const bytes of atNaturalBreaks(blocks)) {
    const encoding = isUtf8(bytes) ? 'utf8' : 'latin1';
    const text = bytes.toString(encoding);
    const edited = edit(text, before);
    yield edited === text ? bytes : Buffer.from(edited, encoding);
    before = text.slice(-MAX_SECRET_BYTES);
  }
}
