import { QuicksaveError } from '../../model/errors.js';
import { joinPath } from '../../model/paths.js';
import { count } from '../../model/text.js';
import { type FileEntry, isUncommitted, objectOf, type StagedPath, type WorkspaceManifest } from '../manifest.js';
import type { KnownHistory } from './history.js';
import { entriesKey, type RepositorySteps, sameIndexState } from './journal.js';

function fileKey({ path, content }: FileEntry): string {
  return `file ${objectOf(content)} ${content?.type === 'file' ? content.mode & 0o100 : ''} ${path}`;
}

function stagedKey(repository: string, { path, entries }: StagedPath): string {
  return `staged ${entriesKey(entries)} ${joinPath(repository, path)}`;
}

/** Refuses a save from elsewhere that would displace uncommitted work which none of its ancestors holds. */
export function requireNoDisplacedWork(
  held: FileEntry[],
  repositories: RepositorySteps[],
  present: WorkspaceManifest,
  history: KnownHistory,
  traces: ReadonlySet<string>,
): void {
  const atRisk = new Map<string, string>();
  for (const entry of held) {
    const isWork = entry.change !== 'unchanged' && entry.change !== 'converted' && entry.content?.type !== 'folder';
    if (isWork) atRisk.set(fileKey(entry), entry.path);
  }
  for (const { path: folder, staged } of present.repositories) {
    const steps = repositories.find(({ path }) => path === folder)?.index ?? [];
    const changing = new Set(
      steps.filter(({ before, after }) => !sameIndexState(before, after)).map(({ path }) => path),
    );
    for (const change of staged) {
      if (changing.has(change.path) && !change.intentToAdd && !traces.has(joinPath(folder, change.path)))
        atRisk.set(stagedKey(folder, change), joinPath(folder, change.path));
    }
  }
  if (atRisk.size === 0) return;
  for (const ancestor of history.ancestors()) {
    for (const entry of ancestor.files) atRisk.delete(fileKey(entry));
    for (const { path, staged } of ancestor.repositories)
      for (const change of staged) atRisk.delete(stagedKey(path, change));
    if (atRisk.size === 0) return;
  }
  const paths = [...new Set(atRisk.values())].sort();
  throw new QuicksaveError(
    'unsaved-work',
    `This save comes from elsewhere, and would displace uncommitted work in ${count(paths.length, 'file')} that it knows nothing of.`,
    'Nothing was changed. Load again with --merge to join both, --worktree DIR to load it beside this folder, or --replace to take the save (`quicksave undo` brings your work back).',
    paths,
  );
}

/** Points out changes that both sides once had, that have since been thrown away here, and that the load brings back. */
export function discardedWorkWarnings(
  held: FileEntry[],
  saved: WorkspaceManifest,
  shared: WorkspaceManifest,
  present: WorkspaceManifest,
): string[] {
  const isOnSameCommit = shared.repositories.every(({ path, commit }) =>
    present.repositories.some((here) => here.path === path && here.commit === commit),
  );
  const changedIn = ({ files }: WorkspaceManifest): Set<string> =>
    new Set(files.filter(isUncommitted).map(({ path }) => path));
  const [before, inSave] = [changedIn(shared), changedIn(saved)];
  const paths = held
    .filter(({ path, change }) => change === 'unchanged' && before.has(path) && inSave.has(path))
    .map(({ path }) => path);
  if (!isOnSameCommit || paths.length === 0) return [];
  return [
    `The load brings back changes that you have discarded here: ${paths.join(', ')}. Loading with --merge would keep them discarded.`,
  ];
}
