import type { LoadContext } from '../../model/bucket.js';
import { systemCode } from '../../model/errors.js';
import { byPath, covers, parentsOf } from '../../model/paths.js';
import { identify } from '../../store/chunks.js';
import { KEPT_CHANGING, type Keep } from '../disk.js';
import type { LocalPlan } from '../local/load.js';
import { type Content, type FileEntry, objectOf, sameContent, type WorkspaceManifest } from '../manifest.js';
import { isInRuns, isInUsualPlace } from '../runs/known.js';
import { isSeenOpen, mayBeOpen, sidecarsOf } from '../sqlite/files.js';
import { holdStill, holdsSameData, isDatabaseContent, joinLogs } from './databases.js';
import type { FileStep } from './journal.js';
import { inTheWay, requireClearWay } from './obstacles.js';
import type { Sides } from './present-disk.js';
import { ignoredBySave } from './saved-ignores.js';

export interface FilePlan {
  steps: FileStep[];
  /** The real bytes of every path in `steps`, for the safety save. */
  held: FileEntry[];
  outsideCheckout: Set<string>;
  /** Ignored files that differ from the save's, and stay as they are. */
  keptIgnored: string[];
  /** Files that the save lacks, and that stay because its rules ignore them. */
  leftIgnored: string[];
  /** Databases that the save does not have, and that stay because a program has them open. */
  keptOpen: string[];
  /** Paths whose new content is neither the save's own nor a commit's, or is local state. */
  derived: Set<string>;
}

/** Git records only the executable bit, so a file that comes from a commit keeps the permissions it has. */
function withLocalMode(after: Content | null, before: Content | null): Content | null {
  const agree = after?.type === 'file' && before?.type === 'file' && (after.mode & 0o100) === (before.mode & 0o100);
  return agree ? { ...after, mode: before.mode } : after;
}

/** Turns what each path should hold into steps, leaving out each path that a load must not touch. */
export async function planFileSteps(
  wanted: Map<string, Content | null>,
  local: LocalPlan,
  { saved, present, disk, isLeftAlone, exclusionOf }: Sides,
  context: LoadContext<WorkspaceManifest>,
): Promise<FilePlan> {
  const { objects } = context.draft;
  const derived = new Set([...(await joinLogs(wanted, saved, disk, context)), ...local.wanted.keys()]);
  for (const [path, content] of local.wanted) wanted.set(path, content);
  const tracked = await present.inBase(wanted.keys());
  const tooLarge = new Set(present.manifest.leftOut.map(({ path }) => path));
  // The save would have held every file of these, ignored or not.
  const searched = present.manifest.runs?.filter((run) => isInUsualPlace(run) || saved.manifest.runs?.includes(run));
  const deletions = [...wanted]
    .filter(([path, after]) => after === null && !saved.entries.has(path) && !isInRuns(searched, path))
    .map(([path]) => path);
  const ignoredThen = await ignoredBySave(saved, deletions, context);
  const neededFolders = new Set([...wanted].flatMap(([path, after]) => (after ? parentsOf(path) : [])));
  const plan: FilePlan = {
    steps: [],
    held: [],
    outsideCheckout: new Set(),
    keptIgnored: [...local.kept],
    leftIgnored: [],
    keptOpen: [],
    derived,
  };

  const keep: Keep = (bytes) => objects.put(bytes, { mend: true });

  /** A log whose database is gone would corrupt the next one of that name. */
  const removeStrayLogs = (path: string): void => {
    for (const { suffix } of disk.isDatabase(path) ? [] : sidecarsOf(disk.absolute(path))) {
      const [log, before] = [path + suffix, disk.read(path + suffix, keep)];
      if (wanted.has(log)) continue;
      plan.steps.push({ path: log, before, after: null });
      plan.held.push({ path: log, change: present.entries.get(log)?.change ?? 'ignored', content: before });
    }
  };

  const planPath = async (path: string, target: Content | null): Promise<void> => {
    const stats = disk.stat(path);
    const isGivenUp = present.staysIgnored(path);
    const [inSave, here] = [saved.entries.get(path), isGivenUp ? undefined : present.entries.get(path)];
    const isUnsaved = covers(tooLarge, path);
    const isClean = tracked.has(path) && !here && !isUnsaved && !isGivenUp;
    const isIgnored = stats !== undefined && !stats.isDirectory() && !here && !isClean;
    const isNamedBySafety = context.isSafety && inSave !== undefined;

    if (isClean && !stats && !inSave && !local.wanted.has(path) && target?.type !== 'folder' && !exclusionOf(path))
      return void plan.outsideCheckout.add(path);
    if (target === null && inSave?.staysIgnored) return void plan.leftIgnored.push(path);
    if (isLeftAlone(path) && (here || isIgnored)) return;
    if (
      !isNamedBySafety &&
      stats &&
      inSave?.change === 'ignored' &&
      !context.foreign &&
      !context.paths.includes(path)
    ) {
      const isSame =
        target?.type === 'file' && stats.size === target.size && sameContent(disk.read(path, identify, stats), target);
      if (!isSame && target?.type === 'file') plan.keptIgnored.push(path);
      return;
    }
    if (!isNamedBySafety && target === null) {
      if (isIgnored || here?.change === 'ignored') return;
      if (ignoredThen.has(path)) return void plan.leftIgnored.push(path);
    }
    // A folder goes when its last file does. Only one that is already empty needs a step.
    if (target === null && stats?.isDirectory() && (neededFolders.has(path) || disk.list(path).length > 0)) return;

    const seen = here?.content && objectOf(here.content) ? here.content : disk.read(path, identify, stats);
    if (stats && !seen) throw inTheWay(path, 'it is a socket, pipe or device');
    const after = inSave || local.wanted.has(path) ? target : withLocalMode(target, seen);
    if (sameContent(seen, after)) return;
    const isInUse = disk.isDatabase(path, stats) && mayBeOpen(disk.absolute(path));
    // Its server would go on writing to a file that no longer has a name.
    if (isInUse && !isDatabaseContent(after, objects) && isSeenOpen(disk.absolute(path))) {
      if (after === null) return void plan.keptOpen.push(path);
      throw inTheWay(path, 'a program has that database open', 'Stop the program, and load again.');
    }
    if (isInUse) await holdStill(path, disk, context);
    // Read afresh and checked against the store: the safety save must hold what is really about to go.
    const before = disk.read(path, keep, stats);
    if (isInUse && holdsSameData(before, after, objects)) return;
    plan.steps.push({ path, before, after });
    if (isDatabaseContent(after, objects)) removeStrayLogs(path);
    const unlisted = isIgnored || (local.wanted.has(path) && !isClean) ? 'ignored' : 'unchanged';
    const change = here?.change ?? (isIgnored && isUnsaved ? (tracked.has(path) ? 'modified' : 'added') : unlisted);
    const isBareFolder = before?.type === 'folder' && (after === null || here?.content?.type === 'folder');
    plan.held.push({ path, change, content: objectOf(before) || isBareFolder ? before : null });
  };

  let done = 0;
  for (const [path, target] of wanted) {
    context.onProgress({ task: 'Comparing files', done: ++done, total: wanted.size });
    try {
      await planPath(path, target);
    } catch (error) {
      const code = systemCode(error);
      if (code === 'EACCES' || code === 'EPERM')
        throw inTheWay(path, 'it cannot be read, so no safety save could hold it');
      if (code === KEPT_CHANGING)
        throw inTheWay(
          path,
          'it keeps changing, so no safety save could hold it',
          'Stop what writes to it, and load again.',
        );
      throw code === 'ENAMETOOLONG' ? inTheWay(path, 'its name is too long for this disk') : error;
    }
  }
  for (const step of local.unitSteps) {
    plan.steps.push(step);
    derived.add(step.path);
  }
  plan.steps.sort(byPath);
  disk.requireNoClash(plan.steps);
  requireClearWay(plan.steps, disk, context.foreign);
  return plan;
}
