import { joinPath } from '../../model/paths.js';
import type { Disk, Listed } from '../disk.js';
import { repositoryAt } from '../git/repository.js';
import { IgnoreRules, readerIn } from '../ignore-rules.js';
import { MercurialRules } from '../mercurial-rules.js';

/** Outside git nothing else says that these can be installed again. */
export const DEPENDENCY_FOLDERS = new Set(['node_modules', '.venv', '__pycache__']);

export const DEPENDENCIES = 'a dependency folder';

export interface Visitor {
  /** Whether to look at the path at all. */
  admits(path: string): boolean;
  found(path: string, what: 'file' | 'empty folder' | 'repository' | 'dependencies' | 'ignored'): void;
  guarded(path: string, read: () => void): void;
  unreadableRule?(place: string): void;
}

export function skipUnreadable(_path: string, read: () => void): void {
  try {
    read();
  } catch {
    // A save names each folder that cannot be read.
  }
}

/** Walks a folder that git does not track, following its `.gitignore` and `.hgignore` files. */
export function walkFolder(disk: Disk, folder: string, visitor: Visitor, inherited = new IgnoreRules()): void {
  let entries: Listed[] = [];
  visitor.guarded(folder, () => {
    entries = disk.list(folder);
    if (entries.length === 0 && folder !== '') visitor.found(folder, 'empty folder');
  });
  const read = readerIn(disk.root);
  const mercurial = entries.some(({ name }) => name === '.hg') ? new MercurialRules(disk.root, folder, read) : null;
  for (const place of mercurial?.unreadable ?? []) visitor.unreadableRule?.(place);
  const hasOwn = entries.some(({ name, entry }) => name === '.gitignore' && entry.isFile());
  const rules = inherited.with(folder, mercurial).with(folder, hasOwn ? read(joinPath(folder, '.gitignore')) : null);
  for (const { path, name, entry } of entries) {
    if (rules.ignores(path, entry.isDirectory())) visitor.found(path, 'ignored');
    else if (!visitor.admits(path)) continue;
    else if (!entry.isDirectory()) visitor.found(path, 'file');
    else if (DEPENDENCY_FOLDERS.has(name)) visitor.found(path, 'dependencies');
    else if (repositoryAt(disk.absolute(path))) visitor.found(path, 'repository');
    else walkFolder(disk, path, visitor, rules);
  }
}
