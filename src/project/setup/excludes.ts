// Keeps our wiring out of `git status`, through the one ignore file that is never committed.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gitFoldersAt } from '../../workspace/git/folders.js';

const [START, END] = ['# Added by quicksave init', '# End of quicksave init'];
const OUR_BLOCK = new RegExp(`^${START}\\r?\\n[^]*?^${END}(\\r?\\n|$)`, 'm');

/** Makes our block list exactly `paths`. Gives the file's path if that changed it. */
export function setExcludes(root: string, paths: readonly string[]): string | null {
  const folders = gitFoldersAt(root);
  if (!folders) return null;
  const file = join(folders.commonFolder, 'info', 'exclude');
  // Patterns are bytes to git, and Latin-1 gives every byte back.
  const before = existsSync(file) ? readFileSync(file, 'latin1') : '';
  const block = paths.length === 0 ? '' : [START, ...paths.map((path) => `/${path}`), END, ''].join('\n');
  const gap = block === '' || before === '' || before.endsWith('\n') ? '' : '\n';
  const after = OUR_BLOCK.test(before) ? before.replace(OUR_BLOCK, block) : before + gap + block;
  if (after === before) return null;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, after, 'latin1');
  return file;
}
