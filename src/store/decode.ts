import { isUtf8 } from 'node:buffer';

/** Text without its byte-order mark. A line that is not UTF-8 is read as Latin-1, so that writing it back loses nothing. */
export function decode(bytes: Buffer): string {
  if (isUtf16(bytes)) return new TextDecoder('utf-16le').decode(bytes);
  if (isUtf8(bytes)) return new TextDecoder().decode(bytes);
  const lines = bytes.toString('latin1').split('\n');
  return lines
    .map((line) => (isUtf8(Buffer.from(line, 'latin1')) ? decode(Buffer.from(line, 'latin1')) : line))
    .join('\n');
}

/** As Windows PowerShell writes. */
export const isUtf16 = (bytes: Buffer): boolean => bytes[0] === 0xff && bytes[1] === 0xfe;
