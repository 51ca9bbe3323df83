// The folders in which version control systems keep their history. No load takes one back.

const OWN_FOLDER =
  /^(?:.*?\/)??(?:\.(?:git|hg|jj|svn|bzr|sl|pijul|fslckout)|_darcs|_FOSSIL_|_MTN|CVS\/(?:Root|Repository|Entries|Tag))(?=\/|$)/s;

/** The outermost such folder that is the path or holds it. Of Fossil and CVS, it is a file. */
export function versionControlFolderOf(path: string): string | null {
  return OWN_FOLDER.exec(path)?.[0] ?? null;
}
