import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Git } from './git.js';
import type { Repository } from './repository.js';

export interface Head {
  /** Null before the first commit. */
  commit: string | null;
  /** Null when detached. */
  branch: string | null;
}

export function resolveCommit(git: Git, name: string): Promise<string | null> {
  return git.lookUp(['rev-parse', '--quiet', '--verify', `${name}^{commit}`]);
}

export async function readHead(git: Git): Promise<Head> {
  const [commit, ref] = await Promise.all([
    resolveCommit(git, 'HEAD'),
    git.lookUp(['symbolic-ref', '--quiet', 'HEAD']),
  ]);
  return { commit, branch: ref?.replace(/^refs\/heads\//, '') ?? null };
}

export function isAncestor(git: Git, older: string, newer: string): Promise<boolean> {
  return git.succeeds(['merge-base', '--is-ancestor', older, newer]);
}

/** Whether the commit is here with all of its history and files. */
export function hasWholeCommit(git: Git, commit: string): Promise<boolean> {
  return git.succeeds([
    'rev-list',
    '--objects',
    '--quiet',
    '--missing=allow-promisor',
    `${commit}^{commit}`,
    '--not',
    '--all',
  ]);
}

export const BASES = 'refs/quicksave/bases/';

/** Keeps a save's base commit alive through a rebase and `git gc`. */
export async function pinCommit(repository: Repository, commit: string): Promise<void> {
  const ref = BASES + commit;
  const looseRef = join(repository.commonFolder, ref);
  if (existsSync(looseRef)) return;
  const pin = ['update-ref', ref, commit];
  if (await repository.git.succeeds(pin, { finishAlone: true })) return;
  // Only Quicksave writes this ref, and always to the same value, so a lock on it is safe to break.
  if (existsSync(`${looseRef}.lock`)) rmSync(`${looseRef}.lock`, { force: true });
  await repository.git.run(pin, { finishAlone: true });
}

/** The remote that the repository is cloned from. Its address has any password or token taken out. */
export async function mainRemote(git: Git): Promise<{ name: string; address: string | null } | null> {
  const remotes = await git.lines(['remote']);
  const name = remotes.includes('origin') ? 'origin' : remotes[0];
  if (name === undefined) return null;
  const given = await git.lookUp(['config', '--get', `remote.${name}.url`]);
  const address = given
    ?.replace(/^(https?:\/\/)[^/]*@/i, '$1')
    .replace(/^(\w+:\/\/[^/:@]*):[^/]*@/, '$1@')
    .replace(/\?.*/, '');
  return { name, address: address ?? null };
}
