// Claude Code's own sandbox, which holds its commands to the project and keeps them off the network.
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Permissions } from '../../model/headless.js';
import { shellCommand } from '../../model/text.js';
import type { Fields } from '../records.js';

const runs = (program: string, ...args: string[]): boolean =>
  spawnSync(program, args, { stdio: 'ignore', timeout: 10_000 }).status === 0;

/** Tried, since a container or AppArmor may forbid what is installed. */
function settingsOnLinux(): Fields | null {
  const bwrap = ['--ro-bind', '/', '/', '--unshare-user', '--unshare-net', '--unshare-pid'];
  if (!runs('socat', '-V')) return null;
  if (runs('bwrap', ...bwrap, '--proc', '/proc', 'true')) return {};
  return runs('bwrap', ...bwrap, 'true') ? { enableWeakerNestedSandbox: true } : null;
}

/** Every turn asks, and trying it starts up to three programs. */
let here: Fields | null | undefined;

/** Its settings, or else why there is none, as the end of a sentence. */
export function sandboxFor({ allowsNetwork }: Permissions): Fields | string {
  // At its most open, it still cuts off SSH, databases and this machine's own servers.
  if (allowsNetwork) return 'its sandbox cannot leave the network open';
  if (here === undefined)
    here = process.platform === 'linux' ? settingsOnLinux() : process.platform === 'darwin' ? {} : null;
  if (!here) return 'its sandbox does not start here; on Linux it needs bubblewrap and socat';
  return { ...here, enabled: true, failIfUnavailable: true, allowUnsandboxedCommands: false };
}

const LIST_IGNORED = `cat "$(git config --path core.excludesFile || echo "\${XDG_CONFIG_HOME:-$HOME/.config}/git/ignore")"
echo; cd "$0" && for path in .[!.]* * .claude/*; do [ -c "$path" ] && echo "/$path"; done; true`;

/** The devices that stand in for guarded paths make `git add -A` fail, so each command's git ignores them. */
export function variablesInSandbox(root: string, scratch: string): Record<string, string> {
  const script = `${shellCommand('sh', '-c', LIST_IGNORED, root)} 2>/dev/null >"$TMPDIR/quicksave-ignored.$$" &&
export GIT_CONFIG_PARAMETERS="\${GIT_CONFIG_PARAMETERS:+$GIT_CONFIG_PARAMETERS }'core.excludesFile=$TMPDIR/quicksave-ignored.$$'"\n`;
  const path = join(scratch, 'env.sh');
  writeFileSync(path, script);
  return { CLAUDE_ENV_FILE: path };
}
