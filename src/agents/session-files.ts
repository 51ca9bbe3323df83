// Finding sessions among an agent's files.
import { type Dirent, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import type { NativeSession, SessionFormat, SessionOrigin } from '../model/agent.js';
import { systemCode } from '../model/errors.js';
import { parentsOf, relativeTo, unsafePathReason } from '../model/paths.js';
import type { TranscriptFacts } from '../model/turn.js';
import { readBlocks, sha256 } from '../store/blocks.js';
import { splitLines } from '../store/lines.js';
import { type Fields, parseRecord } from './records.js';

export const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

const PEEK_BLOCK_BYTES = 16 * 1024;
const PEEK_LINES = 500;
const HOME_IN_PATH = /^(\/(home|Users)\/[^/]+|\/root(?=\/)|[a-z]:[\\/]Users[\\/][^\\/]+)/i;

/** A UUID that depends only on `seed`. */
export function idFrom(seed: string): string {
  return sha256([seed]).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}

export function listFolder(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (systemCode(error) === 'ENOENT' || systemCode(error) === 'ENOTDIR') return [];
    throw error;
  }
}

/** Each file under a folder, with the name that it has in a save where the folder has `name`. */
export function filesUnder(folder: string, name: string): { name: string; path: string }[] {
  return listFolder(folder).flatMap((entry) => {
    const file = { name: `${name}/${entry.name}`, path: join(folder, entry.name) };
    if (entry.isDirectory()) return filesUnder(file.path, file.name);
    return entry.isFile() && unsafePathReason(file.name) === null ? [file] : [];
  });
}

/** The first value that `pick` finds near the top of a transcript. */
export function peek<Value>(path: string, pick: (record: Fields) => Value | null, most = PEEK_LINES): Value | null {
  let lines = 0;
  for (const { bytes, overlong } of splitLines(readBlocks(path, PEEK_BLOCK_BYTES))) {
    const value = overlong ? null : pick(parseRecord(bytes) ?? {});
    if (value !== null || ++lines === most) return value;
  }
  return null;
}

export function sessionAt(path: string, id: string): NativeSession | null {
  const stats = existsSync(path) ? statSync(path, { throwIfNoEntry: false }) : undefined;
  return stats?.isFile() ? { id, path, modifiedMs: stats.mtimeMs } : null;
}

export function newestFirst(sessions: (NativeSession | null)[]): NativeSession[] {
  return sessions.filter((session) => session !== null).sort((a, b) => b.modifiedMs - a.modifiedMs);
}

/** Whether a session started in this folder is the project's. A worktree inside the project is a project of its own. */
export function isInProject(root: string, launchFolder: string): boolean {
  const subfolder = isAbsolute(launchFolder) ? relativeTo(root, launchFolder) : null;
  const isWorktree = (folder: string): boolean => {
    const pointer = join(root, folder, '.git');
    return (
      folder !== '' &&
      Boolean(statSync(pointer, { throwIfNoEntry: false })?.isFile()) &&
      /[\\/]worktrees[\\/][^\\/]+\s*$/.test(readFileSync(pointer, 'utf8'))
    );
  };
  return subfolder !== null && ![...parentsOf(subfolder), subfolder].some(isWorktree);
}

/** An agent that was started in a folder of several projects works on each of them. */
export function isAboveProject(root: string, launchFolder: string | null): boolean {
  return launchFolder !== null && isAbsolute(launchFolder) && relativeTo(launchFolder, root) !== null;
}

export function originOf(agent: SessionFormat, root: string, { launchFolder }: TranscriptFacts): SessionOrigin {
  const here = { roots: [root], home: homedir(), agentFolder: agent.folder(), subfolder: '' };
  if (launchFolder === null) return here;
  const isLocalPath = isAbsolute(launchFolder);
  const subfolder = isLocalPath ? relativeTo(root, launchFolder) : null;
  if (subfolder !== null) return { ...here, subfolder };
  // Started above the project, its records name the project by its own path.
  if (isAboveProject(root, launchFolder)) return here;
  // It was recorded somewhere else, so that place stands for the project.
  const isUnderHome = isLocalPath && relativeTo(here.home, launchFolder) !== null;
  const home = isUnderHome ? undefined : HOME_IN_PATH.exec(launchFolder)?.[0];
  return { ...here, roots: [launchFolder, root], earlierHome: home };
}
