// Each folder that Gemini CLI has been started in has one of its own under `tmp`, with a mark that names its owner.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { sha256 } from '../../store/blocks.js';
import { readCache } from '../../store/cache-file.js';
import { type Fields, fieldsOf, textOf } from '../records.js';
import { listFolder } from '../session-files.js';
import { geminiFolder } from './layout.js';

const MARK = '.project_root';

const asOwner = (path: string): string => (process.platform === 'win32' ? path.toLowerCase() : path);

function ownerOf(folder: string): string | null {
  return existsSync(join(folder, MARK)) ? readFileSync(join(folder, MARK), 'utf8').trim() : null;
}

/** Older versions name the folder by a hash of its owner, and leave no mark. */
export function projectFolders(root = ''): { path: string; owner: string | null }[] {
  const top = join(geminiFolder(), 'tmp');
  return listFolder(top).map(({ name }) => {
    const isHashOfRoot = name.length === 64 && name === sha256([root]);
    return { path: join(top, name), owner: isHashOfRoot ? root : ownerOf(join(top, name)) };
  });
}

/** The folder that Gemini CLI uses for this one, or would pick at its first start there. */
export function projectFolderFor(launchFolder: string): string {
  const owner = asOwner(launchFolder);
  const registry = fieldsOf(readCache<Fields>(join(geminiFolder(), 'projects.json'))?.projects);
  const isFree = (name: string): boolean =>
    ['tmp', 'history'].every((top) => (ownerOf(join(geminiFolder(), top, name)) ?? owner) === owner);
  const at = (name: string): string => join(geminiFolder(), 'tmp', name);
  const registered = textOf(registry[owner]);
  if (registered && /^[a-z\d-]+$/.test(registered) && isFree(registered)) return at(registered);
  const marked = projectFolders().find((folder) => folder.owner === owner);
  if (marked) return marked.path;
  const slug =
    basename(owner)
      .toLowerCase()
      .match(/[a-z\d]+/g)
      ?.join('-') ?? 'project';
  for (let count = 0; ; count++) {
    const name = count === 0 ? slug : `${slug}-${count}`;
    if (!Object.values(registry).includes(name) && isFree(name)) return at(name);
  }
}

/** Gemini CLI finds the folder by its mark, and adds it to its registry itself. */
export function claimProjectFolder(launchFolder: string): void {
  const folder = projectFolderFor(launchFolder);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (ownerOf(folder) === null) writeFileSync(join(folder, MARK), asOwner(launchFolder), { flag: 'wx', flush: true });
}
