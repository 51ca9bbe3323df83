// Paths inside a save are relative to the project, with `/` between names. The project itself is ''.
import { homedir } from 'node:os';
import { isAbsolute, relative, sep } from 'node:path';
import { isCanonicalName } from './byte-names.js';

/** `a/b/c` gives `a` and `a/b`. */
export function parentsOf(path: string): string[] {
  const parents: string[] = [];
  for (let end = path.indexOf('/'); end !== -1; end = path.indexOf('/', end + 1)) parents.push(path.slice(0, end));
  return parents;
}

export function joinPath(folder: string, path: string): string {
  return folder === '' ? path : `${folder}/${path}`;
}

export function isWithin(folder: string, path: string): boolean {
  return folder === '' || path === folder || path.startsWith(`${folder}/`);
}

/** The part of `path` below `folder`, which must hold it. */
export function below(folder: string, path: string): string {
  return folder === '' ? path : path.slice(folder.length + 1);
}

/** Whether `paths` has this path or a folder above it. */
export function covers(paths: ReadonlySet<string>, path: string): boolean {
  if (paths.size === 0) return false;
  return paths.has('') || paths.has(path) || parentsOf(path).some((parent) => paths.has(parent));
}

/** An absolute path as a save would name it, or null if it lies outside `root`. */
export function relativeTo(root: string, absolute: string): string | null {
  const path = relative(root, absolute).split(sep).join('/');
  return path === '..' || path.startsWith('../') || isAbsolute(path) ? null : path;
}

export function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : Number(a.path > b.path);
}

// HFS+ skips these characters, and NTFS takes `git~1`, `.git.` and `.git::$DATA` for `.git`.
const INVISIBLE = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;
const GIT_FOLDER = /(^|[/\\])(\.git|git~1)[. ]*($|[/\\:])/i;

export const NOT_ON_WINDOWS = 'is not a valid path on Windows';

/** Why a path may not be written from a save, or null if it may. */
export function unsafePathReason(path: string): string | null {
  if (/^\/|^[a-z]:[/\\]|(^|[/\\])\.\.($|[/\\])/i.test(path)) return 'leaves the project';
  if (GIT_FOLDER.test(path.replace(INVISIBLE, ''))) return 'enters .git';
  if (/(^|\/)\.?($|\/)|\0/.test(path) || path.length > 4096 || !isCanonicalName(path)) return 'is not a valid path';
  if (process.platform === 'win32' && /[\\:]/.test(path)) return NOT_ON_WINDOWS;
  return null;
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, homedir);
}
