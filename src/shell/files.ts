import { byName, type Call, within, wordSet } from './call.js';
import { readGit } from './git.js';
import { has, readArguments } from './options.js';

interface FileReader {
  valued?: string;
  /** Set where the first operand is a pattern or a program, unless one of these options gives it. */
  patternOptions?: string[];
}

const FILE_READERS = byName<FileReader>({
  'cat less more wc nl diff cmp tee touch cp mv': {},
  'head tail': { valued: '-n -c' },
  sed: { valued: '-e -f --expression --file', patternOptions: ['-e', '-f', '--expression', '--file'] },
  awk: { valued: '-F -v -f', patternOptions: ['-f'] },
  jq: { valued: '-f', patternOptions: ['-f'] },
  'grep egrep rg': {
    valued: '-e -f --regexp -A -B -C -m -g --glob -t --type --include --exclude --exclude-dir',
    patternOptions: ['-e', '-f', '--regexp', '--files'],
  },
  'node tsx python': { valued: '-e --eval -p --print -c -r --require --import' },
  'pytest vitest jest mocha ava playwright rspec phpunit bats': { valued: '-k -m -t -g --grep' },
});
const BARE_FILE_NAMES = /^(Makefile|Dockerfile|Gemfile|Rakefile|Procfile|[Jj]ustfile|LICENSE|README)$/;

export function looksLikeFile(word: string): boolean {
  if (word.length > 1024 || /[*?{}$`<>|=:;\n\\]|^[-~]|^\/(dev|proc|sys)\//.test(word)) return false;
  const name = word.slice(word.lastIndexOf('/') + 1);
  return /\.[A-Za-z][\w-]*$/.test(name) || BARE_FILE_NAMES.test(name);
}

function operandsOf(call: Call): string[] {
  const git = readGit(call);
  if (git)
    return git.verb === 'add' || git.verb === 'diff' ? git.read.operands.filter((one) => !one.includes('..')) : [];
  const reader = FILE_READERS.get(call.program);
  if (!reader) return [];
  const read = readArguments(call.args, wordSet(reader.valued ?? ''));
  const startsWithPattern = reader.patternOptions && !has(read, ...reader.patternOptions);
  // BSD sed takes `-i ''`, and pytest takes `file::test`.
  const operands = read.operands.filter((word) => word !== '' || call.program !== 'sed');
  return operands.slice(startsWithPattern ? 1 : 0).map((word) => word.split('::')[0] ?? '');
}

/** The files among a command's operands, relative to where it runs. */
export const operandFiles = (call: Call): string[] => operandsOf(call).filter(looksLikeFile);

/** The files that a command names, relative to where the script starts. */
export function namedFiles(call: Call): string[] {
  if (call.elsewhere) return [];
  const folder = readGit(call)?.folder ?? call.folder;
  return [
    ...operandFiles(call).map((path) => within(folder, path)),
    ...call.redirected.filter(looksLikeFile).map((path) => within(call.folder, path)),
  ].filter((path) => !/^~|\$/.test(path));
}
