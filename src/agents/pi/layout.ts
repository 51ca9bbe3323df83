// Where pi keeps things. Both of its packages use the same places.
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { readCache } from '../../store/cache-file.js';
import { type Fields, fieldsOf, textOf } from '../records.js';

export const USUAL_FOLDER = '.pi/agent';
/** A UUID, unless the user chose one. */
export const SESSION_ID = /^[A-Za-z0-9][\w.-]{0,127}$/;

const expanded = (path: string): string => path.replace(/^~(?=$|[\\/])/, homedir);

export function agentFolder(): string {
  return resolve(expanded(process.env.PI_CODING_AGENT_DIR || `~/${USUAL_FOLDER}`));
}

export function settingsIn(folder: string): Fields {
  return fieldsOf(readCache(join(folder, 'settings.json')));
}

export function sessionsFolder(): string {
  return join(agentFolder(), 'sessions');
}

export function folderNameFor(launchFolder: string): string {
  return `--${launchFolder.replace(/^[/\\]/, '').replace(/[/\\:]/g, '-')}--`;
}

/** The one folder for all sessions, where the user has set one. A project's own setting counts only if `isProjectHeard`. */
export function chosenFolder(launchFolder: string, isProjectHeard = true): string | null {
  const chosen =
    process.env.PI_CODING_AGENT_SESSION_DIR ||
    (isProjectHeard && textOf(settingsIn(join(launchFolder, '.pi')).sessionDir)) ||
    textOf(settingsIn(agentFolder()).sessionDir);
  return chosen ? resolve(launchFolder, expanded(chosen)) : null;
}

export function resumeCommand(id: string): string[] {
  return ['pi', '--session', id];
}
