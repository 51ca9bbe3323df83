// A supervisor holds its run and its worktree. The locks are the system's, so one that dies holds nothing.
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { QuicksaveError } from '../../model/errors.js';
import type { LoadRequest } from '../../saves/load.js';
import { sha256 } from '../../store/blocks.js';
import { lock, tryLock } from '../../store/lock.js';
import { storeFolder } from '../location.js';
import type { ProjectSite } from '../project-site.js';

/** Long enough for `run status` or a load to have had its look. */
const LOCK_PATIENCE_MS = 500;

const lockFolder = (site: ProjectSite): string => join(storeFolder(site.root), 'live', 'runs');
const lockOf = (site: ProjectSite, name: string): string => join(lockFolder(site), sha256([name]).slice(0, 24));

/** `name` is a run's key or a worktree's name. */
export function isLocked(site: ProjectSite, name: string): boolean {
  const path = lockOf(site, name);
  const unlock = existsSync(path) && tryLock(path);
  if (unlock) unlock();
  return unlock === null;
}

/** While this file is there, the run's supervisor is asked to stop. */
export const stopFileOf = (site: ProjectSite, run: string): string => `${lockOf(site, run)}.stop`;

export async function underLock<Result>(
  site: ProjectSite,
  name: string,
  refusal: QuicksaveError,
  work: () => Promise<Result>,
): Promise<Result> {
  mkdirSync(lockFolder(site), { recursive: true, mode: 0o700 });
  const unlock = await lock(lockOf(site, name), LOCK_PATIENCE_MS).catch((error: unknown) => {
    throw error instanceof QuicksaveError && error.code === 'busy' ? refusal : error;
  });
  return work().finally(unlock);
}

/**
 * A supervisor would mark an item done whose work a load had taken away. Its agent may write at any moment, so no
 * comparison could show that a load of files is harmless. Its own hand-overs load only a conversation.
 */
export function requireNoSupervisor(site: ProjectSite, { only, dryRun }: LoadRequest): string[] {
  if (only === 'conversation' || !isLocked(site, site.worktree)) return [];
  const message = "A run's supervisor is at work in this folder, and a load would change the files under its agent.";
  const hint =
    'Stop the supervisor or wait for it; `quicksave run status` shows how far it is. To see a save meanwhile, run `quicksave load SAVE --worktree DIR`.';
  if (dryRun) return [`${message} ${hint}`];
  throw new QuicksaveError('busy', message, `Nothing was changed. ${hint}`);
}

/** Its agent would go on with no saves and no guard. `worktrees` are the names of those that would lose their hooks. */
export function requireHooksUnused(site: ProjectSite, worktrees: Iterable<string>): void {
  const held = [...worktrees].find((name) => isLocked(site, name));
  if (held === undefined) return;
  const place = held === site.worktree ? 'this folder' : 'another worktree of this repository';
  throw new QuicksaveError(
    'busy',
    `A run's supervisor is at work in ${place}, and its agent would go on without Quicksave's hooks.`,
    'Nothing was changed. Stop the supervisor or wait for it; `quicksave run status` there shows how far it is.',
  );
}
