// Finds the files on disk that no save holds, and that may have text in them.
import { realpathSync, type Stats } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, sep } from 'node:path';
import { systemCode } from '../model/errors.js';
import type { PathRules } from '../model/layers.js';
import { covers, joinPath, parentsOf, relativeTo } from '../model/paths.js';
import { isArchive } from '../secrets/archives.js';
import { isDatabase } from '../secrets/databases.js';
import { isBinary } from '../secrets/file-scan.js';
import { sha256 } from '../store/blocks.js';
import { DEPENDENCY_FOLDERS } from '../workspace/capture/walk.js';
import { Disk } from '../workspace/disk.js';
import { gitFoldersAt, isLinkedWorktree } from '../workspace/git/folders.js';
import { hasToolsMark, isDerivedFile, isDerivedFolder } from '../workspace/local/derived.js';
import { type PathMatcher, pathMatcher } from '../workspace/path-matcher.js';
import { versionControlFolderOf } from '../workspace/version-control.js';

/** A data set can have any number, and this keeps a first export to seconds. */
const MOST_FILES = 20_000;
const START_BYTES = 4096;
/** Zip files that hold weights or compiled code. */
const MADE_BY_TOOL = /\.(pth?|ckpt|npz|keras|[jwe]ar|whl|apk|aab|ipa)$/;

/** What saves leave out of one worktree. */
export interface Unsaved {
  folder: string;
  /** Files and folders that are ignored, or that a save has named as skipped. */
  paths: Set<string>;
  /** False where git could not say what is ignored. */
  isListed: boolean;
  /** The files among those that a save holds after all. */
  held: Set<string>;
  exclude: string[];
}

/** `path` is what the project calls it. Past a link, `disk` and `name` lead to where it really is. */
interface Place {
  path: string;
  disk: Disk;
  name: string;
}

export interface Candidate extends Place {
  stats: Stats;
  isDatabase: boolean;
  /** A hash of its first bytes, which tells a log that has grown from one that was started again. */
  start: string;
}

/** Pictures, films and a model's weights have no text to learn from. */
function hasText(name: string, start: Buffer): boolean {
  return (isArchive(start) && !MADE_BY_TOOL.test(name)) || isDatabase(start) || !isBinary(start.toString());
}

/** Bazel's links lead into its own cache, under `_bazel_USER`. */
const isToolsOwn = (folder: string): boolean =>
  folder.split(sep).some((name) => DEPENDENCY_FOLDERS.has(name) || /^(site|dist)-packages$|^_bazel_/.test(name));

export class UnsavedWalk {
  readonly files: Candidate[] = [];
  /** What may name a secret, and could not be listed. */
  readonly passedOver: string[] = [];
  readonly exclusionOf: PathMatcher;
  private readonly disk: Disk;
  /** By where each really is, so that links in a ring end. */
  private readonly folders = new Map<string, Place>();
  private looked = 0;

  constructor(
    private readonly unsaved: Unsaved,
    private readonly rules: PathRules,
  ) {
    const disk = new Disk(unsaved.folder);
    [this.disk, this.exclusionOf] = [disk, pathMatcher(unsaved.exclude)];
    // Only a walk shows what patterns exclude.
    for (const path of unsaved.exclude.length > 0 ? [''] : unsaved.paths)
      this.guarded(path, () => this.visit({ path, disk, name: path }, disk.stat(path)?.isDirectory() ?? false));
    for (const folder of this.folders.values()) this.list(folder);
  }

  private isUnsaved(path: string, isFolder: boolean): boolean {
    return path !== '' && (covers(this.unsaved.paths, path) || this.exclusionOf(path, isFolder) !== null);
  }

  private guarded(path: string, read: () => void): void {
    try {
      read();
    } catch (error) {
      const code = systemCode(error);
      if (!code) throw error;
      if (code !== 'ENOENT' && code !== 'ELOOP' && this.isUnsaved(path, true)) this.passedOver.push(path);
    }
  }

  private list(folder: Place): void {
    const { path, disk, name } = folder;
    this.guarded(path, () => {
      const isLeftOut = this.isUnsaved(path, true);
      if (isLeftOut && this.isOthers(folder)) return;
      const entries = isLeftOut ? disk.listIfSmall(name, MOST_FILES - this.looked) : disk.list(name);
      for (const inner of entries ?? [])
        this.visit({ path: joinPath(path, inner.name), disk, name: inner.path }, inner.entry.isDirectory());
      if (!entries) this.passedOver.push(path);
    });
  }

  private visit(place: Place, isFolder: boolean): void {
    const { path, disk, name } = place;
    if (this.rules.layerOf(path) === 'local' || this.rules.isOfHome(path) || versionControlFolderOf(path) !== null)
      return;
    if (disk !== this.disk && this.rules.isAgentsOwn(disk.absolute(name))) return;
    if (isFolder && !this.folders.has(disk.absolute(name))) this.folders.set(disk.absolute(name), place);
    if (!isFolder && !isDerivedFile(path) && !this.unsaved.held.has(path) && this.isUnsaved(path, false))
      this.guarded(path, () => this.add(place));
  }

  /** Dependencies and build output are made from what is searched anyway, and another worktree has its own turn. */
  private isOthers({ path, disk, name }: Place): boolean {
    const git = gitFoldersAt(disk.absolute(name));
    if (git) return isLinkedWorktree(git);
    if (disk !== this.disk && isToolsOwn(basename(name))) return true;
    // It is the link's name that counts, and not that of what it leads to.
    const isLinked = disk !== this.disk && !name.includes('/');
    return isLinked ? hasToolsMark(disk, name) : isDerivedFolder(disk, name, this.unsaved.paths.has(path));
  }

  private add(place: Place): void {
    const { disk, name } = place;
    const stats = disk.stat(name);
    this.looked++;
    if (stats?.isSymbolicLink()) this.follow(place);
    // A database's copy has what its logs hold.
    else if (stats?.isFile() && disk.databaseOf(name) === null) {
      const isDatabase = disk.isDatabase(name, stats);
      const start = isDatabase ? Buffer.alloc(0) : disk.startOf(name, START_BYTES);
      if (isDatabase || hasText(name, start)) this.files.push({ ...place, stats, isDatabase, start: sha256([start]) });
    }
  }

  /** Checkouts often share their data, settings and databases through links. */
  private follow(link: Place): void {
    const target = realpathSync(link.disk.native(link.name));
    const place = { path: link.path, disk: new Disk(dirname(target)), name: basename(target) };
    const isFolder = place.disk.stat(place.name)?.isDirectory() ?? false;
    const inside = relativeTo(this.disk.root, target);
    if (inside !== null && this.rules.layerOf(inside) === 'local') return;
    if (isFolder && (isDerivedFolder(link.disk, link.name, false) || isToolsOwn(inside ?? target))) return;
    // A folder of this worktree is searched under its own name, unless that is passed over.
    const isPassedOver = (folder: string): boolean => isDerivedFolder(this.disk, folder, true);
    if (isFolder && inside !== null && ![...parentsOf(inside), inside].some(isPassedOver)) return;
    // The home folder, or one of all the person's projects, is no data of this one's.
    if (relativeTo(target, this.disk.root) !== null || relativeTo(target, homedir()) !== null)
      this.passedOver.push(link.path);
    else this.visit(place, isFolder);
  }
}
