// Finds a run in the project, and holds it against other supervisors.
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { QuicksaveError } from '../../model/errors.js';
import { relativeTo } from '../../model/paths.js';
import type { RunFolder } from '../../runs/folder/run-folder.js';
import { Queue } from '../../runs/queue/queue.js';
import { keyOfRun, newToken, TOKEN, TOKEN_KEY, tokenOfRun } from '../../runs/records/identity.js';
import { RunRecords } from '../../runs/records/records.js';
import { SET_KEY } from '../../runs/records/tables.js';
import { hasBeenStarted, Run, type RunEvent } from '../../runs/run.js';
import { sha256 } from '../../store/blocks.js';
import { lock, tryLock } from '../../store/lock.js';
import { authorityIn } from '../../sync/tables.js';
import { storeFolder } from '../location.js';
import type { ProjectSite } from '../project-site.js';
import { runFolderAt } from './folders.js';
import { registerRun } from './register.js';
import { ProjectWorkplace } from './workplace.js';

/** Long enough for `run status` to have had its look. */
const LOCK_PATIENCE_MS = 500;

/** A load may have gone back to before the token was written, but it cannot take the start out of the trace. */
function keyFor(site: ProjectSite, folder: RunFolder, path: string): string {
  const written = folder.state()[TOKEN_KEY];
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

const lockFolder = (site: ProjectSite): string => join(storeFolder(site.root), 'live', 'runs');
const lockOf = (site: ProjectSite, name: string): string => join(lockFolder(site), sha256([name]).slice(0, 24));

export function isHeld(site: ProjectSite, { records }: Run): boolean {
  const path = lockOf(site, records.run);
  const unlock = existsSync(path) && tryLock(path);
  if (unlock) unlock();
  return unlock === null;
}

/** The locks are the system's, so a supervisor that dies holds nothing here. An authority keeps other machines off. */
export async function holding<Result>(
  site: ProjectSite,
  run: Run,
  options: { signal?: AbortSignal; takeOver?: boolean },
  work: (signal?: AbortSignal) => Promise<Result>,
): Promise<Result> {
  mkdirSync(lockFolder(site), { recursive: true, mode: 0o700 });
  const under = async (name: string, refusal: QuicksaveError, inner: () => Promise<Result>): Promise<Result> => {
    const unlock = await lock(lockOf(site, name), LOCK_PATIENCE_MS).catch((error: unknown) => {
      throw error instanceof QuicksaveError && error.code === 'busy' ? refusal : error;
    });
    return inner().finally(unlock);
  };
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
  const leased = async (): Promise<Result> =>
    authority
      ? (await import('../remotes/run-lease.js')).withRunLease(site, authority, run.path, options, work)
      : work(options.signal);
  return under(run.records.run, hasRun, () => under(site.worktree, hasWorktree, leased));
}
