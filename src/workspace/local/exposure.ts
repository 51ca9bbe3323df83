// Finds what a load would leave on disk without the rule that kept it at home, and shields it.
import type { LoadContext } from '../../model/bucket.js';
import { covers, parentsOf } from '../../model/paths.js';
import { PLAN_FILE } from '../../model/plan.js';
import { identify } from '../../store/chunks.js';
import type { Disk } from '../disk.js';
import { ignoredOnDisk, readerIn } from '../ignore-rules.js';
import { ignoredPaths } from '../ignored-paths.js';
import type { FileStep } from '../load/journal.js';
import type { Sides } from '../load/present-disk.js';
import { ignoredWith, readerWith } from '../load/saved-ignores.js';
import { localTree } from '../local-tree.js';
import {
  type Content,
  changedPaths,
  excludesOf,
  ownerOf,
  repositoryIn,
  type Shield,
  sameContent,
  type WorkspaceManifest,
} from '../manifest.js';
import { pathMatcher } from '../path-matcher.js';
import type { LocalPlan } from './load.js';
import { changedRules, coveredUntilNow, endShields, type Written } from './lost-rules.js';
import { contentsIn, despiteExceptions, filesAtEach, idOf, joined, privateFilesOf } from './private-files.js';
import { shieldStanding } from './reserves.js';
import { isByRule, isOverPurged, type PrivateFile, raiseShield, replaceShields, shieldFinder } from './shields.js';

type Context = LoadContext<WorkspaceManifest>;

/** The files that will hold the save's own work. */
function workIn(
  wanted: Written,
  local: LocalPlan,
  { saved, present, isLeftAlone, exclusionOf, disk }: Sides,
): Set<string> {
  const excluded = saved.manifest.files.flatMap(({ path }) =>
    exclusionOf(path) !== null && disk.stat(path)?.isFile() ? { path, content: disk.read(path, identify) } : [],
  );
  const alike = [...(present.manifest.local?.files ?? []), ...excluded].filter(({ path, content }) =>
    sameContent(content, saved.entries.get(path)?.content ?? null),
  );
  const written = [...wanted].flatMap(([path, after]) =>
    after && !local.wanted.has(path) && !(isLeftAlone(path) && disk.stat(path)) ? path : [],
  );
  const paths = [...written, ...alike.map(({ path }) => path)];
  return new Set(paths.filter((path) => saved.entries.get(path)?.change !== 'ignored'));
}

/** What is ignored now, and will not be. No shield may cover `work`. */
async function exposedBy(
  written: Written,
  shields: Shield[],
  work: ReadonlySet<string>,
  { present, disk }: Sides,
  context: Context,
): Promise<string[]> {
  const isIgnored = ignoredOnDisk(context.root, excludesOf(present.manifest));
  const willBe = ignoredWith(written, present.manifest, context);
  const receiving = new Set([...work].flatMap(parentsOf));
  const pending = new Set([
    ...(await ignoredPaths(context.root, present.gits)),
    ...(await coveredUntilNow(shields, written, context)),
  ]);
  const exposed: string[] = [];
  for (const path of pending) {
    if (willBe(path) || work.has(path)) continue;
    // Git also lists a folder that only happens to hold nothing but ignored files.
    const isInParts = disk.stat(path)?.isDirectory() && (receiving.has(path) || !isIgnored(path));
    if (isInParts) for (const inner of disk.list(path)) pending.add(inner.path);
    else if (isIgnored(path) || !present.entries.has(path)) exposed.push(path);
  }
  return exposed;
}

/** The outermost paths that `rules` exclude on disk. */
function excludedOnDisk(rules: string[], work: ReadonlySet<string>, disk: Disk): string[] {
  const [matches, receiving] = [pathMatcher(rules), new Set([...work].flatMap(parentsOf))];
  const [folders, found] = [[''], [] as string[]];
  for (const folder of folders) {
    try {
      for (const { path, name, entry } of disk.list(folder)) {
        if (matches(path, entry.isDirectory()) && !receiving.has(path)) found.push(path);
        else if (entry.isDirectory() && name !== '.git') folders.push(path);
      }
    } catch {
      found.push(folder);
    }
  }
  return found.filter((path) => !work.has(path));
}

/**
 * Whether the save may be from before the rules in these files. One that is news here lacks a rule because its maker
 * took it out, and an undo only takes out what its load brought.
 */
function isRewind(ruleFiles: string[], { present }: Sides, context: Context): boolean {
  const { saveId, foreign, ours, lineageOf, undoes } = context;
  const undone = undoes === null ? null : context.saveNamed(undoes);
  if (undone) {
    const { id, isCopy, manifest: loaded } = undone;
    // To undo an undo is to rewind again.
    const start = context.isSafety ? (context.parentsOf(saveId)[0] ?? saveId) : saveId;
    if (!isCopy && start !== id && lineageOf(id).has(start)) return true;
    const isAsLoaded = (path: string): boolean => {
      const [then, now] = [
        loaded.files.find((one) => one.path === path && one.change !== 'unchanged'),
        present.entries.get(path),
      ];
      return then || now
        ? sameContent(then?.content ?? null, now?.content ?? null)
        : repositoryIn(loaded, '')?.commit === repositoryIn(present.manifest, '')?.commit;
    };
    return !ruleFiles.every(isAsLoaded);
  }
  const lineage = lineageOf(saveId);
  return ours().has(saveId) || !(foreign || [...ours()].every((id) => lineage.has(id)));
}

/** A rewind can also bring back what was ignored and is no longer on disk, or what had been taken out of git. */
async function shieldReturning({ saved, present }: Sides, context: Context): Promise<string[]> {
  const { manifest } = saved;
  const changed = [
    ...changedPaths(manifest),
    ...present.manifest.files.flatMap(({ path, staysIgnored }) => (staysIgnored ? path : [])),
  ];
  const nested = manifest.repositories.flatMap(({ path, kind }) => (kind === 'nested' ? [path, `${path}/-`] : []));
  const isInPlace = manifest.repositories.every(({ path, commit, branch }) => {
    const now = repositoryIn(present.manifest, path);
    return commit === now?.commit && branch === now.branch;
  });
  // Most rewinds need no git for this.
  if (isInPlace && ![...changed, ...nested].some(ignoredOnDisk(context.root, excludesOf(present.manifest)))) return [];
  const { shieldGivenUp } = await import('./returning.js');
  return shieldGivenUp(await localTree(manifest, context), context, context, context.paths);
}

/** A save's shields come with its files, and spare the work that is here already. */
async function takeOverShields(written: Written, { saved, present, disk }: Sides, context: Context): Promise<void> {
  if (!saved.manifest.shields) return;
  const brought = new Set([...written].flatMap(([path, after]) => (after ? [path, ...parentsOf(path)] : [])));
  for (const shield of saved.manifest.shields.filter((one) => !('paths' in one) || isOverPurged(one))) {
    const theirs = new Set(shield.files);
    const isOwn = (path: string): boolean => {
      const here = present.entries.get(path)?.content;
      return (
        !!here &&
        !written.has(path) &&
        !(theirs.has(path) && sameContent(here, saved.entries.get(path)?.content ?? null))
      );
    };
    const isSaves = (path: string): boolean => brought.has(path) || (!!disk.stat(path) && !isOwn(path));
    const files = [...theirs].filter(isSaves);
    if (files.length === 0) continue;
    const shieldOver = await shieldFinder([shield], context);
    const own = [...present.entries.keys()].filter((path) => shieldOver(path, 'ignored') && isOwn(path));
    raiseShield(context, { ...shield, files, spares: [...(shield.spares ?? []), ...own] });
  }
}

/** The files that a load writes at any of `tops`. */
function writtenAt(tops: string[], written: Written, context: Context): PrivateFile[] {
  const wanted = new Set(tops);
  const paths =
    tops.length > 0 ? [...written].flatMap(([path, after]) => (after && covers(wanted, path) ? path : [])) : [];
  return privateFilesOf(paths, written, context.root);
}

/** The files that stayed at home where a save was made do so wherever it is loaded. */
function broughtPrivate(written: Written, { shields = [] }: WorkspaceManifest, context: Context): PrivateFile[] {
  return shields.flatMap((shield) =>
    'paths' in shield
      ? writtenAt(shield.files ?? [], written, context).map((file) => ({ ...file, isPurged: shield.isPurged }))
      : [],
  );
}

/** Gives the paths on disk that the plan excludes, if the load changes it. */
function shieldExcluded(written: Written, work: () => Set<string>, sides: Sides, context: Context): string[] {
  const rules = sides.present.manifest.planned?.exclude ?? [];
  if (rules.length === 0 || !written.has(PLAN_FILE)) return [];
  const paths = excludedOnDisk(rules, work(), sides.disk);
  const patterns = paths.map((path) => `/${path.replace(/[\\*[\]]/g, '\\$&').replace(/[?\s]/g, '?')}`);
  if (isRewind([PLAN_FILE], sides, context)) raiseShield(context, { was: 'excluded', patterns: rules });
  else if (paths.length > 0) raiseShield(context, { was: 'excluded', patterns, rules });
  return paths;
}

export async function shieldExposed(
  sides: Sides,
  wanted: Written,
  local: LocalPlan,
  steps: FileStep[],
  context: Context,
): Promise<void> {
  const written = new Map(steps.map(({ path, after }) => [path, after]));
  const [saved, present] = [sides.saved.manifest, sides.present.manifest];
  const standing = await shieldStanding(context);
  const shields = standing.inForce;
  await endShields(standing, written, present, saved, context);
  await takeOverShields(written, sides, context);
  const changed = changedRules(written, context);
  const isBack = isRewind([...changed.keys()], sides, context);
  const givenUp = new Set(isBack ? await shieldReturning(sides, context) : []);
  const isOfOtherCommit = saved.repositories.some(({ path, commit }) => commit !== repositoryIn(present, path)?.commit);
  // One that was only taken out of its commit, and is still here, is work.
  const broughtBack = (path: string): Content | null =>
    sides.present.entries.get(path)?.content ? null : (written.get(path) ?? null);
  const purged = isOfOtherCommit
    ? await (await import('./returning.js')).shieldPurged(sides.saved, broughtBack, context)
    : [];
  const work = (): Set<string> => workIn(wanted, local, sides);
  // What the save holds as work stays work, unless it has been given up since.
  const spared = new Set(changed.size > 0 ? [...work()].filter((path) => !covers(givenUp, path)) : []);
  const exposed = changed.size > 0 ? await exposedBy(written, shields, spared, sides, context) : [];
  const lost: Shield[] = [];
  // A merge takes out only the rules that the other side did.
  if (isBack && changed.size > 0 && context.onConflict !== 'merge') {
    const spares = [...spared].filter(ignoredOnDisk(context.root, excludesOf(present)));
    for (const shield of changed.values())
      lost.push({ ...shield, spares, ...(exposed.length === 0 && { isOnlyForTravel: true }) });
  }
  // A shield by name could not tell when a rule is back with an exception, so a file goes with its rule where it can.
  const shieldOver = await shieldFinder([...lost, ...shields.filter(isByRule)], context, readerWith(written, context));
  const covering = new Map(
    exposed.map((path) => [path, shieldOver(path, 'ignored', ownerOf(present, path)?.path)?.shield]),
  );
  const coveredBy = (shield?: Shield): string[] => exposed.filter((path) => covering.get(path) === shield);
  const putBack = [...local.wanted.keys(), ...local.units];
  const paths = [...putBack, ...coveredBy(undefined)];
  if (paths.length > 0) raiseShield(context, { was: 'ignored', paths });
  for (const shield of lost)
    raiseShield(context, 'file' in shield ? { ...shield, exposed: coveredBy(shield) } : shield);

  const excluded = shieldExcluded(written, work, sides, context);
  const willBeIgnored = ignoredWith(written, present, context);
  const arriving = [...putBack.filter((path) => !willBeIgnored(path)), ...givenUp];
  const uncovered = filesAtEach([...exposed, ...excluded], context.root).filter((path) => !spared.has(path));
  const found = [
    ...privateFilesOf(uncovered, contentsIn(present), context.root),
    ...writtenAt(arriving, written, context),
    ...broughtPrivate(written, saved, context),
    ...purged,
  ];
  const earlier = standing.privateFiles.map((file): PrivateFile => {
    if (local.wanted.has(file.path)) return { ...file, object: idOf(written.get(file.path)) };
    return written.has(file.path) && idOf(written.get(file.path)) !== file.object ? { ...file, isAway: true } : file;
  });
  const files = despiteExceptions(joined(earlier, found), readerIn(context.root), readerWith(written, context));
  replaceShields(context, standing.privateFiles, files);
}
