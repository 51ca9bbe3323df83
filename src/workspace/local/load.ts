// What a load does about local state: it puts back what is missing or named.
import type { LoadContext } from '../../model/bucket.js';
import { systemCode } from '../../model/errors.js';
import { covers, parentsOf } from '../../model/paths.js';
import { identify } from '../../store/chunks.js';
import { holdsSameData } from '../load/databases.js';
import type { FileStep } from '../load/journal.js';
import { inTheWay } from '../load/obstacles.js';
import type { Sides } from '../load/present-disk.js';
import {
  type Content,
  type LocalFile,
  objectOf,
  repositoryIn,
  sameContent,
  type WorkspaceManifest,
} from '../manifest.js';

type Context = LoadContext<WorkspaceManifest>;

/** The logs of databases that have no header to know them by, such as encrypted ones and DuckDB's. */
const LOG_NAME = /(-wal|-shm|-journal|\.wal)$/;

const REFLOG = '/.git/logs/HEAD';

export interface LocalPlan {
  /** The files to write, over what is there only if they were named. */
  wanted: Map<string, Content>;
  /** The units to put back. They are not part of the safety save, so that no `undo` takes history away. */
  units: string[];
  unitSteps: FileStep[];
  /** Files that differ from the save's, and stay as they are. */
  kept: string[];
  /** Units that stay as they are, though the save has what they lack. */
  keptUnits: Set<string>;
}

/** `taken` has the paths that the rest of the load decides. */
export async function planLocalState(
  { saved, present, disk, exclusionOf }: Sides,
  isChosen: (path: string) => boolean,
  taken: ReadonlyMap<string, Content | null>,
  context: Context,
): Promise<LocalPlan> {
  const plan: LocalPlan = { wanted: new Map(), units: [], unitSteps: [], kept: [], keptUnits: new Set() };
  const { files = [], units = [] } = saved.manifest.local ?? {};
  const here = new Map(present.manifest.local?.files.map(({ path, content }) => [path, content]));
  const named = new Set(context.paths.filter((path) => path !== ''));
  const isFree = (path: string): boolean => {
    const gap = disk.firstGap(path);
    return gap ? !gap.stats || (taken.has(gap.path) && !objectOf(taken.get(gap.path))) : !disk.stat(path);
  };
  const isSame = ({ path, content }: LocalFile): boolean => {
    const current = here.get(path) ?? present.entries.get(path)?.content;
    if (current) return sameContent(current, content) || holdsSameData(current, content, context.draft.objects);
    return (
      content.type !== 'folder' &&
      disk.stat(path)?.size === content.size &&
      sameContent(disk.read(path, identify), content)
    );
  };
  const isDue = (path: string): boolean =>
    isChosen(path) && !exclusionOf(path) && (!saved.entries.has(path) || saved.staysIgnored(path));

  const reflogs = new Map(
    files.filter(({ path }) => path.endsWith(REFLOG)).map(({ path, content }) => [path, content]),
  );
  // A file that a later commit there has deleted or renamed is not missing.
  const hasMovedOn = (folder: string): boolean =>
    !repositoryIn(present.manifest, folder) &&
    disk.stat(`${folder}/.git`) !== undefined &&
    (!here.has(folder + REFLOG) ||
      !sameContent(here.get(folder + REFLOG) ?? null, reflogs.get(folder + REFLOG) ?? null));

  // The load takes these out of the work, which makes room for their ignored versions.
  const givenUp = files.map(({ path }) => path).filter((path) => saved.staysIgnored(path) && taken.has(path));
  const leaving = await present.inIndex(givenUp);
  for (const path of givenUp) if (present.entries.get(path)?.content) leaving.add(path);

  const [inUnits, gone] = [new Set(units), new Set(units.filter((unit) => isDue(unit) && isFree(unit)))];
  plan.units = [...gone];
  for (const file of files) {
    const { path, content } = file;
    try {
      if (covers(gone, path)) plan.unitSteps.push({ path, before: null, after: content });
      const unit = [...parentsOf(path), path].find((one) => inUnits.has(one));
      if (unit !== undefined && !gone.has(unit) && isDue(path) && content.type !== 'folder')
        if (covers(named, path) ? !isSame(file) : !disk.stat(path)) plan.keptUnits.add(unit);
      if (unit !== undefined || !isDue(path) || taken.get(path)) continue;
      const isMissing = leaving.has(path) || (isFree(path) && !parentsOf(path).some(hasMovedOn));
      if (isMissing || (covers(named, path) && !isSame(file))) plan.wanted.set(path, content);
      else if (!isSame(file)) plan.kept.push(path);
    } catch (error) {
      if (!systemCode(error) || covers(named, path)) throw error;
      plan.kept.push(path);
    }
  }
  // What is written into a tracked file travels with the next export.
  for (const path of context.keepHead || context.paths.length > 0 ? await present.inIndex(plan.wanted.keys()) : []) {
    if (covers(named, path))
      throw inTheWay(
        path,
        "git tracks it now, and the save's version was ignored, so it must not travel",
        'Run `git rm --cached` on it and load again, or load the whole save.',
      );
    plan.wanted.delete(path);
    if (leaving.has(path)) plan.kept.push(path);
  }
  for (const path of plan.wanted.keys()) {
    const owner = path.replace(LOG_NAME, '');
    if (owner !== path && !plan.wanted.has(owner) && disk.stat(owner)) plan.wanted.delete(path);
  }
  return plan;
}
