import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, QuicksaveError, systemCode } from '../../model/errors.js';
import { writeIfAbsent } from '../../store/new-file.js';
import { type Backend, denied, failed, type Target } from './backend.js';
import { makeFolder, requireFolder } from './drive.js';

export function open(target: Target): Backend {
  const pathOf = (key: string): string => join(target.url, key);
  const explain = (error: unknown): never => {
    if (error instanceof QuicksaveError) throw error;
    if (!['EACCES', 'EPERM', 'EROFS'].includes(systemCode(error) ?? '')) throw failed(target, messageOf(error));
    throw denied(target, messageOf(error), "Check the folder's permissions, then run this again.");
  };
  const orIfMissing =
    <Fallback>(fallback: Fallback) =>
    (error: unknown): Fallback =>
      systemCode(error) === 'ENOENT' ? fallback : explain(error);

  let wasThere = target.isSettled;

  async function list(prefix: string): Promise<string[]> {
    const keys: string[][] = [];
    for (const entry of await readdir(pathOf(prefix), { withFileTypes: true }).catch(orIfMissing([])))
      keys.push(entry.isDirectory() ? await list(`${prefix}${entry.name}/`) : [prefix + entry.name]);
    return keys.flat();
  }

  return {
    async get(key) {
      const bytes = await readFile(pathOf(key)).catch(orIfMissing(null));
      wasThere ||= bytes !== null;
      return bytes;
    },
    list,
    async sizes(prefix) {
      const keys = await list(prefix);
      const all = await Promise.all(keys.map((key) => stat(pathOf(key)).catch(orIfMissing(null))));
      return new Map(keys.flatMap((key, index) => (all[index] ? [[key, all[index].size] as const] : [])));
    },
    async putIfAbsent(key, bytes) {
      try {
        if (wasThere) requireFolder(target);
        else makeFolder(target);
        wasThere = true;
        return writeIfAbsent(pathOf(key), bytes, { isShared: true });
      } catch (error) {
        return explain(error);
      }
    },
    delete: (key) => rm(pathOf(key), { force: true }).catch(explain),
    close: async () => undefined,
  };
}
