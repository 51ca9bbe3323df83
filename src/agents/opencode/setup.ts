import { realpathSync } from 'node:fs';
import type { AgentSetup } from '../../model/agent-setup.js';
import { userFilesIn } from '../user-files.js';
import { npmVersionAt } from '../versions.js';
import { configFolder, LATER_SETTINGS } from './layout.js';
import { editServers, readServers, SERVERS_FILE } from './servers.js';

/** Homebrew puts the version in the path, and npm in a package.json. Its own installer leaves no sign of it. */
function versionAt(path: string): string | null {
  const inPath = /[\\/]opencode[\\/](\d+\.\d+\.\d+)/.exec(realpathSync.native(path))?.[1];
  return inPath ?? npmVersionAt(path, ['opencode-ai', `opencode-${process.platform}`]);
}

export const opencodeSetup: AgentSetup = {
  program: 'opencode',
  versionAt,
  userFiles: () => userFilesIn(configFolder(), 'AGENTS.md'),
  serversFile: SERVERS_FILE,
  readServers,
  editServers,
  otherServersFiles: LATER_SETTINGS,
};
