// Joins a save's files with those here, as git would if each save were a commit.
import type { LoadContext } from '../../model/bucket.js';
import { covers, joinPath, parentsOf } from '../../model/paths.js';
import type { Objects } from '../../model/storage.js';
import { shortId } from '../../model/text.js';
import { inTheWay } from '../load/obstacles.js';
import type { Sides } from '../load/present-disk.js';
import { ignoredBySave } from '../load/saved-ignores.js';
import { raiseShield } from '../local/shields.js';
import { type Content, objectOf, type WorkspaceManifest } from '../manifest.js';
import type { SavedTree } from '../saved-tree.js';
import type { Ancestry, Base } from './ancestry.js';
import { type Files, type GitMerge, gitMerge, mergeDrivers, type Point } from './git-merge.js';
import { standIns } from './outlines.js';

type Context = LoadContext<WorkspaceManifest>;

export interface Merged {
  wanted: Map<string, Content | null>;
  conflicts: string[];
  /** Those of the conflicts that leave git, and stay as ignored files. */
  untracked: string[];
  warnings: string[];
}

const isExecutable = (content: Content | null | undefined): boolean =>
  content?.type === 'file' && (content.mode & 0o100) !== 0;

/** Machines differ in umask, so of a mode only the executable bit counts as a change. */
function isSame(a: Content | null | undefined, b: Content | null | undefined): boolean {
  if (!objectOf(a) || !objectOf(b)) return objectOf(a) === objectOf(b);
  return a?.type === b?.type && objectOf(a) === objectOf(b) && isExecutable(a) === isExecutable(b);
}

/** Every path at which the tree may differ from what both sides had. */
export async function changedSince({ nearest }: Ancestry, tree: SavedTree): Promise<string[]> {
  // Only a base's git can read a commit that the save has just brought.
  const lists = await Promise.all(nearest.map((base) => base.tree.pathsToCompare(tree)));
  return [...new Set(lists.flatMap((paths) => [...paths]))];
}

/** What is on disk counts, ignored or not. A file outside a sparse checkout is not deleted. */
async function oursAt(
  paths: string[],
  { disk, present }: Sides,
  objects: Objects,
): Promise<Map<string, Content | null>> {
  const ours = await present.resolve(paths.filter((path) => !disk.stat(path)));
  for (const path of paths) {
    const known = present.entries.get(path)?.content;
    if (!ours.has(path)) ours.set(path, known ?? disk.read(path, (bytes) => objects.put(bytes)));
  }
  return ours;
}

/** Git calls our side HEAD, which the files here are not. */
function relabelled(content: Content, objects: Objects): Content | null {
  if (content.type !== 'file') return null;
  const text = objects.readAll(content.object).toString('latin1');
  const marked = text.replace(/^(<{7,}) HEAD(?=$|:)/gm, '$1 here');
  return marked === text ? null : { ...content, ...objects.put([Buffer.from(marked, 'latin1')]) };
}

const besideOf = (path: string, { saveId }: Context): string => `${path}.from-save-${shortId(saveId)}`;

async function ignoredAmong(paths: string[], { present, disk }: Sides): Promise<Set<string>> {
  const unlisted = paths.filter(
    (path) => disk.stat(path)?.isDirectory() === false && (!present.entries.has(path) || present.staysIgnored(path)),
  );
  const tracked = await present.inIndex(unlisted);
  return new Set(unlisted.filter((path) => !tracked.has(path)));
}

/** An ignored file stays as it is, and git never sees it, so nothing of it can get into a file that travels. */
async function keepApart(
  ignored: string[],
  theirs: Files,
  { saved, present }: Sides,
  merged: Merged,
  context: Context,
): Promise<void> {
  const tracked = await saved.inIndex(ignored);
  const unsaved = new Set(present.manifest.leftOut.map(({ path }) => path));
  for (const path of ignored) {
    const [content, beside] = [theirs.get(path), besideOf(path, context)];
    if (!content || !objectOf(content)) continue;
    const state = covers(unsaved, path) ? 'in no save' : 'ignored';
    if (tracked.has(path)) throw inTheWay(path, `yours is ${state}, and the save has another version of it in git`);
    merged.wanted.set(beside, content);
    if (state === 'ignored') raiseShield(context, { was: 'ignored', paths: [beside] });
    merged.conflicts.push(path);
    merged.warnings.push(`Conflict in ${path}: yours is ${state}, so it stays, and the save's is ${beside}.`);
  }
}

/** Puts git's result into `merged`. Where it could not join two versions, both are kept. */
function takeResult(
  result: GitMerge,
  ours: Files,
  theirs: Files,
  givenUp: ReadonlySet<string>,
  merged: Merged,
  context: Context,
): void {
  const { files, conflicts } = result;
  const conflict = (path: string, reason: string): void => {
    merged.conflicts.push(path);
    merged.warnings.push(`Conflict in ${path}: ${reason}.`);
  };
  for (const [path, { hasBase, hasOurs, theirs: other }] of conflicts) {
    const content = files.get(path);
    const [, original, side] = (!ours.has(path) && /^(.*)~(HEAD|save)(_\d+)?$/s.exec(path)) || [];
    if (!content) conflict(path, 'each side renamed it, so it is under both new names');
    else if (original !== undefined) {
      const name = side === 'save' ? besideOf(original, context) : `${original}.from-here`;
      files.set(name, content).delete(path);
      conflict(
        original,
        `the two sides have different kinds of thing there, so ${side === 'save' ? "the save's" : 'yours'} is ${name}`,
      );
    } else if (hasOurs && other) {
      const marked = isSame(content, ours.get(path)) ? null : relabelled(content, context.draft.objects);
      const kind = theirs.get(path)?.type === 'link' ? ({ type: 'link' } as const) : null;
      if (marked) files.set(path, marked);
      else
        files.set(besideOf(path, context), {
          ...(kind ?? { type: 'file', mode: isExecutable(theirs.get(path)) ? 0o755 : 0o644 }),
          ...other,
        });
      conflict(
        path,
        marked
          ? 'both versions are in it, between conflict markers'
          : `yours stays, and the save's is ${besideOf(path, context)}`,
      );
    } else if (!hasBase) conflict(path, 'one side renamed it or its folder, so check that it belongs here');
    else if (hasOurs && givenUp.has(path)) {
      merged.untracked.push(path);
      conflict(
        path,
        'the save takes it out of git and ignores it, so your changes to it stay here and no longer travel',
      );
    } else if (hasOurs) conflict(path, 'the save deletes it and you changed it, so it stays');
    else conflict(path, 'you deleted it and the save changes it, so it is back');
  }
  for (const path of new Set([...ours.keys(), ...files.keys()])) {
    const content = files.get(path) ?? null;
    const like = [ours.get(path), theirs.get(path)].find(
      (one) => one?.type === 'file' && isExecutable(one) === isExecutable(content),
    );
    if (isSame(content, ours.get(path))) merged.wanted.delete(path);
    else
      merged.wanted.set(
        path,
        content?.type === 'file' && like?.type === 'file' ? { ...content, mode: like.mode } : content,
      );
  }
}

interface Shape {
  files: string[];
  folders: Set<string>;
  /** The folders from which something was deleted. */
  thinned: Set<string>;
}

function shapeOf(changed: string[], isFile: (path: string) => boolean): Shape {
  const [files, deleted] = [changed.filter(isFile), changed.filter((path) => !isFile(path))];
  return { files, folders: new Set(files.flatMap(parentsOf)), thinned: new Set(deleted.flatMap(parentsOf)) };
}

/** Whether one side has a file where the other has a folder, or in a folder that the other may have moved. */
function mayClash(a: Shape, b: Shape): boolean {
  const clashes = (one: Shape, other: Shape): boolean =>
    one.files.some((path) => other.folders.has(path)) || [...one.folders].some((folder) => other.thinned.has(folder));
  return clashes(a, b) || clashes(b, a);
}

/** What git must see around the contested files: their attributes, and that their folders have not moved. */
async function sceneryFor(
  contested: ReadonlySet<string>,
  present: SavedTree,
  mayHaveMoved: boolean,
  objects: Objects,
): Promise<Map<string, Content | null>> {
  const folders = new Set([...contested].flatMap(parentsOf));
  const attributes = ['', ...folders].map((folder) => joinPath(folder, '.gitattributes'));
  const scenery = await present.resolve(attributes.filter((path) => !contested.has(path)));
  const isUntouched = (path: string): boolean => !contested.has(path) && present.entries.get(path)?.content !== null;
  const empty: Content = { type: 'file', mode: 0o644, ...objects.put([]) };
  for (const path of mayHaveMoved ? await present.pathsWhere(isUntouched) : []) {
    const isFirstInFolder = parentsOf(path).filter((folder) => folders.delete(folder)).length > 0;
    if (isFirstInFolder && !scenery.get(path)) scenery.set(path, empty);
  }
  return scenery;
}

/** `theirPaths` and `ourPaths` are those that each side may have changed, and that the load may touch. */
export async function mergeTrees(
  theirPaths: string[],
  ourPaths: string[],
  ancestry: Ancestry,
  sides: Sides,
  context: Context,
): Promise<Merged> {
  const { saved, present, notInSave } = sides;
  const { objects } = context.draft;
  const merged: Merged = { wanted: new Map(), conflicts: [], untracked: [], warnings: [...ancestry.warnings] };
  // The save says nothing of a file that was withheld from it.
  const isWithheld = (path: string): boolean =>
    !saved.entries.has(path) && covers(notInSave, path) && ancestry.nearest.some(({ tree }) => tree.entries.has(path));
  const asked = theirPaths.filter((path) => !isWithheld(path));
  const theirs = await saved.resolve(asked);
  const bases = await Promise.all(ancestry.nearest.map(({ tree }) => tree.resolve(asked)));
  const isAsBefore = (path: string, side: Files): boolean =>
    bases.every((base) => isSame(base.get(path), side.get(path)));
  const changed = [...theirs.keys()].filter((path) => !isAsBefore(path, theirs));
  const ours = await oursAt(changed, sides, objects);

  const contested = new Set<string>();
  for (const path of changed) {
    if (isAsBefore(path, ours) && !present.staysIgnored(path)) merged.wanted.set(path, theirs.get(path) ?? null);
    // Where both deleted it, each may have renamed it.
    else if (!isSame(ours.get(path), theirs.get(path)) || !objectOf(ours.get(path))) contested.add(path);
  }
  const ignored = await ignoredAmong([...new Set([...changed, ...ourPaths])], sides);
  const clashing = [...ignored].filter((path) => contested.delete(path));
  await keepApart(clashing, theirs, sides, merged, context);
  const ourChanges = ourPaths.filter((path) => !isWithheld(path));
  const isOurFile = (path: string): boolean => sides.disk.stat(path)?.isDirectory() === false;
  const mayHaveMoved =
    [...contested].some((path) => !objectOf(ours.get(path)) || !objectOf(theirs.get(path))) ||
    mayClash(
      shapeOf(changed, (path) => objectOf(theirs.get(path)) !== null),
      shapeOf(ourChanges, isOurFile),
    );
  // Git finds a rename as a deletion and an addition, so it must then see every change.
  for (const path of mayHaveMoved ? [...changed, ...ourChanges] : []) if (!ignored.has(path)) contested.add(path);
  if (contested.size === 0) return merged;

  const paths = [...contested];
  const scenery = await sceneryFor(contested, present, mayHaveMoved, objects);
  const [ourSide, theirSide] = [await oursAt(paths, sides, objects), await saved.resolve(paths)];
  const positionsOf = (some: Base[]): number[] => some.map((base) => ancestry.all.indexOf(base) + 1);
  // Git wants the two sides related, if only through an empty first commit.
  const points: Point[] = [{ files: new Map(), parents: [] }];
  for (const { tree, ancestors } of ancestry.all) {
    const parents = positionsOf(ancestors).filter((at) => at < points.length);
    points.push({ files: await tree.resolve(paths), parents: parents.length > 0 ? parents : [0] });
  }
  for (const files of [ourSide, theirSide]) points.push({ files, parents: positionsOf(ancestry.nearest) });
  const versions = points.flatMap(({ files }) => [...files.values()]);
  const result = await gitMerge(
    points.map((point) => ({ ...point, files: new Map([...scenery, ...point.files]) })),
    context.scratchFolder,
    objects,
    standIns(versions, ancestry.digests, objects),
    await mergeDrivers(saved.gits.get('')),
  );
  for (const path of scenery.keys()) result.files.delete(path);
  const gone = [...result.conflicts.keys()].filter((path) => theirSide.get(path) === null);
  const unlisted = gone.filter((path) => !saved.entries.has(path));
  const givenUp = new Set([
    ...gone.filter((path) => saved.staysIgnored(path)),
    ...(await ignoredBySave(saved, unlisted, context)),
  ]);
  takeResult(result, ourSide, theirSide, givenUp, merged, context);
  merged.conflicts.sort();
  return merged;
}
