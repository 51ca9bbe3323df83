// A load can take away the rule that ignored or excluded a path, and leave the path on disk. A shield stands in for
// that rule until it is back, the path is gone, or the user tracks the path or has the plan include it.
import type { BucketContext } from '../../model/bucket.js';
import type { Schema } from '../../model/storage.js';

export interface Shield {
  path: string;
  was: 'ignored' | 'excluded';
}

export const WORKSPACE_SCHEMA: Schema = {
  owner: 'workspace',
  // The path is JSON, which can hold a name that is not UTF-8.
  migrations: ['CREATE TABLE shields (worktree TEXT, path TEXT, was TEXT NOT NULL, PRIMARY KEY (worktree, path))'],
  spared: ['shields'],
};

export function shieldsOf({ draft, worktree }: BucketContext): Shield[] {
  return draft
    .all<Shield>('SELECT path, was FROM shields WHERE worktree = ?', worktree)
    .map(({ path, was }) => ({ path: JSON.parse(path) as string, was }));
}

export function raiseShield({ draft, worktree }: BucketContext, { path, was }: Shield): void {
  draft.queue('INSERT OR REPLACE INTO shields VALUES (?, ?, ?)', worktree, JSON.stringify(path), was);
}

export function dropShield({ draft, worktree }: BucketContext, { path }: Shield): void {
  draft.queue('DELETE FROM shields WHERE worktree = ? AND path = ?', worktree, JSON.stringify(path));
}

export function reasonFor({ was }: Shield): string {
  const remedy = was === 'ignored' ? '`git add` it, or list it' : 'list it';
  return `it was ${was} until a load took that rule away, so it stays on this machine; to let it travel, ${remedy} in the plan's paths.include`;
}
