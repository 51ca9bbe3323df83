// The folders in which version control systems keep their history. No load takes one back.
import { mkdirSync } from 'node:fs';
import { PLAIN_STORE } from '../store/folder.js';
import type { Disk } from './disk.js';

const OWN_FOLDER =
  /^(?:.*?\/)??(?:\.(?:git|hg|jj|svn|bzr|sl|pijul|fslckout)|_darcs|_FOSSIL_|_MTN|CVS\/(?:Root|Repository|Entries|Tag))(?=\/|$)/s;

/** The outermost such folder that is the path or holds it. Of Fossil and CVS, it is a file. */
export function versionControlFolderOf(path: string): string | null {
  return OWN_FOLDER.exec(path)?.[0] ?? null;
}

/** Mercurial reads no `.gitignore`, so `hg add` would take the store. It stays out of what looks like another repository. */
export function hideStoreFromMercurial(disk: Disk): void {
  if (disk.stat('.hg') && disk.stat(PLAIN_STORE)) mkdirSync(disk.absolute(`${PLAIN_STORE}/.hg`), { recursive: true });
}
