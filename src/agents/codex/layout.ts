// Where Codex keeps its sessions, which it calls rollouts.
import { homedir } from 'node:os';
import { join, resolve, sep } from 'node:path';
import { listFolder } from '../session-files.js';

export const TESTED_VERSION = '0.177.3';

/** A thread that has been reverted keeps its id, and goes on in a file with an id of its own. */
const ROLLOUT_NAME = /^rollout-.*?([0-9a-f]{8}-[0-9a-f-]{27})(?:_([0-9a-f-]{36}))?\.jsonl(?:\.zst)?$/;
export const COMPRESSED = '.zst';
/** Year, month and day. */
const MAX_DEPTH = 3;
const DAY_MS = 24 * 3_600_000;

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

/** When Codex made an id. Null for one that does not say, such as ours. */
export function timeIn(id: string): number | null {
  const [, high, low] = /^([0-9a-f]{8})-([0-9a-f]{4})-7/.exec(id) ?? [];
  return high ? Number.parseInt(`${high}${low}`, 16) : null;
}

export function rolloutsUnder(folder: string, depth = 0): Rollout[] {
  const entries = listFolder(folder);
  const names = new Set(entries.map(({ name }) => name));
  return entries.flatMap((entry) => {
    // Both are there while Codex turns one into the other, and it then reads the plain one.
    if (entry.name.endsWith(COMPRESSED) && names.has(entry.name.slice(0, -COMPRESSED.length))) return [];
    const [path, [, threadId, fileId] = []] = [folder + sep + entry.name, ROLLOUT_NAME.exec(entry.name) ?? undefined];
    if (threadId) return [{ path, threadId, fileId: fileId ?? threadId }];
    return depth < MAX_DEPTH && !entry.isFile() ? rolloutsUnder(path, depth + 1) : [];
  });
}

export function activeRollouts(): Rollout[] {
  return rolloutsUnder(join(codexHome(), 'sessions'));
}

/** Those begun no earlier than the day before this time, since Codex names its folders by the local date. */
export function rolloutsSince(ms: number): Rollout[] {
  const first = new Date(Math.max(ms - DAY_MS, 0)).toISOString().slice(0, 10).split('-');
  const walk = (folder: string, [least, ...rest]: string[]): Rollout[] =>
    least === undefined
      ? rolloutsUnder(folder, MAX_DEPTH)
      : listFolder(folder).flatMap(({ name }) => {
          if (name === least) return walk(join(folder, name), rest);
          return name > least ? rolloutsUnder(join(folder, name), MAX_DEPTH - rest.length) : [];
        });
  return walk(join(codexHome(), 'sessions'), first);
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
