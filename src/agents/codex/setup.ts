import type { AgentSetup } from '../../model/agent-setup.js';
import { userFilesIn } from '../user-files.js';
import { npmVersionAt } from '../versions.js';
import { PROJECT_CONFIG } from './config.js';
import { codexHome } from './layout.js';
import { editServers, readServers } from './servers.js';

export const codexSetup: AgentSetup = {
  program: 'codex',
  versionAt: (path) => npmVersionAt(path, ['@openai/codex']),
  userFiles: () => userFilesIn(codexHome(), 'AGENTS.md'),
  serversFile: PROJECT_CONFIG,
  readServers,
  editServers,
};
