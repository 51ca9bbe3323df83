// Where opencode keeps things. It follows the XDG convention on every platform.
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { listFolder, newestFirst, sessionAt } from '../session-files.js';

export const USUAL_FOLDER = '.local/share/opencode';
export const SESSION_ID = /^ses_[A-Za-z0-9]{1,64}$/;
/** The name inside a save of a subagent's session. */
export const SUBAGENT_FILE = /^subagents\/(ses_[A-Za-z0-9]{1,64})\.jsonl$/;
/** The project's settings that opencode reads after `opencode.json`, the one that wins first. */
export const LATER_SETTINGS = ['.opencode/opencode.jsonc', '.opencode/opencode.json', 'opencode.jsonc'];

function ownFolder(variable: string, usual: string): string {
  return resolve(process.env[variable] || join(homedir(), usual), 'opencode');
}

export const dataFolder = (): string => ownFolder('XDG_DATA_HOME', '.local/share');
export const configFolder = (): string => ownFolder('XDG_CONFIG_HOME', '.config');
export const stateFolder = (): string => ownFolder('XDG_STATE_HOME', '.local/state');

/** Null where there is none yet. A build from another channel, such as Nix's, puts that in the name. */
export function databasePath(): string | null {
  const [folder, chosen] = [dataFolder(), process.env.OPENCODE_DB];
  const names = chosen ? [chosen] : listFolder(folder).flatMap(({ name }) => /^opencode(?:-.+)?\.db$/.exec(name) ?? []);
  return newestFirst(names.map((name) => sessionAt(resolve(folder, name), '')))[0]?.path ?? null;
}

export function resumeCommand(id: string): string[] {
  return ['opencode', '--session', id];
}
