import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { readCache } from '../../store/cache-file.js';
import { type Fields, textOf } from '../records.js';
import { LOCAL_SETTINGS } from './hooks.js';
import { configFolder, folderNameFor, projectsFolder } from './layout.js';

/** As Claude Code does, this ignores the setting in a project's shared file, which a clone could point anywhere. */
export function autoMemoryFolder(mainCheckout: string): string {
  const chosen = [join(mainCheckout, LOCAL_SETTINGS), join(configFolder(), 'settings.json')]
    .map((path) => textOf(readCache<Fields>(path)?.autoMemoryDirectory)?.replace(/^~(?=\/.)/, homedir()))
    .find((folder) => folder !== undefined && isAbsolute(folder));
  return chosen ?? join(projectsFolder(), folderNameFor(mainCheckout), 'memory');
}
