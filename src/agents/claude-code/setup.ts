import { realpathSync } from 'node:fs';
import type { AgentSetup } from '../../model/agent-setup.js';
import { userFilesIn } from '../user-files.js';
import { npmVersionAt } from '../versions.js';
import { configFolder, statePath } from './layout.js';
import { editServers, readServers, SERVERS_FILE } from './servers.js';

/** Its own installer and Homebrew put the version in the path; npm puts it in a package.json. */
function versionAt(path: string): string | null {
  const real = realpathSync.native(path);
  const inPath = /[\\/](?:claude[\\/]versions|claude-code(?:@\w+)?)[\\/](\d+\.\d+\.\d+)/.exec(real)?.[1];
  return inPath ?? npmVersionAt(path, ['@anthropic-ai/claude-code']);
}

export const claudeCodeSetup: AgentSetup = {
  program: 'claude',
  versionAt,
  userFiles: () => userFilesIn(configFolder(), 'CLAUDE.md'),
  serversFile: SERVERS_FILE,
  readServers,
  editServers,
  userSettingsFile: statePath,
};
