import { joinPath } from '../../model/paths.js';
import type { Disk, Listed } from '../disk.js';
import { readIfPresent } from '../git/folders.js';
import { repositoryAt } from '../git/repository.js';
import { IgnoreRules } from '../ignore-rules.js';

/** Outside git nothing else says that these can be installed again. */
export const DEPENDENCY_FOLDERS = new Set(['node_modules', '.venv', '__pycache__']);

export const DEPENDENCIES = 'a dependency folder';

export interface Visitor {
  /** Whether to look at the path at all. */
  admits(path: string): boolean;
  found(path: string, what: 'file' | 'empty folder' | 'repository' | 'dependencies' | 'ignored'): void;
  guarded(path: string, read: () => void): void;
}

/** Walks a folder that git does not track, following its `.gitignore` and `.hgignore` files. */
export function walkFolder(disk: Disk, folder: string, visitor: Visitor, inherited = new IgnoreRules()): void {
  let entries: Listed[] = [];
  visitor.guarded(folder, () => {
    entries = disk.list(folder);
    if (entries.length === 0 && folder !== '') visitor.found(folder, 'empty folder');
  });
  const textOf = (file: string): string | null =>
    entries.some(({ name, entry }) => name === file && entry.isFile())
      ? readIfPresent(disk.native(joinPath(folder, file)))
      : null;
  const hasMercurial = entries.some(({ name }) => name === '.hg');
  const rules = (hasMercurial ? inherited.withMercurial(folder, textOf('.hgignore')) : inherited).with(
    folder,
    textOf('.gitignore'),
  );
  for (const { path, name, entry } of entries) {
    if (rules.ignores(path, entry.isDirectory())) visitor.found(path, 'ignored');
    else if (!visitor.admits(path)) continue;
    else if (!entry.isDirectory()) visitor.found(path, 'file');
    else if (DEPENDENCY_FOLDERS.has(name)) visitor.found(path, 'dependencies');
    else if (repositoryAt(disk.absolute(path))) visitor.found(path, 'repository');
    else walkFolder(disk, path, visitor, rules);
  }
}
