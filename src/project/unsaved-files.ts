// The agent can print from a file that no save holds, such as a large dev database, so secrets are learnt from those on disk.
import type { Stats } from 'node:fs';
import { QuicksaveError, systemCode } from '../model/errors.js';
import type { PathRules } from '../model/layers.js';
import { MIB } from '../model/limits.js';
import { covers, isWithin } from '../model/paths.js';
import type { Objects } from '../model/storage.js';
import { isArchive } from '../secrets/archives.js';
import { isBinary } from '../secrets/file-scan.js';
import type { LearntSecrets } from '../secrets/learnt.js';
import { StoredFileSearch } from '../secrets/stored-file.js';
import { isSettled, stampOf } from '../store/cache-file.js';
import { Disk } from '../workspace/disk.js';
import { gitFoldersAt, isLinkedWorktree } from '../workspace/git/folders.js';
import { isDerivedFile, isDerivedFolder } from '../workspace/local/derived.js';
import { pathMatcher } from '../workspace/path-matcher.js';
import { hasDatabaseSize, logsOf, stampOfLogs } from '../workspace/sqlite/files.js';
import { versionControlFolderOf } from '../workspace/version-control.js';
import type { ProjectSite } from './project-site.js';

/** A data set can be of any size, and these keep a first export to seconds. */
const [MOST_BYTES, MOST_FILES] = [256 * MIB, 20_000];
const START_BYTES = 4096;

/** What one worktree's saves leave out. */
export interface Unsaved {
  folder: string;
  skipped: string[];
  exclude: string[];
}

interface Candidate {
  path: string;
  stats: Stats;
  isDatabase: boolean;
}

/** Pictures, films and a model's weights have no text to learn from. */
function isWorthReading(disk: Disk, path: string): boolean {
  if (disk.isDatabase(path)) return true;
  const start = disk.startOf(path, START_BYTES);
  return isArchive(start) || !isBinary(start.toString());
}

class UnsavedSearch {
  /** What may name a secret, and was not searched. */
  readonly passedOver: string[] = [];
  private readonly disk: Disk;
  private readonly files: Candidate[] = [];
  private readonly skipped: Set<string>;
  private readonly isExcluded: (path: string, isFolder: boolean) => boolean;

  constructor(
    private readonly unsaved: Unsaved,
    private readonly rules: PathRules,
  ) {
    const matches = pathMatcher(unsaved.exclude);
    this.disk = new Disk(unsaved.folder);
    this.skipped = new Set(unsaved.skipped);
    this.isExcluded = (path, isFolder) => matches(path, isFolder) !== null;
  }

  /** Databases come first, and then the smallest. */
  run(objects: Objects, learnt: LearntSecrets, onProgress: ProjectSite['onProgress']): void {
    this.list();
    const search = new StoredFileSearch(objects, learnt, {});
    const files = this.files.sort((a, b) => Number(b.isDatabase) - Number(a.isDatabase) || a.stats.size - b.stats.size);
    let room = MOST_BYTES;
    for (const [at, { path, stats }] of files.entries()) {
      if (stats.size > room) {
        this.passedOver.push(path);
        continue;
      }
      room -= stats.size;
      const file = this.disk.absolute(path);
      const mayHaveLogs = hasDatabaseSize(stats.size);
      const stamp = stampOf(stats) + (mayHaveLogs ? stampOfLogs(file) : '');
      if (learnt.isSearched(stamp, file)) continue;
      onProgress({ task: 'Learning secrets from files that no save holds', done: at + 1, total: files.length });
      const isAtRest = [stats, ...(mayHaveLogs ? logsOf(file) : []).map((log) => log.stats)].every(isSettled);
      this.guarded(path, () => {
        const isWanted = stats.size > MIB || isWorthReading(this.disk, path);
        const content = isWanted ? this.disk.read(path, (bytes) => objects.put(bytes, { transient: true })) : null;
        if (content?.type === 'file') search.of(path, content.object);
        if (isAtRest) learnt.noteSearched(stamp, file);
      });
    }
  }

  private guarded(path: string, read: () => void): void {
    try {
      read();
    } catch (error) {
      // Excluding a database is how people go on without its secrets.
      const isAccepted = systemCode(error) === 'too-large' && this.isExcluded(path, false);
      if (error instanceof QuicksaveError ? !isAccepted : !systemCode(error)) throw error;
      if (systemCode(error) !== 'ENOENT') this.passedOver.push(path);
    }
  }

  private list(): void {
    const { disk, skipped } = this;
    const isWalkingAll = this.unsaved.exclude.length > 0;
    const isUnsaved = (path: string, isFolder: boolean): boolean =>
      covers(skipped, path) || this.isExcluded(path, isFolder);
    const folders = new Set(isWalkingAll ? [''] : []);
    const visit = (path: string, isFolder: boolean): void => {
      if (this.rules.layerOf(path) === 'local' || versionControlFolderOf(path) !== null) return;
      if (isFolder) folders.add(path);
      else if (!isDerivedFile(path) && isUnsaved(path, false)) this.guarded(path, () => this.add(path));
    };
    for (const path of isWalkingAll ? [] : skipped)
      this.guarded(path, () => visit(path, disk.stat(path)?.isDirectory() ?? false));
    for (const folder of folders) {
      const isLeftOut = folder !== '' && isUnsaved(folder, true);
      try {
        if (folder !== '' && this.isOthers(folder)) continue;
        const entries = isLeftOut ? disk.listIfSmall(folder, MOST_FILES - this.files.length) : disk.list(folder);
        for (const { path, name, entry } of entries ?? []) if (name !== '.git') visit(path, entry.isDirectory());
        if (!entries) this.passedOver.push(folder);
      } catch (error) {
        if (!systemCode(error)) throw error;
        if (isLeftOut) this.passedOver.push(folder);
      }
    }
  }

  /** Dependencies and build output are made from what is searched anyway, and another worktree has its own turn. */
  private isOthers(folder: string): boolean {
    const git = gitFoldersAt(this.disk.absolute(folder));
    return git ? isLinkedWorktree(git) : isDerivedFolder(this.disk, folder, false);
  }

  private add(path: string): void {
    const { disk } = this;
    const stats = disk.stat(path);
    // A database's copy has what its logs hold.
    if (!stats?.isFile() || disk.databaseOf(path) !== null) return;
    // Small files are not opened until they have changed, since there may be thousands.
    const isSmall = stats.size <= MIB;
    if (isSmall || isWorthReading(disk, path))
      this.files.push({ path, stats, isDatabase: !isSmall && disk.isDatabase(path, stats) });
  }
}

/** Gives what could not be searched, each under the path by which saves name it. */
export function learnFromUnsaved(
  site: ProjectSite,
  objects: Objects,
  learnt: LearntSecrets,
  unsaved: Unsaved,
): string[] {
  if (unsaved.skipped.length + unsaved.exclude.length === 0) return [];
  const search = new UnsavedSearch(unsaved, site.rules);
  search.run(objects, learnt, site.onProgress);
  const matches = pathMatcher(unsaved.exclude);
  const named = (path: string): string =>
    matches(path, true) ?? unsaved.skipped.find((one) => isWithin(one, path)) ?? path;
  return [...new Set(search.passedOver.map(named))];
}
