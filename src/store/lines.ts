import { MAX_LINE_BYTES } from '../model/limits.js';

export interface Line {
  /** With its line ending, so that lines join back into the exact input. */
  bytes: Buffer;
  /** True for each piece of a line past the limit. */
  overlong: boolean;
  /** False for the last line of input that lacks an ending, and for all but the last piece of an overlong line. */
  ended: boolean;
}

const NEWLINE = 0x0a;

export function* splitLines(blocks: Iterable<Buffer>, { asOneLine = false } = {}): Generator<Line> {
  let held: Buffer[] = [];
  let heldBytes = 0;
  let overlong = false;
  const take = (): Buffer => {
    const bytes = held.length === 1 && held[0] ? held[0] : Buffer.concat(held);
    held = [];
    heldBytes = 0;
    return bytes;
  };
  for (const block of blocks) {
    for (let start = 0; start < block.length; ) {
      const newline = asOneLine ? -1 : block.indexOf(NEWLINE, start);
      const end = newline === -1 ? block.length : newline + 1;
      held.push(block.subarray(start, end));
      heldBytes += end - start;
      start = end;
      overlong ||= heldBytes > MAX_LINE_BYTES;
      if (newline !== -1 || overlong) yield { bytes: take(), overlong, ended: newline !== -1 };
      if (newline !== -1) overlong = false;
    }
  }
  if (heldBytes > 0) yield { bytes: take(), overlong, ended: false };
}
