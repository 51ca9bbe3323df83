// `.pi/mcp.json`. pi fills in variables only in `env` and `headers`, where a value that starts with `!` is a command.
import { join } from 'node:path';
import type { FoundServers, ServerEdit } from '../../model/agent-setup.js';
import type { McpServer } from '../../model/plan.js';
import { referencesIn, replaceReferences } from '../../model/references.js';
import { fieldsOf } from '../records.js';
import { applyServers, sortOut } from '../servers-apply.js';
import { type ServerFormat, textFields } from '../servers-format.js';
import { serversIn } from '../servers-read.js';
import { SettingsFile } from '../settings-file.js';

export const SERVERS_FILE = '.pi/mcp.json';

function fromValue(text: string): string {
  return text.replace(/\$(?:([$!])|\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))/g, (_all, escaped, braced, bare) =>
    escaped ? escaped : `{env:${braced ?? bare}}`,
  );
}

function toValue(text: string): string {
  const escaped = text.replace(/\$|^!/g, (sign) => `$${sign}`);
  return replaceReferences(escaped, ({ name }) => `\${${name}}`);
}

const FORMAT: ServerFormat = {
  key: 'mcpServers',
  planKeys: ['type', 'command', 'args', 'env', 'url', 'headers', 'enabled'],
  read({ enabled, command, args, env, url, headers }) {
    if (enabled === false) return 'it is disabled';
    if (command === undefined && url === undefined) return "it only adjusts a server in the user's own settings";
    if (Object.values({ ...fieldsOf(env), ...fieldsOf(headers) }).some((value) => String(value).startsWith('!')))
      return 'it gets a value from a command, which a plan cannot say';
    return { ...textFields({ command, args, url }, String), ...textFields({ env, headers }, fromValue) };
  },
  write: ({ command, args, env, url, headers }) => ({
    ...textFields({ command, args, url }, String),
    ...textFields({ env, headers }, toValue),
  }),
  settled: ({ type: _, enabled, ...entry }) => ({ ...entry, enabled: enabled !== false }),
};

export function readServers(file: string, bytes: Buffer): FoundServers | null {
  return serversIn(file, new SettingsFile(file, bytes).value, FORMAT);
}

/** Why pi could not start this server as the plan has it. */
function obstacleTo({ transport, command, args, url, env, headers }: McpServer, name: string): string | null {
  if (!/^[\w-]+$/.test(name)) return 'pi allows only letters, digits, _ and - in a name';
  if (transport === 'sse') return 'pi has no SSE transport';
  if (referencesIn(JSON.stringify([command, args, url])).length > 0)
    return 'pi fills in variables only in env and headers';
  const hasDefault = referencesIn(JSON.stringify([env, headers])).some(({ fallback }) => fallback !== undefined);
  return hasDefault ? 'pi has no default for a variable' : null;
}

export function editServers(root: string, bytes: Buffer, servers: Record<string, McpServer>): ServerEdit {
  const settings = new SettingsFile(join(root, SERVERS_FILE), bytes);
  const { possible, warnings } = sortOut(servers, obstacleTo);
  const changes = applyServers(settings, possible, FORMAT);
  const { looseness } = settings;
  if (looseness)
    warnings.push(`${SERVERS_FILE} has ${looseness}, which plain JSON does not allow. pi may not read it.`);
  return { changes, warnings, write: () => void settings.write() };
}
