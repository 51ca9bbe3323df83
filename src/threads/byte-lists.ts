// Bytes inside JSON are written as numbers, where a search of the text would not see what they spell.

/** A list, or an object keyed by index, which is how `JSON.stringify` writes a typed array. */
const SPELLED = /\[[\d,\s]{8,}\]|\{\s*"0":[\d,":\s]{8,}\}/g;

/** Whether a piece is a stretch of a list that may be bytes. */
export function isOnlyNumbers(data: Buffer): boolean {
  return data.every((byte) => (byte >= 0x30 && byte <= 0x39) || byte === 0x2c || byte <= 0x20);
}

/** Each run of bytes that this JSON writes out. */
export function* bytesSpelledIn(json: Buffer): Generator<Buffer> {
  for (const [text] of json.toString('latin1').matchAll(SPELLED)) {
    const bytes = Buffer.alloc(text.length >> 1);
    let [length, largest] = [0, 0];
    for (const [digits] of text.matchAll(/\d+(?![\d"])/g)) {
      largest = Math.max(largest, Number(digits));
      bytes[length++] = Number(digits);
    }
    if (largest <= 0xff) yield bytes.subarray(0, length);
  }
}
