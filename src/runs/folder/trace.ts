import { continuation, entryOf, isComment, linesOf, startsWithLines, TRACE } from '../../model/trace.js';
import { decode, isUtf16 } from '../../store/decode.js';
import { appendText, readBytes, readText, writeText } from './files.js';

export function appendLine(folder: string, line: string): void {
  const bytes = readBytes(folder, TRACE) ?? Buffer.alloc(0);
  const text = decode(bytes);
  if (isUtf16(bytes)) writeText(folder, TRACE, text + continuation(text, [line]));
  else appendText(folder, TRACE, continuation(text, [line]));
}

/** A line that is no entry fails every check, and nobody may take it out. */
export function commentOutStrays(folder: string): void {
  const text = readText(folder, TRACE) ?? '';
  const lines = linesOf(text);
  const mended = lines.map((line) => (entryOf(line) || isComment(line) ? line : `# ${line}`));
  if (!startsWithLines(mended, lines)) writeText(folder, TRACE, continuation('', mended));
}

/** Those of `lines` that `known` lacks. A line that is there once does not stand for two. */
function linesNotIn(known: readonly string[], lines: readonly string[]): string[] {
  const left = new Map<string, number>();
  for (const line of known) left.set(line, (left.get(line) ?? 0) + 1);
  return lines.filter((line) => {
    const copies = left.get(line) ?? 0;
    left.set(line, copies - 1);
    return copies <= 0;
  });
}

export function keepHistory(folder: string, name: string, earlier: string): boolean {
  const text = readText(folder, name) ?? '';
  const [before, now] = [linesOf(earlier), linesOf(text)];
  if (text.startsWith(earlier) || startsWithLines(now, before)) return false;
  writeText(folder, name, earlier + continuation(earlier, linesNotIn(before, now)));
  return true;
}
