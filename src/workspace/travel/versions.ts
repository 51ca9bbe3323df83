import { joinPath } from '../../model/paths.js';
import type { ObjectId } from '../../model/storage.js';
import { objectOf, type WorkspaceManifest } from '../manifest.js';

/** Each version of a file that a save holds itself: as it was on disk, and then as it was staged. */
export function versionsIn(
  manifest: Pick<WorkspaceManifest, 'files' | 'repositories'> | null,
): { path: string; object: ObjectId }[] {
  const { files = [], repositories = [] } = manifest ?? {};
  const staged = repositories.flatMap(({ path: folder, staged }) =>
    staged.flatMap(({ path, entries }) => entries.map(({ object }) => ({ path: joinPath(folder, path), object }))),
  );
  return [...files.map(({ path, content }) => ({ path, object: objectOf(content) })), ...staged].flatMap(
    ({ path, object }) => (object ? [{ path, object }] : []),
  );
}
