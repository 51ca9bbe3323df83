// Where Claude Code keeps a session's files, and what they are called inside a save.
import { type Dirent, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { TRANSCRIPT } from '../../model/agent.js';
import { systemCode } from '../../model/errors.js';
import { unsafePathReason } from '../../model/paths.js';
import { sha256 } from '../../store/blocks.js';

export const SESSION_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
export const MAX_FOLDER_NAME = 200;

/** `session/` is the folder named after the id; `beside/` holds the subagent files of older versions. */
const SIDECAR_NAME =
  /^(session\/(subagents|tool-results)\/.+|tasks\/[\w-]+\.json|plans\/[\w-]+\.md|beside\/agent-[\w-]+\.jsonl)$/;

export function configFolder(): string {
  return resolve(process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude'));
}

/** A session id that depends only on `seed`. */
export function idFrom(seed: string): string {
  return sha256([seed]).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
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

export function listFolder(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (systemCode(error) === 'ENOENT' || systemCode(error) === 'ENOTDIR') return [];
    throw error;
  }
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
