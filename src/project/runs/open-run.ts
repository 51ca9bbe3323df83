// Finds a run in the project, and holds it against other supervisors.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { QuicksaveError } from '../../model/errors.js';
import { relativeTo } from '../../model/paths.js';
import { unlessBroken } from '../../runs/folder/files.js';
import type { RunFolder } from '../../runs/folder/run-folder.js';
import { Queue } from '../../runs/queue/queue.js';
import { keyOfRun, newToken, TOKEN, TOKEN_KEY, tokenOfRun } from '../../runs/records/identity.js';
import { RunRecords } from '../../runs/records/records.js';
import { SET_KEY } from '../../runs/records/tables.js';
import { hasBeenStarted, Run, type RunEvent } from '../../runs/run.js';
import type { Hold } from '../../runs/supervisor/shift.js';
import { authorityIn } from '../../sync/tables.js';
import type { ProjectSite } from '../project-site.js';
import { runFolderAt } from './folders.js';
import { isLocked, stopFileOf, underLock } from './locks.js';
import { registerRun } from './register.js';
import { ProjectWorkplace } from './workplace.js';

/** A load may have gone back to before the token was written, but it cannot take the start out of the trace. */
function keyFor(site: ProjectSite, folder: RunFolder, path: string): string {
  const written = unlessBroken(() => folder.state())?.[TOKEN_KEY];
  if (typeof written === 'string' && TOKEN.test(written)) return keyOfRun(path, written);
  const store = site.store();
  const known = store.get<{ run: string }>(
    'SELECT run FROM run_keys WHERE worktree = ? AND folder = ?',
    site.worktree,
    path,
  )?.run;
  const isMadeAnew =
    known !== undefined && new RunRecords(store, known).all('sitting').length > 0 && !hasBeenStarted(folder);
  return known === undefined || isMadeAnew ? keyOfRun(path, newToken()) : known;
}

/** With `read`, nothing is written. */
export function openRun(
  site: ProjectSite,
  given: string,
  access: 'read' | 'record',
  tell: (event: RunEvent) => void = () => undefined,
): Promise<Run> {
  const { folder, dir } = runFolderAt(site, given);
  const path = relativeTo(site.root, folder.path);
  if (!existsSync(join(folder.path, 'contract.md')))
    throw new QuicksaveError(
      'bad-argument',
      `${dir} is not a run's folder: it has no contract.md.`,
      'Make one with `quicksave run init DIR --title TITLE`.',
    );
  if (path === null)
    throw new QuicksaveError(
      'bad-argument',
      `${dir} is outside the project ${site.root}, so no save would hold it.`,
      'Move it into the project, or name its project with -C DIR.',
    );
  return site.run(access, async () => {
    const key = keyFor(site, folder, path);
    return new Run(
      folder,
      new Queue(site.store(), site.worktree),
      new RunRecords(site.store(), key),
      new ProjectWorkplace(site),
      tell,
    );
  });
}

/** From now on the run's folder and records are in saves. */
export function adoptRun(site: ProjectSite, { folder, path, records }: Run): void {
  site.store().run(SET_KEY, site.worktree, path, records.run);
  const token = tokenOfRun(records.run);
  if (folder.state()[TOKEN_KEY] !== token) folder.updateState({ [TOKEN_KEY]: token });
  registerRun(site.root, folder.path);
}

export const isHeld = (site: ProjectSite, { records }: Run): boolean => isLocked(site, records.run);

/** The locks keep other supervisors and loads off, and an authority other machines. */
export async function holding<Result>(
  site: ProjectSite,
  run: Run,
  options: { signal?: AbortSignal; takeOver?: boolean },
  work: (hold: Hold) => Promise<Result>,
): Promise<Result> {
  const hasRun = new QuicksaveError(
    'busy',
    `A supervisor is already at work on ${run.place}.`,
    '`quicksave run status` shows how far it is.',
  );
  const hasWorktree = new QuicksaveError(
    'busy',
    'Another run is at work in this folder.',
    'Give each run a worktree of its own, with `git worktree add`.',
  );
  const authority = authorityIn(site.store());
  const leased = async (): Promise<Result> => {
    // Waits out a load that began before the locks were taken.
    await site.run('inspect', async () => undefined);
    const stopFile = stopFileOf(site, run.records.run);
    rmSync(stopFile, { force: true });
    const held = (hold: Partial<Hold>): Promise<Result> => work({ ...hold, isAskedToStop: () => existsSync(stopFile) });
    return authority
      ? (await import('../remotes/run-lease.js')).withRunLease(site, authority, run.path, options, held)
      : held({ signal: options.signal });
  };
  return underLock(site, run.records.run, hasRun, () => underLock(site, site.worktree, hasWorktree, leased));
}
