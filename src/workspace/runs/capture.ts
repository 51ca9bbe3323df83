// A run's folder is work like any other, whatever the ignore rules say.
import { below, isWithin, joinPath, parentsOf } from '../../model/paths.js';
import type { Collector } from '../capture/collector.js';
import { DEPENDENCY_FOLDERS } from '../capture/walk.js';
import { repositoryAt } from '../git/repository.js';
import { groupByOwner } from '../manifest.js';
import { isInRuns } from './known.js';

/** Another worktree's files, or an ignored repository's, are saved from inside it. */
function isOurs({ disk, repositories }: Collector, folder: string): boolean {
  return !disk.stat(joinPath(folder, '.git')) || folder === '' || repositories.some(({ path }) => path === folder);
}

function unsavedFilesIn(collector: Collector, run: string): string[] {
  const { disk, files, leftOut } = collector;
  const [found, folders]: [string[], string[]] = [[], [run]];
  for (const folder of folders) {
    collector.guarded(folder, () => {
      for (const { path, name, entry } of isOurs(collector, folder) ? disk.list(folder) : []) {
        if (!isInRuns([run], path) || files.has(path) || leftOut.has(path) || !collector.holdsIgnored(path)) continue;
        if (!entry.isDirectory()) found.push(path);
        else if (!DEPENDENCY_FOLDERS.has(name)) folders.push(path);
      }
    });
  }
  return found;
}

/** Adds the ignored files of these folders, and gives those of the folders that belong in the save. */
export async function addRuns(collector: Collector, folders: readonly string[]): Promise<string[]> {
  const runs = folders.filter(
    (run) =>
      run === '' || (collector.holdsIgnored(run) && [...parentsOf(run), run].every((one) => isOurs(collector, one))),
  );
  const unsaved = new Set(runs.flatMap((run) => unsavedFilesIn(collector, run)));
  for (const [owner, paths] of groupByOwner(collector, unsaved)) {
    const folder = owner?.path ?? '';
    const git = owner && repositoryAt(collector.disk.absolute(folder))?.git;
    const places = runs.map((run) => (isWithin(folder, run) && below(folder, run)) || '.');
    const tracked = new Set(await git?.fields(['ls-files', '-z', '--', ...places]));
    for (const path of paths) {
      const isNamed = collector.excluded.some((one) => one.path === path);
      if (!tracked.has(below(folder, path)) && !isNamed && collector.admits(path, false))
        collector.addFile(path, 'added', false);
    }
  }
  return runs;
}
