import { QuicksaveError, untrusted } from '../../model/errors.js';
import { parentsOf } from '../../model/paths.js';
import type { Disk } from '../disk.js';
import { objectOf } from '../manifest.js';
import type { FileStep } from './journal.js';

export function inTheWay(path: string, why: string, remedy = 'Move it aside and load again.'): QuicksaveError {
  return new QuicksaveError(
    'in-the-way',
    `${path} is in the way of the load: ${why}.`,
    `Nothing was changed. ${remedy}`,
    [path],
  );
}

function firstSurvivor(disk: Disk, folder: string, removed: ReadonlySet<string>): string | null {
  for (const { path, entry } of disk.list(folder)) {
    const isRemoved = removed.has(path) || removed.has(disk.databaseOf(path) ?? path);
    const survivor = entry.isDirectory() ? firstSurvivor(disk, path, removed) : isRemoved ? null : path;
    if (survivor !== null) return survivor;
  }
  return null;
}

/** Refuses a plan that would write through a link, or over something that the plan does not hold and remove. */
export function requireClearWay(steps: FileStep[], disk: Disk, foreign: boolean): void {
  const removed = new Set(steps.filter(({ after }) => objectOf(after) === null).map(({ path }) => path));
  const written = new Set(steps.filter(({ after }) => objectOf(after) !== null).map(({ path }) => path));
  for (const { path, before, after } of steps) {
    if (after === null) continue;
    const leaf = parentsOf(path).find((parent) => written.has(parent));
    if (leaf !== undefined)
      throw foreign
        ? untrusted(`the path "${path}" passes through "${leaf}", which is a link or a file`)
        : inTheWay(leaf, `${path} needs a folder there`);
    const gap = disk.firstGap(path);
    if (gap?.stats && !removed.has(gap.path))
      throw inTheWay(gap.path, `${gap.stats.isSymbolicLink() ? 'it is a link, and ' : ''}${path} needs a folder there`);
    const survivor = before?.type === 'folder' && after.type !== 'folder' ? firstSurvivor(disk, path, removed) : null;
    if (survivor !== null) throw inTheWay(survivor, `the save has a file at ${path}`);
  }
}
