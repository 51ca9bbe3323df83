// The `mcp` key of `opencode.json`. It writes a variable as a plan does, `{env:NAME}`, but has no default for one.
import { join } from 'node:path';
import type { FoundServers, ServerEdit } from '../../model/agent-setup.js';
import type { McpServer } from '../../model/plan.js';
import { referencesIn } from '../../model/references.js';
import { listOf } from '../records.js';
import { applyServers, sortOut } from '../servers-apply.js';
import { type ServerFormat, textFields } from '../servers-format.js';
import { serversIn } from '../servers-read.js';
import { SettingsFile } from '../settings-file.js';

export const SERVERS_FILE = 'opencode.json';

/** opencode puts the content of the file in its place. */
const namesFile = (value: unknown): boolean => /\{file:[^}]+\}/.test(JSON.stringify(value));

const FORMAT: ServerFormat = {
  key: 'mcp',
  planKeys: ['type', 'command', 'environment', 'url', 'headers', 'enabled'],
  read({ type, enabled, command: words, environment: env, url, headers }) {
    if (enabled === false) return 'it is disabled';
    if (type !== 'local' && type !== 'remote') return 'its type is not local or remote';
    if (namesFile([words, env, url, headers])) return 'it gets a value from a file, which a plan cannot say';
    const [command, ...args] = listOf(words);
    return textFields({ command, args, env, url, headers }, String);
  },
  // It tries both transports on a remote server.
  write: ({ command, args = [], env, url, headers }) =>
    url === undefined
      ? { type: 'local', ...textFields({ command: [command, ...args], environment: env }, String) }
      : { type: 'remote', ...textFields({ url, headers }, String) },
  settled: (entry) => ({ ...entry, enabled: entry.enabled !== false }),
};

export function readServers(file: string, bytes: Buffer): FoundServers | null {
  return serversIn(file, new SettingsFile(file, bytes).value, FORMAT);
}

/** Why opencode would not start this server as the plan has it. */
function obstacleTo(server: McpServer): string | null {
  if (namesFile(server)) return 'opencode would read a file where it says {file:…}';
  const hasDefault = referencesIn(JSON.stringify(server)).some(({ fallback }) => fallback !== undefined);
  return hasDefault ? 'opencode has no default for a variable' : null;
}

export function editServers(root: string, bytes: Buffer, servers: Record<string, McpServer>): ServerEdit {
  const settings = new SettingsFile(join(root, SERVERS_FILE), bytes);
  const { possible, warnings } = sortOut(servers, obstacleTo);
  return { changes: applyServers(settings, possible, FORMAT), warnings, write: () => void settings.write() };
}
