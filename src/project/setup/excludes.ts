// Keeps our wiring out of `git status`, through ignore files that are never committed.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { below } from '../../model/paths.js';
import { gitFoldersAt } from '../../workspace/git/folders.js';

const [START, END] = ['# Added by quicksave init', '# End of quicksave init'];
const OUR_BLOCK = new RegExp(`^${START}\\r?\\n[^]*?^${END}(\\r?\\n|$)`, 'm');

// Patterns are bytes to git, and Latin-1 gives every byte back.
function textOf(file: string): string {
  return existsSync(file) ? readFileSync(file, 'latin1') : '';
}

/** Makes our block list exactly `paths`. Gives the file if that changed it. */
function setBlock(file: string, paths: readonly string[]): string[] {
  const before = textOf(file);
  const block = paths.length === 0 ? '' : [START, ...paths.map((path) => `/${path}`), END, ''].join('\n');
  const gap = block === '' || before === '' || before.endsWith('\n') ? '' : '\n';
  const after = OUR_BLOCK.test(before) ? before.replace(OUR_BLOCK, block) : before + gap + block;
  if (after === before) return [];
  mkdirSync(dirname(file), { recursive: true });
  if (after === '') rmSync(file);
  else writeFileSync(file, after, 'latin1');
  return [file];
}

export function setExcludes(root: string, paths: readonly string[]): string[] {
  const folders = gitFoldersAt(root);
  return folders ? setBlock(join(folders.commonFolder, 'info', 'exclude'), paths) : [];
}

/** A plain folder may become a repository, and be committed whole. So it gets an ignore file beside the agent's settings. */
export function setIgnoresBeside(root: string, settingsPath: string, paths: readonly string[]): string[] {
  const folder = posix.dirname(settingsPath);
  const file = join(root, folder, '.gitignore');
  const isOurs = paths.length > 0 && textOf(file).replace(OUR_BLOCK, '') === '';
  return setBlock(file, [...paths.map((path) => below(folder, path)), ...(isOurs ? ['.gitignore'] : [])]);
}
