// Where Codex keeps its sessions, which it calls rollouts.
import { homedir } from 'node:os';
import { join, resolve, sep } from 'node:path';
import { listFolder } from '../session-files.js';

export const TESTED_VERSION = '0.177.3';

/** A thread that has been reverted keeps its id, and goes on in a file with an id of its own. */
const ROLLOUT_NAME = /^rollout-.*?([0-9a-f]{8}-[0-9a-f-]{27})(?:_([0-9a-f-]{36}))?\.jsonl$/;
/** Year, month and day. */
const MAX_DEPTH = 3;

export interface Rollout {
  path: string;
  threadId: string;
  /** What another rollout's `history_base` calls it. */
  fileId: string;
}

export function codexHome(): string {
  return resolve(process.env.CODEX_HOME || join(homedir(), '.codex'));
}

export function resumeCommand(id: string): string[] {
  return ['codex', 'resume', id];
}

export function rolloutsUnder(folder: string, depth = 0): Rollout[] {
  return listFolder(folder).flatMap((entry) => {
    const [path, [, threadId, fileId] = []] = [folder + sep + entry.name, ROLLOUT_NAME.exec(entry.name) ?? undefined];
    if (threadId) return [{ path, threadId, fileId: fileId ?? threadId }];
    return depth < MAX_DEPTH && !entry.isFile() ? rolloutsUnder(path, depth + 1) : [];
  });
}

export function activeRollouts(): Rollout[] {
  return rolloutsUnder(join(codexHome(), 'sessions'));
}

export function allRollouts(): Rollout[] {
  return [...activeRollouts(), ...rolloutsUnder(join(codexHome(), 'archived_sessions'))];
}

export function pathFor(id: string): string {
  const now = new Date().toISOString().slice(0, 19);
  return join(
    codexHome(),
    'sessions',
    ...now.slice(0, 10).split('-'),
    `rollout-${now.replaceAll(':', '-')}-${id}.jsonl`,
  );
}
