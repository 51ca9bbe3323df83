// Where Claude Code keeps a session's files, and what they are called inside a save.
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { TRANSCRIPT } from '../../model/agent.js';
import { unsafePathReason } from '../../model/paths.js';

export const MAX_FOLDER_NAME = 200;

/** `session/` is the folder named after the id; `beside/` holds the subagent files of older versions. */
const SIDECAR_NAME =
  /^(session\/(subagents|tool-results|workflows)\/.+|tasks\/[\w-]+\.json|plans\/[\w-]+\.md|beside\/agent-[\w-]+\.jsonl)$/;

export function configFolder(): string {
  return resolve(process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude'));
}

/** By default it lies beside the agent's folder, and not in it. */
export function statePath(): string {
  return resolve(process.env.CLAUDE_CONFIG_DIR || homedir(), '.claude.json');
}

export function resumeCommand(id: string): string[] {
  return ['claude', '--resume', id];
}

export function encodePath(path: string): string {
  return path.replace(/[^a-zA-Z0-9]/g, '-');
}

/** The name of the folder for sessions started in `path`. Different paths can share one. */
export function folderNameFor(path: string): string {
  const name = encodePath(path);
  if (name.length <= MAX_FOLDER_NAME) return name;
  let hash = 0;
  for (let index = 0; index < path.length; index++) hash = (Math.imul(hash, 31) + path.charCodeAt(index)) | 0;
  return `${name.slice(0, MAX_FOLDER_NAME)}-${Math.abs(hash).toString(36)}`;
}

export function projectsFolder(): string {
  return join(configFolder(), 'projects');
}

export function isSessionFileName(name: string): boolean {
  return name === TRANSCRIPT || (SIDECAR_NAME.test(name) && unsafePathReason(name) === null);
}

/** Where a file with this name in a save belongs, for a session in `folder`. */
export function pathOf(name: string, folder: string, id: string): string {
  if (name === TRANSCRIPT) return join(folder, `${id}.jsonl`);
  const [group, ...rest] = name.split('/');
  if (group === 'session') return join(folder, id, ...rest);
  if (group === 'tasks') return join(configFolder(), 'tasks', id, ...rest);
  return group === 'plans' ? join(configFolder(), 'plans', ...rest) : join(folder, ...rest);
}
