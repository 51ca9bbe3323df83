import { dirname, join } from 'node:path';
import { hasStore, PLAIN_STORE, STORE_IN_GIT } from '../store/folder.js';
import { gitFoldersAt } from './git/folders.js';

/** Whether a folder above this repository has saves of its own, which may cover it. */
export function isInsideSavedProject(root: string): boolean {
  const own = gitFoldersAt(root)?.commonFolder;
  for (let folder = root; folder !== dirname(folder); ) {
    folder = dirname(folder);
    const common = gitFoldersAt(folder)?.commonFolder;
    if (hasStore(join(folder, PLAIN_STORE)) || (common && common !== own && hasStore(join(common, STORE_IN_GIT))))
      return true;
  }
  return false;
}
