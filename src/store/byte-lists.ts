// Bytes inside JSON are written as numbers, where a search of the text would not see what they spell.

/** A list, or an object keyed by index, which is how `JSON.stringify` writes a typed array. */
const SPELLED = /\[[\d,\s]{8,}\]|\{\s*"0":[\d,":\s]{8,}\}/g;
export const BYTE_LIST_HINT = /\[(?:[\s\\n]*\d{1,3},){3}|"0":\s*\d+,\s*"1"/;

/** Whether a piece is a stretch of a list that may be bytes. */
export function isOnlyNumbers(data: Buffer): boolean {
  return data.every((byte) => (byte >= 0x30 && byte <= 0x39) || byte === 0x2c || byte <= 0x20);
}

function bytesOf(written: string): Buffer | null {
  const bytes = Buffer.alloc(written.length >> 1);
  let length = 0;
  for (const [digits] of written.matchAll(/\d+(?![\d"])/g)) {
    if (Number(digits) > 0xff) return null;
    bytes[length++] = Number(digits);
  }
  return bytes.subarray(0, length);
}

/** Each run of bytes that this JSON writes out. */
export function* byteListsIn(json: string): Generator<{ written: string; bytes: Buffer }> {
  for (const [written] of json.matchAll(SPELLED)) {
    const bytes = bytesOf(written);
    if (bytes) yield { written, bytes };
  }
}

/** Gives the same JSON, with each run of bytes as `edit` leaves it. */
export function editByteLists(json: Buffer, edit: (bytes: Buffer) => Buffer): Buffer {
  const text = json.toString('latin1');
  const edited = text.replace(SPELLED, (written) => {
    const bytes = bytesOf(written);
    const after = bytes && edit(bytes);
    if (!bytes || !after || after.equals(bytes)) return written;
    return JSON.stringify(written.startsWith('[') ? [...after] : { ...[...after] });
  });
  return edited === text ? json : Buffer.from(edited, 'latin1');
}
