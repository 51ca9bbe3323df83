import { homedir } from 'node:os';
import type { AgentSetup } from '../../model/agent-setup.js';
import { isProgram, placesOf } from '../../store/programs.js';
import { userFilesIn } from '../user-files.js';
import { npmVersionAt } from '../versions.js';
import { agentFolder } from './layout.js';
import { editServers, readServers, SERVERS_FILE } from './servers.js';

const [OLDER, RENAMED] = ['@mariozechner/pi-coding-agent', '@earendil-works/pi-coding-agent'];
const NO_MCP = `The pi on the PATH is ${OLDER}, which has no MCP and ignores ${SERVERS_FILE}. \`pi update --self\` moves to one that has.`;

/** Whether the pi on the PATH is known to be from before the renaming, and so to have neither MCP nor a trust step. */
export function isOlderPackage(): boolean {
  const path = placesOf('pi', homedir()).find(isProgram);
  return path !== undefined && npmVersionAt(path, [OLDER]) !== null;
}

export const piSetup: AgentSetup = {
  program: 'pi',
  versionAt: (path) => npmVersionAt(path, [OLDER, RENAMED]),
  userFiles: () => userFilesIn(agentFolder(), 'AGENTS.md'),
  serversFile: SERVERS_FILE,
  readServers,
  editServers(root, bytes, servers) {
    const edit = editServers(root, bytes, servers);
    const isIgnored = Object.keys(servers).length > 0 && isOlderPackage();
    return { ...edit, warnings: [...edit.warnings, ...(isIgnored ? [NO_MCP] : [])] };
  },
};
