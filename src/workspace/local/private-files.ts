// The files that shields have kept at home. A revert or a stash can take a rule away just as the person's own edit does,
// so these stay there whatever becomes of the rule, until the person lets them go.
import type { BucketContext } from '../../model/bucket.js';
import { joinPath, parentsOf } from '../../model/paths.js';
import type { ObjectId } from '../../model/storage.js';
import { skipUnreadable } from '../capture/walk.js';
import { Disk } from '../disk.js';
import { IgnoreRules, ignoredOnDisk, readerIn } from '../ignore-rules.js';
import { localTree } from '../local-tree.js';
import { type Content, excludesOf, type Shield, type WorkspaceManifest } from '../manifest.js';
import type { ReadText } from '../mercurial-rules.js';
import { isDerivedFile, isDerivedFolder } from './derived.js';
import { editedCopies } from './edited-copies.js';
import type { PrivateFile } from './shields.js';

/** A folder with more is remembered as a whole. */
const MOST_LISTED = 1000;
/** One such as `!*.*` is part of a list of allowed names, and no word on any file. */
const EXCEPTION = /^!.*[^!*/.\s].*/gm;

type Contents = ReadonlyMap<string, Content | null>;

/** Empty files are all alike, so none is known by its content. */
export const idOf = (content: Content | null | undefined): ObjectId | null =>
  content?.type === 'file' && content.size > 0 ? content.object : null;

export const contentsIn = ({ files, local }: WorkspaceManifest): Map<string, Content | null> =>
  new Map([...files, ...(local?.files ?? [])].map(({ path, content }) => [path, content]));

/** One by one where they are few, so that new work beside them is not taken for one of them. */
function filesAt(disk: Disk, top: string): string[] {
  const [paths, files] = [[top], [] as string[]];
  for (const path of paths) {
    if (!disk.stat(path)?.isDirectory() || disk.stat(`${path}/.git`)) files.push(path);
    else if (!isDerivedFolder(disk, path, path === top)) {
      const entries = disk.listIfSmall(path, MOST_LISTED - paths.length);
      if (!entries) return [top];
      paths.push(...entries.map((entry) => entry.path));
    }
  }
  return files.filter((path) => !isDerivedFile(path));
}

/** Finds the innermost of a path and its folders that has an exception in a `.gitignore`. */
function exceptedIn(read: ReadText): (path: string) => string | undefined {
  const known = new Map<string, IgnoreRules>();
  const exceptionsOver = (path: string): IgnoreRules => {
    const folder = parentsOf(path).at(-1) ?? '';
    const rules =
      known.get(folder) ??
      (folder === '' ? new IgnoreRules() : exceptionsOver(folder)).with(
        folder,
        read(joinPath(folder, '.gitignore'))?.match(EXCEPTION)?.join('\n') ?? null,
      );
    known.set(folder, rules);
    return rules;
  };
  return (path) => [...parentsOf(path), path].findLast((one) => exceptionsOver(one).excepts(one, one !== path));
}

const isFurtherIn = (path = '', than = ''): boolean => path.length > than.length;

/** With its time of birth, since a disk gives a deleted file's number to the next new one. */
function inodeAt(disk: Disk, path: string): string | undefined {
  const stats = disk.stat(path);
  return stats && `${stats.ino}@${stats.birthtimeMs}`;
}

/** The exceptions that are on disk now are no word on these files, since they were there first. */
export function privateFilesOf(paths: string[], contents: Contents, root: string): PrivateFile[] {
  const [exceptedAt, disk] = [exceptedIn(readerIn(root)), new Disk(root)];
  return paths.map((path) => ({
    path,
    excepted: exceptedAt(path),
    object: idOf(contents.get(path)),
    inode: inodeAt(disk, path),
  }));
}

/** The files on disk at each of `tops`. */
export function filesAtEach(tops: Iterable<string>, root: string): string[] {
  return [...new Set(tops)].flatMap((top) => {
    let found = [top];
    skipUnreadable(top, () => {
      found = filesAt(new Disk(root), top);
    });
    return found;
  });
}

/** An exception that a load brings is no word on a file that was here before it. */
export function despiteExceptions(files: PrivateFile[], before: ReadText, after: ReadText): PrivateFile[] {
  const [was, willBe] = [exceptedIn(before), exceptedIn(after)];
  return files.map((file) => {
    const [written, brought] = [was(file.path), willBe(file.path)];
    return !isFurtherIn(written, file.excepted) && isFurtherIn(brought, file.excepted)
      ? { ...file, excepted: brought }
      : file;
  });
}

/** A later record of a path takes the place of an earlier one, but a purged file stays one. */
export function joined(earlier: PrivateFile[], later: PrivateFile[]): PrivateFile[] {
  const keyOf = ({ path, isPurged }: PrivateFile): string => `${isPurged ? '+' : '-'}${path}`;
  return [...new Map([...earlier, ...later].map((file) => [keyOf(file), file])).values()];
}

/** Gives the paths that are new in a save, and have what a file held. */
function newPathsIn(
  files: PrivateFile[],
  contents: Contents,
  isNew: (path: string) => boolean,
  { draft }: BucketContext,
): (file: PrivateFile) => string[] {
  const paths = new Map<ObjectId, string[]>();
  for (const [path, content] of contents) {
    const object = isNew(path) ? idOf(content) : null;
    if (object && !paths.get(object)?.push(path)) paths.set(object, [path]);
  }
  const isSought = ({ path, isAway }: PrivateFile): boolean => isAway ?? !contents.get(path);
  const sought = files.flatMap((file) => (file.object && !paths.has(file.object) && isSought(file) ? file.object : []));
  const copies = editedCopies(sought, [...paths.keys()], draft.objects);
  return ({ object }) => (object ? (copies.get(object) ?? [object]).flatMap((id) => paths.get(id) ?? []) : []);
}

/** Each file where it now is, with what it now holds. `before` is the last save. */
export async function followed(
  files: PrivateFile[],
  manifest: WorkspaceManifest,
  before: WorkspaceManifest | undefined,
  context: BucketContext,
): Promise<PrivateFile[]> {
  if (files.length === 0) return files;
  const [disk, isIgnored] = [new Disk(context.root), ignoredOnDisk(context.root, excludesOf(manifest))];
  const [contents, earlier] = [contentsIn(manifest), before && contentsIn(before)];
  const changes = new Map(manifest.files.map(({ path, change }) => [path, change]));
  const isNew = (path: string): boolean =>
    !!contents.get(path) && !earlier?.get(path) && changes.get(path) !== 'modified';
  const unheld = new Set(files.flatMap(({ path }) => (!contents.has(path) && disk.stat(path) ? path : [])));
  const held = files.filter(({ path }) => !unheld.has(path));
  const newPathsOf = newPathsIn(held, contents, isNew, context);
  const hasMoved = manifest.repositories.some(({ commit }, at) => commit !== before?.repositories[at]?.commit);
  const committed = hasMoved && unheld.size > 0 ? await (await localTree(manifest, context)).inBase(unheld) : null;
  const fresh = [...contents.keys()].filter(isNew).flatMap((path) => [...parentsOf(path), path]);
  const byInode = new Map([...new Set(fresh)].map((path) => [inodeAt(disk, path), path]));
  const isCovered = (path: string): boolean => isIgnored(path) || isIgnored(`${path}/-`);
  return files.flatMap(({ isAway, ...file }): PrivateFile[] => {
    const { path, object, isPurged } = file;
    const [content, change, newPaths] = [contents.get(path), changes.get(path), newPathsOf(file)];
    // A load may have brought back the very commit that a purged file was taken out of.
    if (committed?.has(path) || change === 'modified' || change === 'deleted') return isPurged ? [file] : [];
    const isThere = content && (!isAway || idOf(content) === object || newPaths.includes(path));
    const renamed = file.inode ? [byInode.get(file.inode) ?? path] : [];
    // As in git, a copy of an ignored file is ordinary work, and so is one that is moved out from under its rule.
    const others = [...new Set([...renamed, ...(isThere && !isPurged ? [] : newPaths)])].filter((one) => one !== path);
    const covered = others.filter((other) => isPurged || !isCovered(path) || isCovered(other));
    const elsewhere = privateFilesOf(covered, contents, context.root).map((other) => ({ ...other, isPurged }));
    if (isThere) return [{ ...file, object: idOf(content), inode: inodeAt(disk, path) }, ...elsewhere];
    if (unheld.has(path)) return [isAway ? { ...file, isAway } : { ...file, inode: inodeAt(disk, path) }, ...elsewhere];
    if (others.length > 0) return elsewhere;
    // The stash may have it, unless it is ignored.
    return object ? [{ ...file, isAway: true }] : isCovered(path) ? [] : [file];
  });
}

/** Shields for those that may be among a save's new files. */
export function shieldsOverPrivate(files: PrivateFile[], manifest: WorkspaceManifest, root: string): Shield[] {
  const exceptedAt = exceptedIn(readerIn(root));
  const isExcepted = ({ path, excepted }: PrivateFile): boolean => isFurtherIn(exceptedAt(path), excepted);
  const work = [...manifest.files.filter(({ change }) => change === 'added'), ...manifest.repositories];
  const untracked = new Set(work.flatMap(({ path }) => [...parentsOf(path), path]));
  const here = files.filter((file) => !file.isAway && untracked.has(file.path) && (file.isPurged || !isExcepted(file)));
  const pathsOf = (isPurged?: true): string[] => here.flatMap((file) => (file.isPurged === isPurged ? file.path : []));
  const shields: (Shield & { paths: string[] })[] = [
    { was: 'ignored', paths: pathsOf(true), isOnlyForTravel: true, isPurged: true },
    { was: 'ignored', paths: pathsOf(), isOnlyForTravel: true },
  ];
  return shields.filter(({ paths }) => paths.length > 0);
}
