import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, systemCode } from '../../model/errors.js';
import { writeIfAbsent } from '../../store/new-file.js';
import { type Backend, denied, failed, type Target } from './backend.js';

export function open(target: Target): Backend {
  const pathOf = (key: string): string => join(target.url, key);
  const explain = (error: unknown): never => {
    if (!['EACCES', 'EPERM', 'EROFS'].includes(systemCode(error) ?? '')) throw failed(target, messageOf(error));
    throw denied(target, messageOf(error), "Check the folder's permissions, then run this again.");
  };
  const orIfMissing =
    <Fallback>(fallback: Fallback) =>
    (error: unknown): Fallback =>
      systemCode(error) === 'ENOENT' ? fallback : explain(error);

  async function list(prefix: string): Promise<string[]> {
    const keys: string[][] = [];
    for (const entry of await readdir(pathOf(prefix), { withFileTypes: true }).catch(orIfMissing([])))
      keys.push(entry.isDirectory() ? await list(`${prefix}${entry.name}/`) : [prefix + entry.name]);
    return keys.flat();
  }

  return {
    get: (key) => readFile(pathOf(key)).catch(orIfMissing(null)),
    list,
    async putIfAbsent(key, bytes) {
      try {
        return writeIfAbsent(pathOf(key), bytes, { isShared: true });
      } catch (error) {
        return explain(error);
      }
    },
    delete: (key) => rm(pathOf(key), { force: true }).catch(explain),
    close: async () => undefined,
  };
}
