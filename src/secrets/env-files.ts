import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { MIB } from '../model/limits.js';
import { joinPath } from '../model/paths.js';
import type { Secret } from '../model/secrets.js';
import { holdsSettings } from './names.js';
import { secretsInEnvFile } from './values.js';

export const MAX_ENV_FILE_BYTES = MIB;
const OTHER_PEOPLES_CODE = new Set(['.git', 'node_modules', '.venv', 'venv', 'site-packages', '__pycache__']);

/** The credentials in every `.env` file of the project, ignored ones too, and the files that could not be read. */
export function secretsOnDisk(root: string): { secrets: Secret[]; unread: string[] } {
  const found: Secret[][] = [];
  const unread: string[] = [];
  const folders = [''];
  const attempt = (path: string, read: () => void): void => {
    try {
      read();
    } catch {
      if (holdsSettings(path)) unread.push(path);
    }
  };
  const readSettings = (path: string): void => {
    const stats = statSync(join(root, path), { throwIfNoEntry: false });
    if (stats?.isFile() && stats.size > MAX_ENV_FILE_BYTES) unread.push(path);
    else if (stats?.isFile()) found.push(secretsInEnvFile(readFileSync(join(root, path)), root));
  };
  for (const folder of folders) {
    attempt(folder, () => {
      for (const entry of readdirSync(join(root, folder), { withFileTypes: true })) {
        const path = joinPath(folder, entry.name);
        if (entry.isDirectory() && !OTHER_PEOPLES_CODE.has(entry.name)) folders.push(path);
        else if (holdsSettings(entry.name)) attempt(path, () => readSettings(path));
      }
    });
  }
  return { secrets: found.flat(), unread };
}
