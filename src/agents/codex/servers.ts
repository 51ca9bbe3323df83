// `[mcp_servers]` in a `config.toml`. Codex expands no variable in it, but has keys that name one.
import { join } from 'node:path';
import type { FoundServers, ServerEdit } from '../../model/agent-setup.js';
import { type McpServer, OUR_SERVER } from '../../model/plan.js';
import { inPlanForm, referencesIn } from '../../model/references.js';
import { type Fields, fieldsOf, listOf, textOf } from '../records.js';
import { applyServers, sortOut } from '../servers-apply.js';
import { type ServerFormat, textFields } from '../servers-format.js';
import { serversIn } from '../servers-read.js';
import { PROJECT_CONFIG } from './config.js';
import { TomlFile } from './toml-file.js';

export const SERVERS_KEY = 'mcp_servers';

const reference = (name: unknown): string => inPlanForm({ name: String(name), fallback: undefined });
const hasReference = (text = ''): boolean => referencesIn(text).length > 0;
/** The variable that is all of the text. */
const variableIn = (text: string): string | undefined => /^\{env:(\w+)\}$/.exec(text)?.[1];
const tokenIn = ([header, text]: [string, string]): string | undefined =>
  /^authorization$/i.test(header) && text.startsWith('Bearer ') ? variableIn(text.slice('Bearer '.length)) : undefined;
const withoutEmpty = (fields: Fields): Fields => textFields(fields, (text) => text);

function read(entry: Fields): McpServer | string {
  if (entry.enabled === false) return 'it is disabled';
  const passed = listOf(entry.env_vars).map((item) => textOf(item) ?? fieldsOf(item).name);
  const env = { ...Object.fromEntries(passed.map((name) => [name, reference(name)])), ...fieldsOf(entry.env) };
  const named = Object.entries(fieldsOf(entry.env_http_headers)).map(([header, name]) => [header, reference(name)]);
  const token = entry.bearer_token_env_var;
  const headers = {
    ...fieldsOf(entry.http_headers),
    ...Object.fromEntries(named),
    ...(token !== undefined && { Authorization: `Bearer ${reference(token)}` }),
  };
  return withoutEmpty({ command: entry.command, args: entry.args, env, url: entry.url, headers });
}

function write({ command, args, env = {}, url, headers = {} }: McpServer): Fields {
  const literal = (values: Record<string, string>): Fields =>
    Object.fromEntries(Object.entries(values).filter(([, text]) => !hasReference(text)));
  const named = Object.entries(headers).flatMap(([header, text]) =>
    variableIn(text) ? [[header, variableIn(text)]] : [],
  );
  return withoutEmpty({
    command,
    args,
    env: literal(env),
    env_vars: Object.keys(env).filter((name) => hasReference(env[name])),
    url,
    bearer_token_env_var: Object.entries(headers).map(tokenIn).find(Boolean),
    http_headers: literal(headers),
    env_http_headers: Object.fromEntries(named),
  });
}

const FORMAT: ServerFormat = {
  key: SERVERS_KEY,
  planKeys: [
    'command',
    'args',
    'env',
    'env_vars',
    'url',
    'bearer_token_env_var',
    'http_headers',
    'env_http_headers',
    'enabled',
  ],
  read,
  write,
  settled: ({ enabled, ...entry }) => ({ ...entry, ...(enabled === false && { enabled }) }),
};

/** Why Codex cannot be given a server without its values being written into the file. */
function obstacleIn({ command, args = [], env = {}, url, headers = {}, transport }: McpServer): string | null {
  if (transport === 'sse') return 'Codex has no SSE transport';
  if ([command, url, ...args].some(hasReference))
    return 'Codex fills in no variable in a command, its arguments or a URL';
  const [variable] = Object.entries(env).find(([name, text]) => hasReference(text) && variableIn(text) !== name) ?? [];
  if (variable)
    return `Codex passes a variable on only whole and under its own name, so env.${variable} must be ${reference(variable)}`;
  const [header] =
    Object.entries(headers).find((pair) => hasReference(pair[1]) && !variableIn(pair[1]) && !tokenIn(pair)) ?? [];
  return header
    ? `Codex takes a header only from a whole variable with no default, and headers.${header} is not one`
    : null;
}

export function readServers(file: string, bytes: Buffer): FoundServers | null {
  const found = /\.toml$/i.test(file) ? serversIn(file, new TomlFile(file, bytes).value, FORMAT) : null;
  if (!found) return null;
  const { [OUR_SERVER]: _ours, ...servers } = found.servers;
  return { ...found, servers };
}

export function editServers(root: string, bytes: Buffer, servers: Record<string, McpServer>): ServerEdit {
  const config = new TomlFile(join(root, PROJECT_CONFIG), bytes);
  const { possible, warnings } = sortOut(servers, obstacleIn);
  return { changes: applyServers(config, possible, FORMAT), warnings, write: () => void config.write() };
}
