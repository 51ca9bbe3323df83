// Tells the commands whose text shows all that they write from those that could write anywhere.
import { type Call, wordSet } from './call.js';
import { readGit } from './git.js';
import { stepsOf } from './script.js';

const PLAIN = wordSet(`: [ [[ awk basename cat cd cmp column comm cp curl cut date df diff dirname du echo egrep false
  fgrep file find fold gh grep head hostname id jq less ls md5sum mkdir mv nl od paste printf ps pwd quicksave readlink
  realpath rev rg rm sed seq sha256sum sleep sort stat tac tail tee test touch tr tree true type uname uniq wc which whoami`);
const PLAIN_IN_GIT = wordSet(`blame branch cat-file describe diff grep log ls-files ls-remote ls-tree merge-base push
  reflog remote rev-list rev-parse shortlog show status tag`);

function isPlain(call: Call): boolean {
  const git = readGit(call);
  return git ? PLAIN_IN_GIT.has(git.verb) : PLAIN.has(call.program) && !call.args.includes('-delete');
}

/** The first command in it that is not plain, if there is one. */
export function opaqueCommandIn(command: string): string | undefined {
  try {
    return stepsOf(command).find(({ call }) => call.program !== '' && !isPlain(call))?.call.text;
  } catch {
    return command;
  }
}
