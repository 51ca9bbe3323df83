// Local state: the small ignored files that nothing could make again. Every save holds them, and none of it travels.
import type { Stats } from 'node:fs';
import { posix } from 'node:path';
import { systemCode } from '../../model/errors.js';
import { MIB } from '../../model/limits.js';
import { byPath, covers, isWithin, parentsOf } from '../../model/paths.js';
import { PLAN_FILE } from '../../model/plan.js';
import { IGNORED_AND, type LeftOut } from '../../model/save.js';
import { count, formatBytes } from '../../model/text.js';
import { type Collector, readFault } from '../capture/collector.js';
import type { Disk, Listed } from '../disk.js';
import { gitFoldersAt, isLinkedWorktree } from '../git/folders.js';
import { FOLDER, type LocalFile, type LocalState } from '../manifest.js';
import { isPlaceholder } from '../placeholders.js';
import { versionControlFolderOf } from '../version-control.js';
import { hasCommonName, isDerivedFile, isDerivedFolder } from './derived.js';

interface Limits {
  fileBytes: number;
  databaseBytes: number;
  totalBytes: number;
  paths: number;
}

const IN_EVERY_SAVE: Limits = { fileBytes: 5 * MIB, databaseBytes: 32 * MIB, totalBytes: 96 * MIB, paths: 5000 };
/** For what a destructive command names, on top of that. */
const AT_RISK: Limits = { fileBytes: 128 * MIB, databaseBytes: 128 * MIB, totalBytes: 256 * MIB, paths: 20_000 };
/** A folder with more entries waits for the smaller ones, so that it cannot crowd them out. */
const SMALL_FOLDER = 200;
/** What finding a folder too large counts as, so that a tree of such folders does not hold up every save. */
const PROBE_PATHS = 20;
/** As in `vendor/HOST/OWNER/NAME`. */
const CLONE_DEPTH = 3;
const MAX_NAMED = 20;
/** Files that mark the folder of a database server or a key-value store. */
const STORE_MARK = /^(PG_VERSION|ibdata1|WiredTiger|MANIFEST-\d{6})$/;

const LOCK_FILE = /(\.lock|\/\.hg\/(wlock|store\/lock)|\/postmaster\.pid)$|^\.hg\/(wlock|store\/lock)$/;

/** What is held or left out as a whole: a file, or a folder whose files make sense only together. */
interface Item {
  path: string;
  members: { path: string; stats: Stats }[];
  bytes: number;
  isUnit: boolean;
}

class Search {
  readonly items: Item[] = [];
  readonly skipped: LeftOut[] = [];
  readonly folders: string[] = [];
  readonly derivedFolders: string[] = [];
  private readonly listings: Listed[][] = [];
  private readonly largeFolders: string[] = [];
  private readonly units: string[] = [];
  private readonly seen = new Set<string>();
  private pathsLeft: number;

  constructor(
    private readonly collector: Collector,
    private readonly limits: Limits,
    /** The folders that hold tracked files or other work, and so are not ignored. */
    private readonly workFolders: ReadonlySet<string>,
    private readonly isInScope: (path: string) => boolean,
  ) {
    this.pathsLeft = limits.paths;
  }

  run(starts: Iterable<string>): void {
    for (const path of starts) this.visit(path);
    while (this.listings.length > 0 || this.largeFolders.length > 0) {
      const large = this.listings.length === 0 ? this.largeFolders.shift() : undefined;
      if (large !== undefined) this.guarded(large, () => this.read(large, this.pathsLeft) || this.skipCrowded(large));
      for (const { path, entry } of this.listings.shift() ?? []) this.visit(path, entry.isDirectory());
    }
    for (const unit of this.units) this.guarded(unit, () => this.addUnit(unit));
  }

  skip(path: string, why: string): void {
    this.skipped.push({ path, reason: IGNORED_AND + why });
  }

  guarded(path: string, read: () => void): void {
    try {
      read();
    } catch (error) {
      const why = readFault(error);
      if (systemCode(error) !== 'ENOENT') this.skip(path, why);
    }
  }

  skipCrowded(path: string): void {
    this.skip(path, `past the ${count(this.limits.paths, 'path')} kept for such files`);
  }

  private isCandidate(path: string): boolean {
    const { collector } = this;
    // An entry for a deleted file may have a folder in its place.
    if (collector.files.get(path)?.content || collector.leftOut.has(path) || !this.isInScope(path)) return false;
    if (path.startsWith('.quicksave/') && path !== PLAN_FILE) return false;
    return collector.mayRead(path) && !collector.repositories.some((one) => one.path === path);
  }

  private visit(path: string, isFolder?: boolean): void {
    if (this.seen.has(path) || (!isFolder && isDerivedFile(path)) || !this.isCandidate(path)) return;
    this.seen.add(path);
    this.guarded(path, () => {
      const { disk } = this.collector;
      const stats = disk.stat(path);
      if (stats?.isDirectory()) return this.enter(path);
      if ((!stats?.isFile() && !stats?.isSymbolicLink()) || disk.databaseOf(path) !== null) return;
      if (isPlaceholder(path, stats, disk)) return;
      const isUnit = versionControlFolderOf(path) !== null;
      this.items.push({ path, members: [{ path, stats }], bytes: stats.size, isUnit });
    });
  }

  private enter(folder: string): void {
    const { disk } = this.collector;
    if (versionControlFolderOf(folder) !== null) return void this.units.push(folder);
    const isInWork = this.workFolders.has(parentsOf(folder).at(-1) ?? '');
    const git = gitFoldersAt(disk.absolute(folder));
    if (!git && isDerivedFolder(disk, folder, isInWork)) return void this.derivedFolders.push(folder);
    // Another worktree has saves of its own.
    if (git && isLinkedWorktree(git)) return;
    if (this.workFolders.has(folder)) this.listings.unshift(disk.list(folder));
    else if (this.pathsLeft <= 0) this.skipCrowded(folder);
    else if (!this.read(folder, Math.min(SMALL_FOLDER, this.pathsLeft))) this.largeFolders.push(folder);
  }

  /** False if the ignored folder has more than `most` entries. */
  private read(folder: string, most: number): boolean {
    const entries = this.collector.disk.listIfSmall(folder, most);
    if (entries?.some(({ name }) => STORE_MARK.test(name))) return this.units.push(folder) > 0;
    this.pathsLeft -= entries?.length ?? Math.max(PROBE_PATHS, most / PROBE_PATHS);
    if (!entries) return false;
    this.folders.push(folder);
    this.listings.push(entries);
    return true;
  }

  private addUnit(unit: string): void {
    const { disk } = this.collector;
    const [paths, members]: [string[], Item['members']] = [[unit], []];
    for (const path of paths) {
      if (paths.length > this.pathsLeft) break;
      const stats = disk.stat(path);
      // A lock that came back without its owner would stop every command.
      if (!stats || LOCK_FILE.test(path) || disk.databaseOf(path) !== null) continue;
      if (stats.isDirectory()) for (const inner of disk.list(path)) paths.push(inner.path);
      if (stats.isDirectory() || stats.isFile() || stats.isSymbolicLink()) members.push({ path, stats });
    }
    if (paths.length > this.pathsLeft) {
      this.skipCrowded(unit);
      return;
    }
    this.pathsLeft -= paths.length;
    const bytes = members.reduce((sum, { stats }) => sum + (stats.isDirectory() ? 0 : stats.size), 0);
    this.items.push({ path: unit, members, bytes, isUnit: true });
  }
}

/** The smallest go first, so that no data set takes the room of a `.env`. */
function take(collector: Collector, search: Search, limits: Limits, local: LocalState): void {
  const { disk } = collector;
  const mostFiles = local.files.length + limits.paths;
  let total = 0;
  for (const { path, members, bytes, isUnit } of search.items.sort((a, b) => a.bytes - b.bytes)) {
    search.guarded(path, () => {
      const isRoomy = isUnit || (bytes > limits.fileBytes && disk.isDatabase(path));
      const most = isRoomy ? limits.databaseBytes : limits.fileBytes;
      if (bytes > most) return search.skip(path, `over ${formatBytes(most)}`);
      // Those beside tracked files are found without reading a folder, and so have not been counted.
      if (local.files.length >= mostFiles) return search.skipCrowded(path);
      if (total + bytes > limits.totalBytes)
        return search.skip(path, `past the ${formatBytes(limits.totalBytes)} kept for such files`);
      const files = members.flatMap((member): LocalFile[] => {
        const content = member.stats.isDirectory() ? FOLDER : collector.contentOf(member.path, member.stats);
        return content ? [{ path: member.path, content }] : [];
      });
      total += bytes;
      local.files.push(...files);
      if (isUnit) local.units.push(path);
      collector.context.onProgress({ task: 'Saving ignored files', done: local.files.length, total: null });
    });
  }
}

/** A clone among dependencies or build output may have commits that are nowhere else. */
function repositoriesIn(disk: Disk, folder: string, depth: number): string[] {
  if (gitFoldersAt(disk.absolute(folder))) return [folder];
  try {
    const inner = depth > 0 ? disk.list(folder).filter(({ entry }) => entry.isDirectory()) : [];
    return inner.flatMap(({ path }) => repositoriesIn(disk, path, depth - 1));
  } catch (error) {
    if (!systemCode(error)) throw error;
    return [];
  }
}

function named(skipped: LeftOut[]): LeftOut[] {
  if (skipped.length <= MAX_NAMED) return skipped;
  const byFolder = new Map<string, LeftOut[]>();
  for (const one of skipped) {
    const key = JSON.stringify([one.path.split('/', 1)[0], one.reason]);
    if (!byFolder.get(key)?.push(one)) byFolder.set(key, [one]);
  }
  return [...byFolder.values()].flatMap((group) => {
    const [{ path, reason }] = group as [LeftOut];
    const folder = parentsOf(path).findLast((parent) => group.every((one) => isWithin(parent, one.path)));
    if (group.length === 1 || folder === undefined) return group;
    return [
      {
        path: folder,
        reason: `${IGNORED_AND}${count(group.length, 'path')} in it are ${reason.slice(IGNORED_AND.length)}`,
      },
    ];
  });
}

/** Call once all the work has been gathered, since this takes what is left. `folders` are those that it looked in. */
export function captureLocalState(collector: Collector): { local: LocalState; skipped: LeftOut[]; folders: string[] } {
  const workFolders = new Set(['', ...collector.trackedFolders]);
  for (const { path, content } of collector.files.values())
    if (content && !workFolders.has(posix.dirname(path))) for (const parent of parentsOf(path)) workFolders.add(parent);
  const atRisk = new Set(collector.context.endangered?.filter((path) => path !== ''));
  const onTheWay = new Set([...atRisk].flatMap(parentsOf));
  const local: LocalState = { files: [], units: [] };

  const search = new Search(collector, IN_EVERY_SAVE, workFolders, () => true);
  search.run(collector.others);
  take(collector, search, IN_EVERY_SAVE, local);
  let { skipped } = search;
  const isAtRisk = (path: string): boolean => covers(atRisk, path) || onTheWay.has(path);
  const clones = search.derivedFolders
    .filter((folder) => isAtRisk(folder) && hasCommonName(posix.basename(folder)))
    .flatMap((folder) => repositoriesIn(collector.disk, folder, CLONE_DEPTH))
    .filter(isAtRisk);
  if (clones.length > 0 || skipped.some(({ path }) => isAtRisk(path))) {
    const held = new Set(local.files.map(({ path }) => path));
    const isInScope = (path: string): boolean => !held.has(path) && isAtRisk(path);
    const second = new Search(collector, AT_RISK, workFolders, isInScope);
    // By name too, since the folder that holds it may be too large to go through.
    const direct = [...atRisk].filter((path) => skipped.some((one) => isWithin(one.path, path)));
    second.run([...direct, ...clones, ...collector.others]);
    take(collector, second, AT_RISK, local);
    skipped = [
      ...skipped.filter(({ path }) => !covers(atRisk, path)),
      ...second.skipped.filter(({ path }) => covers(atRisk, path)),
    ];
  }
  local.files.sort(byPath);
  local.units.sort();
  return { local, skipped: named(skipped.sort(byPath)), folders: [...workFolders, ...search.folders] };
}
