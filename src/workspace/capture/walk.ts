import { type Dirent, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { joinPath } from '../../model/paths.js';
import { readIfPresent } from '../git/folders.js';
import { repositoryAt } from '../git/repository.js';
import { IgnoreRules } from '../ignore-rules.js';

/** Outside git nothing else says that these can be installed again. */
export const DEPENDENCY_FOLDERS = new Set(['node_modules', '.venv', '__pycache__']);

export interface Visitor {
  /** Whether to look at the path at all. */
  admits(path: string): boolean;
  found(path: string, what: 'file' | 'empty folder' | 'repository' | 'dependencies' | 'ignored'): void;
  guarded(path: string, read: () => void): void;
}

/** Walks a folder that git does not track, following its `.gitignore` files. */
export function walkFolder(root: string, folder: string, visitor: Visitor, inherited = new IgnoreRules()): void {
  let entries: Dirent[] = [];
  visitor.guarded(folder, () => {
    entries = readdirSync(join(root, folder), { withFileTypes: true });
    if (entries.length === 0 && folder !== '') visitor.found(folder, 'empty folder');
  });
  const hasRules = entries.some((entry) => entry.name === '.gitignore' && entry.isFile());
  const rules = hasRules ? inherited.with(folder, readIfPresent(join(root, folder, '.gitignore'))) : inherited;
  for (const entry of entries) {
    const path = joinPath(folder, entry.name);
    if (rules.ignores(path, entry.isDirectory())) visitor.found(path, 'ignored');
    else if (!visitor.admits(path)) continue;
    else if (!entry.isDirectory()) visitor.found(path, 'file');
    else if (DEPENDENCY_FOLDERS.has(entry.name)) visitor.found(path, 'dependencies');
    else if (repositoryAt(join(root, path))) visitor.found(path, 'repository');
    else walkFolder(root, path, visitor, rules);
  }
}
