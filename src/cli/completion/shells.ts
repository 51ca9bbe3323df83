// Each shell's script, and how it wants an offer written. A name may come from another machine, so no script evaluates one.
import type { Offer } from './offers.js';
import { type Typed, unquoted } from './typed.js';

export type ShellName = 'bash' | 'zsh' | 'fish';

interface Shell {
  script: string;
  /** Null where the offer cannot be written safely. `replaced` is the end of the line that bash puts it in place of. */
  lineOf(offer: Offer, typed: Typed, replaced: string): string | null;
}

const bash: Shell = {
  script: `# Completion for quicksave, in bash.
_quicksave() {
  local kind offer
  COMPREPLY=()
  {
    IFS= read -r kind
    while IFS= read -r offer; do COMPREPLY+=("$offer"); done
  } < <(command quicksave tab bash -- "\${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null)
  if [[ $kind == files ]]; then compopt -o default 2>/dev/null; fi
  return 0
}
complete -F _quicksave quicksave
`,
  // Bash splits a word at = and :, and puts an offer on the line just as it is.
  lineOf({ word }, { current, isInQuotes }, replaced) {
    const rest = word.slice(current.length - (isInQuotes ? replaced : unquoted(replaced)).length);
    if (isInQuotes) return /['"`$\\!]/.test(rest) ? null : rest;
    return rest.replace(/[^\w@+=:,./\P{ASCII}-]/gu, '\\$&');
  },
};

const zsh: Shell = {
  script: `#compdef quicksave
_quicksave() {
  local -a answer offers
  answer=("\${(@f)$(command quicksave tab zsh -- "\${words[1,CURRENT-1]} $QIPREFIX$PREFIX" 2>/dev/null)}")
  offers=("\${(@)answer[2,-1]}")
  if [[ $answer[1] == files ]]; then
    compset -P '--[^=]#='
    _files
  else
    _describe quicksave offers
  fi
}
# This is either the body of an autoloaded function, or a script that has been sourced.
if [[ $funcstack[1] == _quicksave ]]; then _quicksave "$@"; else compdef _quicksave quicksave; fi
`,
  lineOf: ({ word, about }) => `${word.replace(/[\\:]/g, '\\$&')}${about && `:${about}`}`,
};

const fish: Shell = {
  script: `# Completion for quicksave, in fish.
function __quicksave_offers
    set -l line (commandline --current-process --cut-at-cursor | string collect)
    set -l answer (command quicksave tab fish -- "$line" 2>/dev/null)
    if test "$answer[1]" = files
        set -l token (commandline --current-token --cut-at-cursor)
        set -l flag (string match --regex -- '^--[^=]+=' "$token")
        string join \\n -- "$flag"(__fish_complete_path (string replace --regex -- '^--[^=]+=' '' "$token"))
    else
        string join \\n -- $answer[2..]
    end
end
complete --command quicksave --no-files --arguments '(__quicksave_offers)'
`,
  lineOf: ({ word, about }) => `${word}\t${about}`,
};

export const SHELLS: Record<ShellName, Shell> = { bash, zsh, fish };
