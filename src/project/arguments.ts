import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { badArgument, QuicksaveError } from '../model/errors.js';
import { relativeTo } from '../model/paths.js';
import type { ProjectSite } from './project-site.js';

const MAX_LIMIT = 1000;

/** A path as the user gave it, made absolute. Its folder is resolved, as the project's own path is. */
export function absolutePath(site: ProjectSite, given: string): string {
  const path = resolve(site.currentFolder, given);
  return existsSync(dirname(path)) ? join(realpathSync.native(dirname(path)), basename(path)) : path;
}

export function projectPaths(site: ProjectSite, given: readonly string[], flag: string): string[] {
  return given.map((name) => {
    const path =
      relativeTo(site.root, resolve(site.currentFolder, name)) ?? relativeTo(site.root, absolutePath(site, name));
    if (path !== null) return path;
    throw new QuicksaveError(
      'bad-argument',
      `${flag} names ${name}, which is outside the project.`,
      `Give a path inside ${site.root}.`,
    );
  });
}

/** A save file that lies inside the project is not part of the work. */
export function ifInProject(site: ProjectSite, file: string): string[] {
  return [relativeTo(site.root, file)].filter((path) => path !== null);
}

/** The file that a `SAVE|FILE` argument means, or null if it means a save. Call once the store is open. */
export function fileNamed(site: ProjectSite, name: string | undefined): string | null {
  if (name === undefined) return null;
  if (typeof name !== 'string')
    throw badArgument('A save is named by text.', 'Options come second: load(undefined, options).');
  const path = absolutePath(site, name);
  if (isSaveFileName(name)) return path;
  const isFile = statSync(path, { throwIfNoEntry: false })?.isFile() || /^(\.{0,2}|[a-z]:)[\\/]/i.test(name);
  return isFile && site.timeline().lookUp(name) === null ? path : null;
}

export function requireSearch(text: string, limit: number): void {
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_LIMIT)
    throw new QuicksaveError(
      'bad-argument',
      `The limit must be a whole number from 1 to ${MAX_LIMIT}.`,
      'For example: --limit 20',
    );
  if (text.trim() === '')
    throw new QuicksaveError('bad-argument', 'There is nothing to search for.', 'Give some words.');
}

export function isSaveFileName(name: string): boolean {
  return /\.qsave(\.age)?$/i.test(name);
}
