import { join } from 'node:path';
import type { AgentSetup } from '../../model/agent-setup.js';
import { fromShellForm, toShellForm } from '../../model/references.js';
import { applyServers } from '../servers-apply.js';
import { type ServerFormat, textFields } from '../servers-format.js';
import { serversIn } from '../servers-read.js';
import { SettingsFile } from '../settings-file.js';
import { userFilesIn } from '../user-files.js';
import { npmVersionAt } from '../versions.js';
import { geminiFolder, PROJECT_SETTINGS } from './layout.js';

/** Gemini CLI takes `$NAME` as well as `${NAME}`. */
const toPlanForm = (text: string): string => fromShellForm(text.replace(/\$([A-Za-z_]\w*)/g, '$${$1}'));

const FORMAT: ServerFormat = {
  key: 'mcpServers',
  planKeys: ['type', 'command', 'args', 'env', 'url', 'httpUrl', 'headers'],
  read({ type, command, args, env, httpUrl, url, headers, tcp }) {
    if (tcp !== undefined) return 'it is reached by WebSocket';
    const fields = textFields({ command, args, env, url: httpUrl ?? url, headers }, toPlanForm);
    return { ...fields, ...(type === 'sse' && httpUrl === undefined && { transport: 'sse' }) };
  },
  write: ({ command, args, env, url, headers, transport = 'http' }) => ({
    ...(url !== undefined && { type: transport }),
    ...textFields({ command, args, env, url, headers }, toShellForm),
  }),
  settled: ({ type, httpUrl, url = httpUrl, ...rest }) =>
    textFields({ ...rest, url, type: url === undefined ? undefined : (type ?? 'http') }, (text) =>
      toShellForm(toPlanForm(text)),
    ),
};

export const geminiSetup: AgentSetup = {
  program: 'gemini',
  versionAt: (path) => npmVersionAt(path, ['@google/gemini-cli']),
  userFiles: () => userFilesIn(geminiFolder(), 'GEMINI.md'),
  serversFile: PROJECT_SETTINGS,
  readServers: (file, bytes) => serversIn(file, new SettingsFile(file, bytes).value, FORMAT),

  editServers(root, bytes, servers) {
    const settings = new SettingsFile(join(root, PROJECT_SETTINGS), bytes);
    return { changes: applyServers(settings, servers, FORMAT), warnings: [], write: () => void settings.write() };
  },
};
