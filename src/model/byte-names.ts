// On Linux a file's name is any bytes. One that is not UTF-8 is held with U+DC80 to U+DCFF standing for its bytes
// from 0x80 up, much as Python does. No UTF-8 text has those on their own, and JSON keeps them.
import { isUtf8 } from 'node:buffer';

const ESCAPE_BASE = 0xdc00;
const ESCAPE = /([\udc80-\udcff])/u;
const HIGH_BYTE = /[\x80-\xff]/g;
const NAME = /[^/\0]+/g;

export function hasRawBytes(path: string): boolean {
  return ESCAPE.test(path);
}

/** Decodes a path, or a list of them as git prints it. Each name in it is text or raw bytes on its own. */
export function decodeNames(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString('latin1').replace(NAME, (name) => {
    const raw = Buffer.from(name, 'latin1');
    if (isUtf8(raw)) return raw.toString();
    return name.replace(HIGH_BYTE, (byte) => String.fromCharCode(ESCAPE_BASE + byte.charCodeAt(0)));
  });
}

export function encodeNames(text: string): Buffer {
  const parts = text.split(ESCAPE);
  return Buffer.concat(
    parts.map((part, at) => (at % 2 ? Buffer.of(part.charCodeAt(0) - ESCAPE_BASE) : Buffer.from(part))),
  );
}

/** The path as `node:fs` needs it. */
export function nativePath(path: string): string | Buffer {
  return hasRawBytes(path) ? encodeNames(path) : path;
}

/** False where two strings would name one file. */
export function isCanonicalName(path: string): boolean {
  return !/\p{Surrogate}/u.test(path) || decodeNames(encodeNames(path)) === path;
}
