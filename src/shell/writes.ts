// The files that a script writes, so that a body which it makes for itself is known before it runs.
import { posix } from 'node:path';
import type { Content, OutsideAction } from '../model/action.js';
import { type Call, type Input, within, wordSet } from './call.js';
import { operandFiles } from './files.js';
import { isGate, type Step } from './flow.js';
import { commitsFirst } from './git.js';
import { inlineCodeWrites } from './inline-code.js';
import { has, readArguments, valuesOf } from './options.js';
import { outputOf } from './words.js';

/** Its paths are relative to where the script starts. */
interface Write {
  path: string;
  text: string;
  /** The files that it is made from, itself among them if it is added to or edited. */
  sources: string[];
}

const OUTPUT_OPTIONS = ['-o', '--out', '--output', '--outfile', '--output-file'];
const OPTIONS_WITH_PATH = new Set(OUTPUT_OPTIONS);
const COPIERS = wordSet('cp mv');

type Made = [path: string, content: Input, keepsOld?: boolean];

function madeByProgram(call: Call, output: Input): Made[] {
  const { program, args } = call;
  const read = readArguments(args, OPTIONS_WITH_PATH);
  if (program === 'tee') return read.operands.map((path) => [path, output, has(read, '-a', '--append')]);
  if (program === 'sed')
    return has(read, '-i', '--in-place')
      ? operandFiles(call).map((path) => [path, { ...output, files: [] }, true])
      : [];
  const [from, to, ...more] = read.operands;
  if (COPIERS.has(program) && from && to && more.length === 0) {
    const isFolder = /(^|\/)\.{0,2}$/.test(to);
    return [[isFolder ? `${to}/${posix.basename(from)}` : to, { text: '', isLiteral: false, files: [from] }]];
  }
  return [...valuesOf(read, ...OUTPUT_OPTIONS), ...inlineCodeWrites(call)].map((path) => [path, output]);
}

function writesOf(call: Call): Write[] {
  if (call.elsewhere) return [];
  const output = call.printed ?? outputOf(call);
  const redirected = call.outputs.map(({ path, appends }): Made => [path, output, appends]);
  return [...madeByProgram(call, output), ...redirected].map(([path, { text, isLiteral, files }, keepsOld]) => ({
    path: within(call.folder, path),
    // As `echo` leaves it, so that it matches the same file written another way.
    text: isLiteral && !text.endsWith('\n') ? `${text}\n` : text,
    sources: [...(keepsOld ? [path] : []), ...files, ...call.quotedFiles].map((one) => within(call.folder, one)),
  }));
}

/** What a file holds after these writes. */
function contentAfter(writes: readonly Write[], file: string): Content {
  const [wanted, texts] = [new Set([file]), [] as string[]];
  for (const { path, text, sources } of writes.toReversed()) {
    if (!wanted.delete(path)) continue;
    if (text !== '') texts.push(text);
    for (const source of sources) wanted.add(source);
  }
  return { texts: texts.reverse(), files: [...wanted] };
}

/** Roughly what a file holds after these steps: the files that it is made from, then the text that they add. */
export function textAfter(steps: readonly Step[], file: string, read: (path: string) => string | null): string | null {
  const writes = steps.flatMap(({ call }) => writesOf(call));
  const { texts, files } = contentAfter(writes, file);
  return [...files.flatMap((path) => read(path) ?? []), ...texts].join('\n') || null;
}

/** Gives a function that adds, to the action of the step at an index, what the other steps do to its files. */
export function followWrites(steps: Step[]): (action: OutsideAction, at: number) => OutsideAction {
  let all: Write[][] | undefined;
  const writesIn = (start: number, end?: number): Write[] => {
    all ??= steps.map(({ call }) => writesOf(call));
    return all.slice(start, end).flat();
  };
  return (action, at) => {
    if (action.push && commitsFirst(action.push)) {
      const texts = writesIn(0, at).flatMap(({ path, text, sources }) => [path, text, ...sources]);
      return { ...action, written: [{ texts, files: [] }] };
    }
    if (action.files.length === 0) return action;
    const paths = action.files.map((file) => within(action.folder, file));
    const isSent = ({ path }: Write) => paths.includes(path);
    const earlier = writesIn(0, at);
    const written = earlier.some(isSent) ? paths.map((path) => contentAfter(earlier, path)) : undefined;
    const mayBeWritten = written !== undefined || isGate(steps.slice(0, at));
    return { ...action, written, isReadAgain: mayBeWritten && !writesIn(at + 1).some(isSent) };
  };
}
