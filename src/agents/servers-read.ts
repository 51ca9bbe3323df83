import type { FoundServers } from '../model/agent-setup.js';
import { type Fields, fieldsOf } from './records.js';
import { requireList, type ServerFormat } from './servers-format.js';

/** Null if `settings` has no such list. */
export function serversIn(file: string, settings: Fields, format: ServerFormat): FoundServers | null {
  if (settings[format.key] === undefined) return null;
  const found: FoundServers = { file, servers: {}, dropped: [] };
  for (const [name, value] of Object.entries(requireList(file, settings[format.key], format))) {
    const [server, key] = [format.read(fieldsOf(value)), `${format.key}.${name}`];
    if (typeof server === 'string') {
      found.dropped.push({ key, reason: server });
      continue;
    }
    for (const other of Object.keys(fieldsOf(value)).filter((one) => !format.planKeys.includes(one)))
      found.dropped.push({ key: `${key}.${other}`, reason: 'the plan has no such key' });
    found.servers[name] = server;
  }
  return found;
}
