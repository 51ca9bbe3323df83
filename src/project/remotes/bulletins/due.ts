// Which remotes have yet to hear of this worktree's effects. Hooks ask, so this loads no code for remotes.
import { RUN_VARIABLES } from '../../../model/run.js';
import type { ProjectSite } from '../../project-site.js';

/** Starts a remote's `push_error` where that is a bulletin's. */
export const UNTOLD = 'It has not been told of every outside effect.';

export const isUnattended = (): boolean => process.env[RUN_VARIABLES.folder] !== undefined;

export interface Listener {
  name: string;
  /** The ledger's last change that it has. */
  told: number;
  /** Why the last bulletin failed. */
  failure: string | null;
}

/** How long a remote is waited for. A run has the time, and must not act without it. */
export function patienceMsFor({ failure }: Listener): number {
  return isUnattended() ? Number.POSITIVE_INFINITY : failure ? 1000 : 3000;
}

export function listeners(site: ProjectSite): Listener[] {
  const query = `SELECT name, coalesce(change, 0) AS told, iif(instr(push_error, ?2) = 1, push_error, NULL) AS failure
    FROM remotes LEFT JOIN told_effects ON remote = name AND worktree = ?1 WHERE auto_push OR authority`;
  return site.openedStore()?.all<Listener>(query, site.worktree, UNTOLD) ?? [];
}

/** Those that lack a change up to this one or, without it, any. */
export function untold(site: ProjectSite, change?: number): Listener[] {
  return listeners(site).filter(({ told }) => told < (change ?? site.ledger().lastChange()));
}

export function noteTold(site: ProjectSite, remote: string, change: number): void {
  const upsert = `INSERT INTO told_effects VALUES (?, ?, ?3) ON CONFLICT DO UPDATE SET change = max(change, ?3)`;
  site.store().run(upsert, remote, site.worktree, change);
}

export function whyUntold(remotes: readonly Listener[]): string {
  return remotes
    .map(({ name, failure }) => failure?.slice(UNTOLD.length + 1) ?? `The remote "${name}" has not answered yet.`)
    .join(' ');
}

export const untoldNotice = (remotes: readonly Listener[]): string =>
  `This outside effect is recorded only here so far, so another machine could repeat it. It is sent as soon as it can be. ${whyUntold(remotes)}`;

export const untoldRefusal = (cause: string): string =>
  `Quicksave stopped this, and nothing was sent: an unattended run acts outside only once its remote has a record of that. ${cause}`;
