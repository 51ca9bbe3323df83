import { isDeepStrictEqual } from 'node:util';
import type { ServerChange } from '../model/agent-setup.js';
import type { McpServer } from '../model/plan.js';
import { badSettings } from './edited-text.js';
import { type Fields, fieldsOf } from './records.js';
import { isEmpty, requireList, type ServerFormat } from './servers-format.js';

/** A file that lists servers, as far as an edit needs it. */
interface ServerFile {
  readonly path: string;
  readonly value: Fields;
  add(path: string[], value: unknown): void;
  replace(path: string[], value: unknown): void;
  remove(path: string[]): void;
}

/** Changes only the keys that differ, so that comments beside the others stay. */
function update(settings: ServerFile, format: ServerFormat, name: string, before: Fields, after: Fields) {
  const changed: ServerChange['keys'] = [];
  const settle = (path: string[], old: unknown, wanted: unknown): void => {
    if (isDeepStrictEqual(old, wanted) || (isEmpty(old) && isEmpty(wanted))) return;
    const [olds, wanteds] = [fieldsOf(old), fieldsOf(wanted)];
    if (olds === old && path.length === 1) {
      for (const key of Object.keys({ ...olds, ...wanteds })) settle([...path, key], olds[key], wanteds[key]);
      return;
    }
    const action = old === undefined ? 'add' : wanted === undefined ? 'remove' : 'update';
    changed.push({ key: path.join('.'), action });
    const place = [format.key, name, ...path];
    if (action === 'add') settings.add(place, wanted);
    else if (action === 'remove') settings.remove(place);
    else settings.replace(place, wanted);
  };
  const [meant, wanted] = [before, after].map((entry) => format.settled?.(entry) ?? entry);
  const differing = format.planKeys.filter((key) => !isDeepStrictEqual(meant?.[key], wanted?.[key]));
  // A spelling may take several keys, so one that changes in meaning is written out whole.
  const isRespelt = (key: string): boolean => !isDeepStrictEqual(before[key], meant?.[key]);
  for (const key of differing.some(isRespelt) ? format.planKeys : differing) settle([key], before[key], after[key]);
  return changed;
}

/** Makes the list agree with a plan, short of writing the file. Servers that the plan does not name stay. */
export function applyServers(
  settings: ServerFile,
  servers: Record<string, McpServer>,
  format: ServerFormat,
): ServerChange[] {
  const { [format.key]: listed = {} } = settings.value;
  const present = new Map(Object.entries(requireList(settings.path, listed, format)));
  return Object.entries(servers).flatMap(([name, server]): ServerChange[] => {
    const before = present.get(name);
    if (server.enabled === false) {
      settings.remove([format.key, name]);
      return before === undefined ? [] : [{ server: name, action: 'remove', keys: [], entry: null }];
    }
    const entry = format.write(server);
    if (before === undefined) {
      settings.add([format.key, name], entry);
      return [{ server: name, action: 'add', keys: [], entry }];
    }
    if (fieldsOf(before) !== before)
      throw badSettings(settings.path, `has an "${format.key}.${name}" that is not an object`);
    const keys = update(settings, format, name, fieldsOf(before), entry);
    return keys.length > 0 ? [{ server: name, action: 'update', keys, entry }] : [];
  });
}

/** Leaves out, with a warning, each server that an agent's settings cannot say. `obstacleTo` gives the reason. */
export function sortOut(
  servers: Record<string, McpServer>,
  obstacleTo: (server: McpServer, name: string) => string | null,
): { possible: Record<string, McpServer>; warnings: string[] } {
  const warnings: string[] = [];
  const possible = Object.entries(servers).filter(([name, server]) => {
    const obstacle = server.enabled === false ? null : obstacleTo(server, name);
    if (obstacle) warnings.push(`${name} was left out, since ${obstacle}.`);
    return !obstacle;
  });
  return { possible: Object.fromEntries(possible), warnings };
}
