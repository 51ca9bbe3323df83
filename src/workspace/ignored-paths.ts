import { joinPath } from '../model/paths.js';
import { walkFolder } from './capture/walk.js';
import { Disk } from './disk.js';
import type { Git } from './git/git.js';

/** The files and folders that the project's rules ignore now. `gits` has each repository, by its path. */
export async function ignoredPaths(
  root: string,
  gits: ReadonlyMap<string, Git>,
  unreadableRule?: (place: string) => void,
): Promise<string[]> {
  const paths: string[] = [];
  if (!gits.has('')) {
    const found = (path: string, what: string): void => void (what === 'ignored' && paths.push(path));
    const guarded = (_path: string, read: () => void): void => {
      try {
        read();
      } catch {
        // The save has already named each folder that cannot be read.
      }
    };
    walkFolder(new Disk(root), '', { admits: (path) => path !== '.quicksave/state', found, guarded, unreadableRule });
  }
  for (const [folder, git] of gits) {
    const listed = await git.fields(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']);
    for (const path of listed) paths.push(joinPath(folder, path.replace(/\/$/, '')));
  }
  return paths;
}
