import { join } from 'node:path';
import { joinPath } from '../../model/paths.js';
import type { ObjectRef } from '../../model/storage.js';
import { sha256 } from '../../store/blocks.js';
import { foldOf } from '../file-names.js';
import { readGitObjects } from '../git/blobs.js';
import { excludesIn } from '../git/excludes.js';
import { readIfPresent } from '../git/folders.js';
import { listOthers, type Others } from '../git/others.js';
import { inspectRepository } from '../git/private-index.js';
import { operationUnderWay, type Repository } from '../git/repository.js';
import type { TrackedChange } from '../git/status.js';
import { GITLINK_MODE } from '../git/trees.js';
import { FOLDER, type SavedRepository, type StagedPath } from '../manifest.js';
import { logsOf, sidecarOwner } from '../sqlite/files.js';
import type { Collector } from './collector.js';

/** Folders that a repository does not look into. */
export interface InnerFolder {
  path: string;
  isSubmodule: boolean;
  isTracked: boolean;
}

async function captureStaged(
  collector: Collector,
  repository: Repository,
  path: string,
  changes: TrackedChange[],
): Promise<StagedPath[]> {
  const staged = changes.flatMap((change) =>
    change.staged ? [{ path: change.path, entries: change.staged, intentToAdd: change.intentToAdd }] : [],
  );
  const pathOfBlob = new Map<string, string>();
  for (const { path: name, entries, intentToAdd } of staged) {
    for (const { mode, oid } of entries)
      if (!intentToAdd && mode !== GITLINK_MODE) pathOfBlob.set(oid, joinPath(path, name));
  }
  const blobs = new Map<string, ObjectRef | null>([...pathOfBlob.keys()].map((oid) => [oid, collector.knownBlob(oid)]));
  const unread = [...blobs].filter(([, known]) => !known).map(([oid]) => oid);
  await readGitObjects(repository.git, unread, (oid, _type, size) => {
    if (!collector.fits(pathOfBlob.get(oid) ?? '', size)) return null;
    const builder = collector.context.draft.objects.create({ mend: true });
    const end = (): void => {
      const blob = builder.finish();
      blobs.set(oid, blob);
      collector.rememberBlob(oid, blob);
    };
    return { write: (bytes) => builder.write(bytes), end };
  });
  return staged.flatMap((change) => {
    if (change.intentToAdd) return [change];
    if (change.entries.some(({ oid }) => blobs.get(oid) === null)) {
      const name = joinPath(path, change.path);
      if (!collector.leftOut.has(name)) collector.leftOut.set(name, 'its staged version is over the limits of a save');
      return [];
    }
    return [
      { ...change, entries: change.entries.map((entry) => ({ ...entry, object: blobs.get(entry.oid)?.object })) },
    ];
  });
}

const isRemoved = ({ staged, inHead, intentToAdd }: TrackedChange): boolean =>
  inHead && !intentToAdd && staged?.length === 0;

/** After `git mv Name name`, a disk that ignores case still finds a file under the old name. */
function oldSpellings({ folder }: Repository, changes: TrackedChange[]): Set<TrackedChange> {
  const removed = changes.filter(({ staged }) => staged?.length === 0);
  const fold = removed.length > 0 && foldOf(folder);
  if (!fold) return new Set();
  const added = new Set(changes.filter(({ inHead }) => !inHead).map(({ path }) => fold(path)));
  return new Set(removed.filter(({ path }) => added.has(fold(path))));
}

/** Git takes a tracked database for unchanged while its new rows are only in its log. */
function addDatabasesWithLogs(
  collector: Collector,
  folder: string,
  { paths, trackedLogs }: Others,
  isNew: (name: string, isTracked: boolean) => boolean,
): void {
  const { disk, files } = collector;
  for (const log of [...paths, ...trackedLogs]) {
    const name = sidecarOwner(log);
    if (name === null || paths.includes(name)) continue;
    const path = joinPath(folder, name);
    collector.guarded(path, () => {
      if (!disk.isDatabase(path)) return;
      if (logsOf(disk.absolute(path)).length > 0 && isNew(name, true)) collector.addFile(path, 'modified', true);
      // The committed log must not be laid over a later copy.
      if (files.has(path) && trackedLogs.includes(log) && isNew(log, true))
        collector.addFile(joinPath(folder, log), 'modified', true);
    });
  }
}

function submodulePaths(repository: Repository): Set<string> {
  const text = readIfPresent(join(repository.folder, '.gitmodules')) ?? '';
  return new Set(Array.from(text.matchAll(/^\s*path\s*=\s*"?(.*?)"?\s*$/gm), (match) => match[1] ?? ''));
}

/** Saves how one repository differs from its HEAD, and returns the folders in it that are still to be saved. */
export async function captureRepository(
  collector: Collector,
  repository: Repository,
  path: string,
  kind: SavedRepository['kind'],
): Promise<InnerFolder[]> {
  const index = join(collector.cacheFolder, `index-${sha256([path]).slice(0, 16)}`);
  const inspecting = inspectRepository(repository, index);
  const listing = listOthers(repository, `${index}-others.json`, (folder) =>
    collector.disk.knownFolders.add(joinPath(path, folder)),
  );
  // Neither git may outlive the worktree's lock.
  await Promise.allSettled([inspecting, listing]);
  const [{ status, survey, upkeep }, others] = [await inspecting, await listing];
  const seen = new Set<string>();
  const isNew = (name: string, isTracked: boolean): boolean => {
    if (seen.has(name)) return false;
    seen.add(name);
    return collector.admits(joinPath(path, name), isTracked);
  };

  const tracked = status.tracked.filter((change) => isNew(change.path, true));
  for (const name of status.tracked.flatMap((change) => (change.staged ? joinPath(path, change.path) : [])))
    if (collector.exclusionOf(name)) collector.stagedButExcluded.push(name);
  const renamed = oldSpellings(repository, tracked);
  const untracked = new Set(status.untracked);
  for (const change of tracked) {
    const name = joinPath(path, change.path);
    const how = change.inHead ? 'modified' : 'added';
    // After `git rm --cached`, a file that is ignored is deleted as work, and kept as local state.
    const isGivenUp =
      isRemoved(change) && !change.isGitlink && !(untracked.has(change.path) && collector.admits(name, false));
    const deletion = { path: name, change: 'deleted', content: null } as const;
    if (renamed.has(change)) collector.files.set(name, deletion);
    else if (isGivenUp)
      collector.guarded(name, () => {
        const isThere = collector.disk.stat(name)?.isDirectory() === false;
        collector.files.set(name, isThere ? { ...deletion, staysIgnored: true } : deletion);
      });
    else if (change.isGitlink && collector.disk.stat(name)?.isDirectory())
      collector.files.set(name, { path: name, change: how, content: FOLDER });
    else collector.addFile(name, how, change.inHead);
  }
  const nested = status.untracked.filter((name) => name.endsWith('/')).map((name) => name.slice(0, -1));
  for (const name of status.untracked) {
    if (!name.endsWith('/') && isNew(name, false)) collector.addFile(joinPath(path, name), 'added', false);
  }
  addDatabasesWithLogs(collector, path, others, isNew);
  for (const name of survey.converted)
    if (isNew(name, true)) collector.addFile(joinPath(path, name), 'converted', false);
  if (kind === 'nested') {
    for (const name of await repository.git.fields(['ls-files', '-z'])) {
      if (isNew(name, true)) collector.addFile(joinPath(path, name), 'unchanged', false);
    }
  }
  for (const name of status.unreadableFolders)
    collector.leftOut.set(joinPath(path, name), 'could not be read (EACCES)');

  // Git does not list a folder that has taken a tracked file's place.
  const replaced = tracked.filter(
    (change) => !isRemoved(change) && !collector.files.get(joinPath(path, change.path))?.content,
  );
  for (const name of [...others.paths, ...replaced.map((change) => change.path)])
    collector.others.push(joinPath(path, name));
  for (const name of others.folders) collector.trackedFolders.push(name === '' ? path : joinPath(path, name));

  collector.repositories.push({
    path,
    kind,
    commit: status.commit,
    branch: status.branch,
    upstream: status.upstream,
    operation: operationUnderWay(repository),
    excludes: excludesIn(repository, survey.userIgnoreFile),
    staged: await captureStaged(collector, repository, path, tracked),
    skipWorktree: survey.skipWorktree,
    assumeUnchanged: survey.assumeUnchanged,
  });
  await upkeep;
  const submodules = survey.gitlinks.length > 0 ? submodulePaths(repository) : new Set();
  return [...new Set([...survey.gitlinks, ...nested])].map((name) => ({
    path: joinPath(path, name),
    isSubmodule: submodules.has(name),
    isTracked: survey.gitlinks.includes(name),
  }));
}
