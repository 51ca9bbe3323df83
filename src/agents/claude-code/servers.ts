// `.mcp.json`, and the same entries under a project in `.claude.json`.
import { join } from 'node:path';
import type { FoundServers, ServerEdit } from '../../model/agent-setup.js';
import type { McpServer } from '../../model/plan.js';
import { fromShellForm, toShellForm } from '../../model/references.js';
import { fieldsOf } from '../records.js';
import { applyServers } from '../servers-apply.js';
import { type ServerFormat, textFields } from '../servers-format.js';
import { serversIn } from '../servers-read.js';
import { SettingsFile } from '../settings-file.js';

export const SERVERS_FILE = '.mcp.json';

const TRANSPORTS = new Map([
  ['http', 'http'],
  ['streamable-http', 'http'],
  ['sse', 'sse'],
]);

const formatOf = (file: string): ServerFormat => ({
  key: 'mcpServers',
  planKeys: ['type', 'command', 'args', 'env', 'url', 'headers'],
  read({ type = 'stdio', disabled, command, args, env, url, headers }) {
    const transport = TRANSPORTS.get(String(type));
    if (type !== 'stdio' && !transport) return 'its type is not stdio, http or sse';
    // Other agents read this key. Without it the server would be switched on.
    if (disabled === true && file !== SERVERS_FILE) return 'it is disabled';
    const fields = textFields({ command, args, env, url, headers }, fromShellForm);
    return { ...fields, ...(transport === 'sse' && { transport }) };
  },
  write: ({ command, args, env, url, headers, transport = 'http' }) => ({
    type: url === undefined ? 'stdio' : transport,
    ...textFields({ command, args, env, url, headers }, toShellForm),
  }),
  settled: (entry) => ({ ...entry, type: TRANSPORTS.get(String(entry.type)) ?? entry.type ?? 'stdio' }),
});

export function readServers(file: string, bytes: Buffer, root: string): FoundServers | null {
  const settings = new SettingsFile(file, bytes).value;
  if ('projects' in settings || file.endsWith('.claude.json'))
    return serversIn(file, fieldsOf(fieldsOf(settings.projects)[root.replaceAll('\\', '/')]), formatOf(file));
  const found = serversIn(file, settings, formatOf(file));
  const others = Object.keys(settings).filter((key) => key !== 'mcpServers');
  found?.dropped.unshift(...others.map((key) => ({ key, reason: 'the plan has no such key' })));
  return found;
}

export function editServers(root: string, bytes: Buffer, servers: Record<string, McpServer>): ServerEdit {
  const settings = new SettingsFile(join(root, SERVERS_FILE), bytes);
  const changes = applyServers(settings, servers, formatOf(SERVERS_FILE));
  const { looseness } = settings;
  const warnings = looseness
    ? [`${SERVERS_FILE} has ${looseness}, so Claude Code will ignore the whole file until you take that out.`]
    : [];
  return { changes, warnings, write: () => void settings.write() };
}
