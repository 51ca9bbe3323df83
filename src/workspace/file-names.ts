// Which names a disk takes for the same, and which it cannot hold at all.
import { existsSync, lstatSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { hasRawBytes } from '../model/byte-names.js';
import { QuicksaveError } from '../model/errors.js';

const NAMED_IN_MESSAGE = 10;
const WINDOWS_DEVICE = /(^|\/)(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[1-9¹²³]) *($|[./])/i;
// biome-ignore lint/suspicious/noControlCharactersInRegex: Windows forbids exactly these.
const WINDOWS_CHARACTER = /[<>:"|?*\\\x00-\x1f]|[. ]($|\/)/;

/** Gives one key for all the paths that name the same file. */
export type Fold = (path: string) => string;

const inOtherCase = (name: string): string =>
  name.replace(/[a-z]/i, (letter) => (letter < 'a' ? letter.toLowerCase() : letter.toUpperCase()));

const isFound = (folder: string, name: string): boolean =>
  lstatSync(join(folder, name), { throwIfNoEntry: false }) !== undefined;

/** Asks the disk, since each system has both kinds. It writes nothing, so an empty folder goes by its parent. */
function ignoresCase(folder: string): boolean {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  const name = names.find((one) => /[a-z]/i.test(one));
  if (name !== undefined) return !names.includes(inOtherCase(name)) && isFound(folder, inOtherCase(name));
  // The parent may not be ours to list, so the folder's own name is tried.
  const own = basename(folder);
  if (!existsSync(folder) || own === inOtherCase(own)) return process.platform !== 'linux';
  return statSync(folder).ino === lstatSync(join(dirname(folder), inOtherCase(own)), { throwIfNoEntry: false })?.ino;
}

/** Null where the disk tells all names apart. */
export function foldOf(root: string): Fold | null {
  const composed: Fold = (path) => path.normalize('NFC');
  if (!ignoresCase(root)) return process.platform === 'darwin' ? composed : null;
  // Windows maps one letter at a time, and never joins an accent to its letter.
  if (process.platform === 'win32')
    return (path) => path.replace(/\p{Ll}/gu, (one) => (one.toUpperCase().length === 1 ? one.toUpperCase() : one));
  return (path) => composed(path.toLowerCase().toUpperCase());
}

export function isForbiddenName(path: string): boolean {
  if (hasRawBytes(path)) return process.platform === 'win32' || process.platform === 'darwin';
  return process.platform === 'win32' && (WINDOWS_DEVICE.test(path) || WINDOWS_CHARACTER.test(path));
}

function listed(items: string[]): string {
  const more = items.length > NAMED_IN_MESSAGE ? `; and ${items.length - NAMED_IN_MESSAGE} more` : '';
  return items.slice(0, NAMED_IN_MESSAGE).join('; ') + more;
}

export function forbiddenNames(paths: string[]): QuicksaveError {
  return new QuicksaveError(
    'in-the-way',
    `The save has names that ${process.platform === 'win32' ? 'Windows' : 'macOS'} does not allow: ${listed(paths.map((path) => `"${path}"`))}.`,
    `Nothing was changed. Rename them where the save was made and save again, or load it ${process.platform === 'win32' ? 'in WSL' : 'on Linux'}.`,
    paths,
  );
}

export function clashingNames(pairs: [string, string][]): QuicksaveError {
  const described = pairs.map(
    ([a, b]) => `"${a}" and "${b}"${a.normalize() === b.normalize() ? ' (their accents are encoded differently)' : ''}`,
  );
  return new QuicksaveError(
    'in-the-way',
    `This disk takes these names for the same, so the load would lose one of each pair: ${listed(described)}.`,
    'Nothing was changed. Rename one of each pair and save again, load it on a disk that tells them apart, or take the other files with --path.',
    [...new Set(pairs.flat())],
  );
}
