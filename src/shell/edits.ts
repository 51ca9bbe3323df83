// The files that a command changes, where its text names them.
import { posix } from 'node:path';
import { byName, type Call, within, wordSet } from './call.js';
import { looksLikeFile, namedFiles, operandFiles } from './files.js';
import { readGit } from './git.js';
import { inlineCodeEdits } from './inline-code.js';
import { has, onlyRehearses, readArguments } from './options.js';
import { stepsOf } from './script.js';

interface FileEdit {
  /** Relative to where the script starts. */
  path: string;
  isRemoved: boolean;
}

/** Programs that rewrite their operands, and the options without which they do not. */
const REWRITERS = byName<string[]>({
  'tee touch black isort rustfmt': [],
  'gofmt goimports gofumpt shfmt prettier biome': ['-w', '--write'],
  'eslint ruff rubocop': ['--fix', '-a', '-A'],
  'perl ruby clang-format yq': ['-i'],
});
const VALUED = wordSet('-e -M --config');

function written(call: Call): string[] {
  const { program, args } = call;
  if (program === 'sed') return args.some((word) => /^(-[a-zA-Z]*i|--in-place)/.test(word)) ? operandFiles(call) : [];
  const [needed, read] = [REWRITERS.get(program), readArguments(args, VALUED)];
  if (!needed) return inlineCodeEdits(call);
  const isAsked = needed.length === 0 || has(read, ...needed) || (program === 'ruff' && args[0] === 'format');
  return isAsked && !has(read, '--check', '--diff') ? read.operands : [];
}

/** A loop's variable stands for all its values, as `{a,b}`. */
function spelledOut(word: string): string[] {
  const [, before, values, after] = /^([^{}$]*)\{([^{}]*,[^{}]*)\}([^{}]*)$/.exec(word) ?? [];
  return values === undefined ? [word] : values.split(',').map((value) => `${before}${value}${after}`);
}

function editsOf(call: Call): FileEdit[] {
  if (call.elsewhere || onlyRehearses(call)) return [];
  const git = readGit(call);
  const edits = (words: string[], isRemoved: boolean): FileEdit[] =>
    words
      .flatMap(spelledOut)
      .filter(looksLikeFile)
      .map((word) => ({ path: within(git?.folder ?? call.folder, word), isRemoved }))
      .filter(({ path }) => !/^~|\$/.test(path));
  const verb = git?.verb ?? call.program;
  const read = git?.read ?? readArguments(call.args);
  const redirected = edits(
    call.outputs.map(({ path }) => path),
    false,
  );
  if (verb === 'rm') return has(read, '--cached') ? [] : edits(read.operands, true);
  if (verb !== 'mv' && verb !== 'cp') return [...edits(written(call), false), ...redirected];
  const [sources, to = ''] = [read.operands.slice(0, -1).flatMap(spelledOut), read.operands.at(-1)];
  const made = spelledOut(to).some(looksLikeFile) ? [to] : sources.map((from) => `${to}/${posix.basename(from)}`);
  return [...edits(verb === 'mv' ? sources : [], true), ...edits(made, false)];
}

/** Its edits, in order, and all the files that it names. None for a command that is past the bounds in limits.ts. */
export function filesOf(command: string): { edits: FileEdit[]; named: string[] } {
  try {
    const calls = stepsOf(command).map(({ call }) => call);
    return { edits: calls.flatMap(editsOf), named: [...new Set(calls.flatMap(namedFiles))] };
  } catch {
    return { edits: [], named: [] };
  }
}
