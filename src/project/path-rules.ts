import { existsSync, realpathSync } from 'node:fs';
import type { AgentAdapter } from '../model/agent.js';
import type { PathRules } from '../model/layers.js';
import { covers, relativeTo } from '../model/paths.js';
import { machineFolder } from '../store/machine-folder.js';
import { repositoryAt } from '../workspace/git/repository.js';
import { versionControlFolderOf } from '../workspace/version-control.js';
import { isHome } from './location.js';

export const SHARED_POLICY_FILES = ['AGENTS.md', '.mcp.json'];

const PLAN = /^\.quicksave\/workspace\.yaml$/i;
const SHARED_POLICY =
  /(^|\/)(AGENTS(\.override)?\.md$|GEMINI\.md$|\.mcp\.json$|opencode\.jsonc?$|\.(agents|codex|gemini|opencode|pi|cursor)(\/|$))/i;
/** Not an agent's, but run by git, a shell or an editor once they are on disk. */
const RUN_BY_TOOLS =
  /(^|\/)(\.envrc$|\.(husky|githooks)(\/|$)|\.vscode\/(tasks|settings|mcp)\.json$|\.pre-commit-config\.yaml$|\.?lefthook\.ya?ml$)/i;
const OUR_LEFTOVERS = /(^|\/)\.quicksave(\/state(\/|$)|-partial$)/i;
const OUR_SKILL = /(^|\/)\.\w+\/skills\/quicksave-run\/SKILL\.md$/i;
/** Memory has a bucket of its own, which no load rewinds, so its files are left alone even where git tracks them. */
const MEMORY = /^\.quicksave\/memory(\/|$)/i;

/** At the top of a HOME, any other name with a dot is taken for a tool's own. */
const OF_PROJECT =
  /^([^.]|\.(quicksave|planning|github|git(ignore|attributes|modules)|hgignore|mcp\.json|env(\.[^/]*)?)(\/|$))/i;
/** What git, ssh, AWS, a shell or an agent obeys in a HOME, so that not even a save's commit may put it there. */
const OBEYED_AT_HOME =
  /^\.(ssh|aws|git(config|-credentials)|netrc|config\/(git|fish|opencode)|local\/bin|profile|bash(rc|_\w+)|z(shrc|shenv|profile|log(in|out))|claude|codex|gemini|pi|copilot)(\/|$)/i;
/** Ours, from when the folder was a container's HOME. It may be opened from outside too. */
const OUR_PRIVATE = /(^|\/)\.config\/quicksave\/(keys|state)(\/|$)/i;

export function pathRules(root: string, agents: readonly AgentAdapter[]): PathRules {
  const real = (folder?: string): string[] => (folder && existsSync(folder) ? [realpathSync.native(folder)] : []);
  const homes = agents.flatMap((agent) => real(agent.folder()));
  // An agent's own folder, ours with its keys, or a git folder with another name, may have been put inside the project.
  const folders = [
    ...homes,
    machineFolder(),
    ...real(machineFolder()),
    ...real(repositoryAt(root)?.commonFolder),
  ].flatMap((folder) => {
    const inside = relativeTo(root, folder);
    return inside && inside !== '.git' ? [inside.toLowerCase()] : [];
  });
  const [localFolders, isAtHome] = [new Set(folders), isHome(root)];
  const layerOf: PathRules['layerOf'] = (path) => {
    if (
      OUR_LEFTOVERS.test(path) ||
      OUR_SKILL.test(path) ||
      OUR_PRIVATE.test(path) ||
      MEMORY.test(path) ||
      (isAtHome && OBEYED_AT_HOME.test(path)) ||
      agents.some(({ localPaths }) => localPaths.test(path)) ||
      covers(localFolders, path.toLowerCase())
    )
      return 'local';
    if (PLAN.test(path)) return 'plan';
    return SHARED_POLICY.test(path) || agents.some(({ policyPaths }) => policyPaths.test(path))
      ? 'policy'
      : 'workspace';
  };
  const isOfHome = (path: string): boolean =>
    isAtHome && path !== '' && !OF_PROJECT.test(path) && versionControlFolderOf(path) !== path.split('/')[0];
  return {
    layerOf,
    isOfHome,
    isAgentsOwn: (absolute) =>
      homes.some((home) => relativeTo(home, absolute) !== null) ||
      agents.some(({ localPaths }) => localPaths.test(absolute)),
    steersAgent: (path) => layerOf(path) !== 'workspace' || RUN_BY_TOOLS.test(path) || isOfHome(path),
    sharedSettings: agents.flatMap((agent) => agent.sharedSettings ?? []),
  };
}
