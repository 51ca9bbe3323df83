// What files hold, as it goes into a fingerprint.

import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Content } from '../model/action.js';
import { MIB } from '../model/limits.js';
import { expandHome } from '../model/paths.js';
import { readBlocks, sha256 } from '../store/blocks.js';
import type { AskGit } from './push.js';

/** A larger file is known by its size, since reading it would hold up the agent. */
const MAX_HASHED_BYTES = 64 * MIB;
/** Likewise, of the uncommitted files. */
const [MAX_HASHED_CHANGES, MAX_CHANGE_BYTES] = [200, MIB];
export const UNREAD = 'unread';

export function inFolder(folder: string, path: string): string {
  return resolve(folder, expandHome(path));
}

export function contentOf(path: string, maxBytes = MAX_HASHED_BYTES): string {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= maxBytes ? sha256(readBlocks(path)) : String(stats.size);
  } catch {
    return UNREAD;
  }
}

/** For a plain text or a plain copy, the same as `contentOf` will give once it is written. */
export function contentToBe({ texts, files }: Content, callFolder: string): string {
  const parts = [...texts.map((text) => sha256([text])), ...files.map((file) => contentOf(inFolder(callFolder, file)))];
  return parts.join();
}

/** The files that differ from the last commit, staged or not. */
export async function uncommitted(git: AskGit): Promise<string[]> {
  const [top, status] = await Promise.all([
    git('rev-parse', '--show-toplevel'),
    git('status', '--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=dirty'),
  ]);
  if (top === null || !status) return [];
  const paths = new Set(status.split('\0').flatMap((line) => line.slice('XY '.length) || []));
  return [...paths]
    .sort()
    .map((path, at) => `${path} ${contentOf(join(top, path), at < MAX_HASHED_CHANGES ? MAX_CHANGE_BYTES : 0)}`);
}
