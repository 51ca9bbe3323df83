import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

export function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Where a shell in `root` would look for the program, in order. */
export function placesOf(name: string, root: string): string[] {
  const { PATH = '', PATHEXT = '' } = process.env;
  const folders = /[\\/]/.test(name) ? ['.'] : PATH.split(delimiter).filter(Boolean);
  const endings = process.platform === 'win32' ? ['', ...PATHEXT.split(';')] : [''];
  return folders.flatMap((folder) => endings.map((ending) => resolve(root, folder, name + ending)));
}
