// A session that its agent does not keep as one file of lines is copied into one, so that the rest of Quicksave reads all alike.
import { existsSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { NativeSession, SessionFormat } from '../model/agent.js';
import { readBlocks, sha256 } from '../store/blocks.js';
import { copiesFolder } from '../store/machine-folder.js';
import { listFolder } from './session-files.js';

type Located = Pick<NativeSession, 'id' | 'path'>;

/** A copy can always be made again. */
const KEPT_MS = 30 * 24 * 3_600_000;

/** Where the copy of the session that `key` stands for belongs. */
export function copyPath(agent: string, key: string): string {
  return join(copiesFolder(), `${agent}-${sha256([key]).slice(0, 32)}.jsonl`);
}

/** Makes the private folder for a first copy, and clears it of those that have not grown for a month. */
export function makeRoomFor(copy: string): void {
  mkdirSync(dirname(copy), { recursive: true, mode: 0o700 });
  for (const { name } of listFolder(dirname(copy))) {
    const path = join(dirname(copy), name);
    const modifiedMs = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - modifiedMs > KEPT_MS) rmSync(path, { force: true });
  }
}

/** The file to read for a session, brought up to date. It may not be there yet. */
export function transcriptPathOf(agent: SessionFormat, session: Located): string {
  return agent.transcriptOf?.(session) ?? session.path;
}

/** Empty for a session that has written nothing yet. */
export function readLive(agent: SessionFormat, session: Located): Iterable<Buffer> {
  const path = transcriptPathOf(agent, session);
  return existsSync(path) ? readBlocks(path) : [];
}
