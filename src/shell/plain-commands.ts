// Tells the commands whose text shows all that they write from those that could write anywhere.
import { type Call, wordSet } from './call.js';
import { readGit } from './git.js';
import { stepsOf } from './script.js';

const PLAIN = wordSet(`: [ [[ arch awk base64 basename bc break cal cat cd cmp column comm command continue cp curl cut
  date declare df diff dig dirname du echo egrep env exit expand export expr false fgrep file find fmt fold free getconf
  gh glab grep groups head hexdump hostname id join jq less local locale ls lsof mail man md5 md5sum mkdir mv nl nproc
  numfmt od paste pgrep popd pr printenv printf ps pushd pwd quicksave read readlink realpath return rev rg rm rmdir sed
  sendmail seq set sha1sum sha256sum shasum shift sleep sort stat strings tac tail tee test touch tr tree true tsort
  type uname unexpand uniq unset uptime wait wc whereis which whoami xargs xxd zcat zgrep`);
const PLAIN_IN_GIT = wordSet(`blame branch cat-file check-ignore count-objects describe diff diff-tree for-each-ref grep
  log ls-files ls-remote ls-tree merge-base name-rev push reflog remote rev-list rev-parse shortlog show show-ref status tag`);
const ONLY_LOOKS_IN_GIT = /^(stash (list|show)|worktree list|config (\S+|.*(--get\S*|--list|-l)( .*)?)$)/;
/** A project's own `script/test` is not the system's `test`. */
const IS_SYSTEM_PROGRAM = /^(\/(usr\/(local\/)?|opt\/homebrew\/)?s?bin\/)?[^/]+$|\/quicksave$/;
const FORGE_WRITES_FILES = /^(gh|glab) \w+ (checkout|clone|download|sync)\b/;

function isPlain(call: Call): boolean {
  const { program, path, args } = call;
  if (!IS_SYSTEM_PROGRAM.test(path)) return false;
  if (args.join() === '--version') return true;
  const git = readGit(call);
  if (git) return PLAIN_IN_GIT.has(git.verb) || ONLY_LOOKS_IN_GIT.test(args.slice(args.indexOf(git.verb)).join(' '));
  return PLAIN.has(program) && !args.includes('-delete') && !FORGE_WRITES_FILES.test([program, ...args].join(' '));
}

/** The first command in it that is not plain, if there is one. */
export function opaqueCommandIn(command: string): string | undefined {
  try {
    return stepsOf(command).find(({ call }) => call.program !== '' && !isPlain(call))?.call.text;
  } catch {
    return command;
  }
}
