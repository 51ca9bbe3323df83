import { byName, type Call, within, wordSet } from './call.js';
import { readCopy } from './effects.js';
import { gitDestroys, readGit } from './git.js';
import { inlineCodeDeletes } from './inline-code.js';
import { has, readArguments, valuesOf } from './options.js';
import { tasksOf } from './tasks.js';

const operands = (valued: string) => (call: Call) => readArguments(call.args, wordSet(valued)).operands;

function forcedOver({ program, args }: Call): string[] | null {
  const read = readArguments(args, wordSet('-t --target-directory -S --suffix'));
  if (!has(read, '-f', '--force')) return null;
  const folders = valuesOf(read, '-t', '--target-directory');
  if (program === 'mv') return [...read.operands, ...folders];
  return folders.length > 0 ? folders : read.operands.slice(-1);
}

const DESTROYERS = byName<(call: Call) => string[] | null>({
  'rm unlink rimraf trash trash-put': operands(''),
  shred: operands('-n --iterations -s --size'),
  truncate: operands('-s --size -r --reference'),
  'mv cp': forcedOver,
  find({ args }) {
    const expressionStart = args.findIndex((word) => /^[-(!]/.test(word));
    return args.includes('-delete') ? args.slice(0, expressionStart) : null;
  },
  dd({ args }) {
    const outputs = args.filter((word) => word.startsWith('of=') && word !== 'of=/dev/null');
    return outputs.length > 0 ? outputs.map((word) => word.slice('of='.length)) : null;
  },
  rsync(call) {
    const copy = readCopy(call);
    if (has(readArguments(call.args), '--remove-source-files') && copy) return copy.sources;
    return copy?.deletes && !copy.isRemote ? [copy.destination] : null;
  },
  'make gmake': (call) => (tasksOf(call).some(({ name }) => /^(dist)?clean$/.test(name)) ? [] : null),
});

/** If the command may delete or overwrite work, the paths that it names, relative to where the script starts. */
export function destroyedPaths(call: Call): string[] | null {
  if (call.elsewhere?.mayShareFiles === false) return null;
  const git = readGit(call);
  const named = git
    ? gitDestroys(git)
    : (call.meaning?.destroys ?? DESTROYERS.get(call.program)?.(call) ?? (inlineCodeDeletes(call) ? [] : null));
  if (!named || call.elsewhere) return named && [];
  return named
    .filter((path) => path !== '' && !path.includes('{}'))
    .map((path) => within(git?.folder ?? call.folder, path))
    .filter((path) => !/[$`]/.test(path));
}
