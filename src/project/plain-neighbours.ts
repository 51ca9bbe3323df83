// A plain folder has no sign of where its project starts. Two stores in one project would each run a key of `once`.
import { type Dirent, existsSync, readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { QuicksaveError } from '../model/errors.js';
import { shellCommand } from '../model/text.js';
import { hasStore, PLAIN_STORE } from '../store/folder.js';
import { isTooBroad } from './location.js';

/** How many folders are searched, nearest first. */
const MOST_FOLDERS = { below: 20_000, beside: 500 };

function entriesIn(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** A folder below `top` that has a store, and is in no repository. */
function plainProjectBelow(top: string, most: number): string | null {
  const folders = [top];
  for (const folder of folders) {
    const entries = entriesIn(folder);
    if (entries.some(({ name }) => name === '.git')) continue;
    if (entries.some(({ name }) => name === dirname(PLAIN_STORE)) && hasStore(join(folder, PLAIN_STORE))) return folder;
    for (const entry of entries)
      if (entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name) && folders.length < most)
        folders.push(join(folder, entry.name));
  }
  return null;
}

/** Call before a plain folder's store is made. A `.quicksave` folder says that a project does start here. */
export function requireOwnProject(root: string, onNotice: (text: string) => void): void {
  if (existsSync(join(root, dirname(PLAIN_STORE)))) return;
  const inner = plainProjectBelow(root, MOST_FOLDERS.below);
  if (inner !== null)
    throw new QuicksaveError(
      'in-the-way',
      `${inner} has a store already. A second one in ${root} would know none of its saves, memories or \`once\` keys.`,
      `To use that one, run \`${shellCommand('quicksave', '-C', inner)} …\`. To start a separate project here, run \`quicksave init\`, or make the folder .quicksave.`,
    );
  const parent = dirname(root);
  const other = isTooBroad(parent) || parent === tmpdir() ? null : plainProjectBelow(parent, MOST_FOLDERS.beside);
  if (other !== null)
    onNotice(
      `This makes a store in ${root}, and ${other} has another. They share no saves or \`once\` keys. If they are one project, run \`git init\` in ${parent} and delete the .quicksave folder that you can do without.`,
    );
}
