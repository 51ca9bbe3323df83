// All of automatic push that a hook or a save waits for: one query and, where a push is due, starting a process.
import { type ChildProcess, spawn } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { tryLock, type Unlock } from '../../store/lock.js';
import { liveFolder } from '../location.js';
import type { ProjectSite } from '../project-site.js';
import { programFolder } from '../setup/program.js';
import { untold } from './bulletins/due.js';

/** The remotes that are pushed to automatically, and do not have this worktree's head. */
export function remotesBehind(site: ProjectSite): string[] {
  const query = `SELECT name FROM remotes, heads WHERE auto_push AND worktree = ?1 AND save_id IS NOT NULL
    AND save_id IS NOT (SELECT save_id FROM pushed_heads WHERE remote = name AND worktree = ?1)`;
  return (site.openedStore()?.all<{ name: string }>(query, site.worktree) ?? []).map(({ name }) => name);
}

/** A worktree has one automatic pusher at a time. */
export function becomePusher({ root }: ProjectSite): Unlock | null {
  const path = join(liveFolder(root), 'auto-push');
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  return tryLock(path);
}

export function spawnPusher(site: ProjectSite): ChildProcess {
  const argv = [join(programFolder(), 'cli.cjs'), 'push', '--automatic'];
  const pusher = spawn(process.execPath, argv, { cwd: site.root, stdio: 'ignore', detached: true, windowsHide: true });
  // The next save tries again.
  pusher.on('error', () => undefined).unref();
  return pusher;
}

export function startAutoPush(site: ProjectSite): void {
  const due = untold(site);
  // An effect does not wait for a long push to end.
  if (due.every(({ failure }) => failure)) {
    // One that is at work looks again before it ends.
    const unlock = due.length + remotesBehind(site).length > 0 && becomePusher(site);
    if (!unlock) return;
    unlock();
  }
  spawnPusher(site);
}
