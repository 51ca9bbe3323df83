// New wrappers appear all the time. A program that is not known is taken for one if its arguments end in a command that matters.
import { type Call, running, wordSet } from './call.js';
import { destroyedPaths } from './destroys.js';
import { effectsOf } from './effects.js';

/** These take the names of programs as text, or have subcommands of their own with such names. */
const NO_WRAPPERS =
  wordSet(`echo printf print say logger notify-send man info tldr help which whereis whatis type hash alias
  complete history grep egrep fgrep rg ag ack sed awk jq cat head tail ls mkdir touch test [ [[ : true false set export local
  declare read pgrep pkill killall git hg jj svn gh glab npm pnpm yarn bun pip pip3 cargo go gem brew apt apt-get dnf yum apk
  docker podman node python quicksave claude codex gemini opencode cp mv rm ln du tar zip diff wc tree chmod chown`);
const NAMING_VERBS = wordSet(
  'install uninstall reinstall add remove upgrade update use search show info help which explain status logs',
);
const PLAIN_NAME = /^[a-z][\w-]*$/;
/** Many projects have a folder or a service of such a name. */
const MAILERS = wordSet('mail mailx mutt sendmail msmtp');
const MOST_OWN_WORDS = 8;

export const matters = (call: Call): boolean => effectsOf(call, []).length > 0 || destroyedPaths(call) !== null;

/** The commands that the call's arguments could be, the longest first. */
export function commandsAmong(call: Call): Call[] {
  const { program, args } = call;
  if (NO_WRAPPERS.has(program)) return [];
  const own = args.slice(0, MOST_OWN_WORDS + 1);
  const end = own.findIndex((word) => NAMING_VERBS.has(word));
  const hasAddress = args.some((word) => word.includes('@'));
  const mayStart = (word: string, at: number): boolean =>
    PLAIN_NAME.test(word) && at < args.length - 1 && (hasAddress || !MAILERS.has(word));
  const starts = own
    .slice(0, end === -1 ? undefined : end)
    .flatMap((word, at) => (args[at - 1] === '--' || mayStart(word, at) ? at : []));
  return starts.length === 0 || matters(call) ? [] : starts.map((at) => running(call, args.slice(at)));
}
