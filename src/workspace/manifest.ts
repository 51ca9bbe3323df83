import type { PathRules } from '../model/layers.js';
import type { CaptureLimits } from '../model/limits.js';
import { covers, isWithin } from '../model/paths.js';
import type { PathPatterns } from '../model/plan.js';
import type { FileChange, LeftOut } from '../model/save.js';
import type { ObjectId, ObjectRef } from '../model/storage.js';
import type { Head } from './git/commits.js';
import type { IndexEntry } from './git/trees.js';

export interface WorkspaceSettings {
  rules: PathRules;
  limits: CaptureLimits;
  /** The file that lists this worktree's runs outside their usual place. */
  runList(): string;
  /** The file by which hooks watch this worktree's local state. */
  watchFile(): string;
}

/** A link's content is its target. A folder is listed only where it would otherwise not exist. */
export type Content =
  ({ type: 'file'; mode: number } & ObjectRef) | ({ type: 'link' } & ObjectRef) | { type: 'folder' };

export const FOLDER: Content = { type: 'folder' };

export interface FileEntry {
  path: string;
  /**
   * `converted`: clean to git, but a checkout might give other bytes.
   * `unchanged`: as in the base commit, and held in case git cannot give it back.
   */
  change: 'added' | 'modified' | 'deleted' | 'converted' | 'unchanged' | 'ignored';
  /** Null where no file is. */
  content: Content | null;
  /** Deleted only from git, as by `git rm --cached`. The file is still there, as an ignored one. */
  staysIgnored?: true;
}

export interface LocalFile {
  path: string;
  content: Content;
}

/** Ignored files, as they were. They stay on this machine. */
export interface LocalState {
  files: LocalFile[];
  /** Folders whose files make sense only together, such as `.hg`. One is put back whole, and only where it is gone. */
  units: string[];
}

export interface StagedPath {
  /** Relative to its repository. */
  path: string;
  /** Empty for a staged deletion. `object` holds a blob's bytes, since git drops blobs that nothing refers to. */
  entries: (IndexEntry & { object?: ObjectId })[];
  intentToAdd: boolean;
}

/** What another clone needs to have the base commit. */
export interface CarriedCommits {
  /** A git pack, or null if a remote has every commit. */
  object: ObjectId | null;
  /** Commits that the pack builds on. */
  needs: string[];
  /** Commits in the pack whose parents were cut off by a shallow clone. */
  shallow: string[];
  /** The first commit of the history, which tells one repository from another. */
  firstCommit: string;
  remote: string | null;
}

export interface SavedRepository extends Head {
  path: string;
  /** A `nested` repository has no other copy that we know of, so all of its files are saved. */
  kind: 'root' | 'submodule' | 'nested';
  upstream: string | null;
  operation: string | null;
  /** Ignore rules from outside the tree: the user's own, then `.git/info/exclude`. */
  excludes: string;
  staged: StagedPath[];
  skipWorktree: string[];
  assumeUnchanged: string[];
  carried?: CarriedCommits;
}

/** What an overlay was built on, by git's ids alone. */
export interface OverlayBase {
  /** The base commit and the nearest before it, newest first. */
  commits: string[];
  /** The base commit's version of each file that it has. */
  blobs: { path: string; oid: string }[];
}

export interface OutlinedFile {
  path: string;
  /** Null where no file was. `id` is the content's, which does not travel, and `lines` holds a digest of each line. */
  was: { type: 'file' | 'link'; mode: number; id: ObjectId; size: number; lines?: ObjectRef } | null;
}

/** Enough of an earlier save to merge from: how its `files` differ from those of the save that carries this. */
export interface Outline {
  id: string;
  machine: string;
  at: string;
  commits: { path: string; commit: string | null }[];
  files: OutlinedFile[];
  /** The paths that only the carrier has an entry for. */
  lacks: string[];
}

type Cover =
  /** Files and folders that were ignored, or that the person had taken out of a commit. */
  | { was: 'ignored'; paths: string[]; isPurged?: true }
  /** The lines that a rewind took out of a `.gitignore`. They cover new and renamed files, and the `exposed` even in an inner repository. */
  | { was: 'ignored'; file: string; text: string; exposed?: string[] }
  /** The same for the Mercurial repository at `folder`: what its files of rules held before. */
  | { was: 'ignored'; folder: string; texts: Record<string, string> }
  /** Where `patterns` only name what was on disk, `rules` has the plan's own. */
  | { was: 'excluded'; patterns: string[]; rules?: string[] };

/** Keeps at home what a load has left without its rule. */
export type Shield = Cover & {
  /** The save's own work, which the rule would cover too. */
  spares?: string[];
  /** Its files may well be work. So they are saved and loaded as work, and only stay home. */
  isOnlyForTravel?: true;
  /** The files of a save that it keeps at home. In a worktree that loads them, it lasts until another load replaces them. */
  files?: string[];
};

/** The working tree is each repository's base commit, with `files` laid over it. */
export interface WorkspaceManifest {
  /** An `overlay` is a few files without the tree around them. */
  scope: 'project' | 'overlay';
  repositories: SavedRepository[];
  files: FileEntry[];
  /** Paths that existed and could not be saved. */
  leftOut: LeftOut[];
  /**
   * Paths that did not travel, and the save that they were withheld `from`. Later saves inherit them until one
   * returns to that save's store, so that their absence is never taken for a deletion.
   */
  missing: (LeftOut & { from: string })[];
  /** The plan's patterns, if it had any, and the excluded paths that had staged changes. */
  planned?: PathPatterns & { staged: string[] };
  /** The folders of runs, if there are any. Their ignored files count as work, and no load takes back their traces. */
  runs?: string[];
  /** Only in an overlay that was made in a repository. */
  base?: OverlayBase;
  /** Only in a save that was made here, and only if there is any. */
  local?: LocalState;
  /** Likewise. They keep some of `files` at home, from whichever worktree the save leaves or is loaded into. */
  shields?: Shield[];
  /** Only in a copy that has travelled, and only if its history has saves from other machines. */
  earlier?: Outline[];
}

/** As people would list them: a unit is one path. */
export function listedPaths({ files, units }: LocalState): string[] {
  const inUnits = new Set(units);
  return [...files.map(({ path }) => path).filter((path) => !covers(inUnits, path)), ...units].sort();
}

export function isUncommitted(entry: FileEntry): boolean {
  return entry.change === 'added' || entry.change === 'modified' || entry.change === 'deleted';
}

/** The files that are new or changed. */
export function changedPaths({ files }: WorkspaceManifest): string[] {
  return files.flatMap((entry) => (entry.content && isUncommitted(entry) ? entry.path : []));
}

export function sameContent(a: Content | null, b: Content | null): boolean {
  if (a === null || b === null) return a === b;
  if (a.type === 'folder' || b.type === 'folder') return a.type === b.type;
  if (a.type === 'file' && b.type === 'file' && process.platform !== 'win32' && a.mode !== b.mode) return false;
  return a.type === b.type && a.object === b.object;
}

export function objectOf(content: Content | null | undefined): ObjectId | null {
  return content && content.type !== 'folder' ? content.object : null;
}

export function repositoryIn(manifest: WorkspaceManifest, path: string): SavedRepository | undefined {
  return manifest.repositories.find((repository) => repository.path === path);
}

/** Each repository's ignore rules from outside the tree, by its path. */
export function excludesOf({ repositories }: Pick<WorkspaceManifest, 'repositories'>): Map<string, string> {
  return new Map(repositories.map(({ path, excludes }) => [path, excludes]));
}

/** The innermost repository that has this path among its files. */
export function ownerOf(manifest: Pick<WorkspaceManifest, 'repositories'>, path: string): SavedRepository | undefined {
  let owner: SavedRepository | undefined;
  for (const repository of manifest.repositories) {
    const holds = repository.path !== path && isWithin(repository.path, path);
    if (holds && repository.path.length >= (owner?.path.length ?? 0)) owner = repository;
  }
  return owner;
}

export function groupByOwner(
  manifest: Pick<WorkspaceManifest, 'repositories'>,
  paths: Iterable<string>,
): Map<SavedRepository | undefined, string[]> {
  const groups = new Map<SavedRepository | undefined, string[]>();
  for (const path of paths) {
    const owner = ownerOf(manifest, path);
    const group = groups.get(owner) ?? [];
    group.push(path);
    groups.set(owner, group);
  }
  return groups;
}

/** How people would name the step from one to the other, or null if no file is involved. */
export function changeBetween(before: Content | null, after: Content | null): FileChange['change'] | null {
  if (objectOf(before) === null) return objectOf(after) === null ? null : 'added';
  return objectOf(after) === null ? 'deleted' : 'modified';
}

/** The paths that did not travel, less those that the save has since got a version of. */
export function stillMissing({ missing, files }: WorkspaceManifest): LeftOut[] {
  const held = new Set(files.map(({ path }) => path));
  return missing.filter(({ path }) => !held.has(path)).map(({ path, reason }) => ({ path, reason }));
}
