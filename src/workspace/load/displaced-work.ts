import type { LoadContext } from '../../model/bucket.js';
import { QuicksaveError } from '../../model/errors.js';
import { joinPath } from '../../model/paths.js';
import { count } from '../../model/text.js';
import { type FileEntry, objectOf, type StagedPath, type WorkspaceManifest } from '../manifest.js';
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
  context: LoadContext<WorkspaceManifest>,
): void {
  const atRisk = new Map<string, string>();
  for (const entry of held) {
    const isWork = entry.change !== 'unchanged' && entry.change !== 'converted' && entry.content?.type !== 'folder';
    if (isWork) atRisk.set(fileKey(entry), entry.path);
  }
  for (const { path: folder, staged } of context.present?.repositories ?? []) {
    const steps = repositories.find(({ path }) => path === folder)?.index ?? [];
    const changing = new Set(
      steps.filter(({ before, after }) => !sameIndexState(before, after)).map(({ path }) => path),
    );
    for (const change of staged) {
      if (changing.has(change.path) && !change.intentToAdd)
        atRisk.set(stagedKey(folder, change), joinPath(folder, change.path));
    }
  }
  if (atRisk.size === 0) return;
  for (const ancestor of context.ancestors()) {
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
