import type { Stats } from 'node:fs';
import { join } from 'node:path';
import type { BucketContext, CaptureChoices } from '../../model/bucket.js';
import { messageOf, systemCode } from '../../model/errors.js';
import { OF_HOME } from '../../model/layers.js';
import { MIB } from '../../model/limits.js';
import { isWithin, parentsOf, unsafePathReason } from '../../model/paths.js';
import type { LeftOut } from '../../model/save.js';
import type { ObjectRef } from '../../model/storage.js';
import { formatBytes } from '../../model/text.js';
import { isSettled, readCache, stampOf, writeCache } from '../../store/cache-file.js';
import { Disk, KEPT_CHANGING } from '../disk.js';
import type { Git } from '../git/git.js';
import { repositoryAt } from '../git/repository.js';
import type { Shielded, ShieldOver } from '../local/shields.js';
import {
  type Content,
  type FileEntry,
  objectOf,
  type SavedRepository,
  type Shield,
  type WorkspaceSettings,
} from '../manifest.js';
import { isPlaceholder } from '../placeholders.js';
import { hasDatabaseSize, logsOf, stampOfLogs } from '../sqlite/files.js';
import { versionControlFolderOf } from '../version-control.js';

const SAVE_FILE = /\.qsave(\.partial)?$/i;
const READ_FAULTS = new Set([
  'EACCES',
  'EPERM',
  'EIO',
  'ELOOP',
  'ENAMETOOLONG',
  'EBUSY',
  'EINVAL',
  'ENOENT',
  'ENOTDIR',
  'EISDIR',
  'ESTALE',
]);

/** Before a destructive command there may be no later save, so it reads as much as a hook's deadline allows. */
const LAST_CHANCE_FACTOR = 5;

type Cached = [stamp: string, content: Content];

/** Why a path could not be read. A fault on our own side, such as a full disk, is thrown again. */
export function readFault(error: unknown): string {
  const code = systemCode(error) ?? '';
  if (!READ_FAULTS.has(code) || messageOf(error).includes('quicksave-spool')) throw error;
  return code === KEPT_CHANGING ? 'kept changing, or was locked, while it was read' : `could not be read (${code})`;
}

/** Gathers a save's files within the limits, and accounts for each one that it leaves out. */
export class Collector {
  readonly disk: Disk;
  readonly files = new Map<string, FileEntry>();
  readonly repositories: SavedRepository[] = [];
  /** Work that could not be saved. */
  readonly leftOut = new Map<string, string>();
  /** Paths that no save holds, by rule. */
  readonly excluded: LeftOut[] = [];
  readonly warnings: string[] = [];
  /** Gives the path or folder that the plan excludes, if that covers this path. */
  exclusionOf: (path: string) => string | null = () => null;
  /** The rest of what `exclusionOf` covers, a shield does. */
  isExcludedByPlan: (path: string) => boolean = () => false;
  readonly stagedButExcluded: string[] = [];
  /** Where local state is looked for: paths that are not tracked, in the folders that hold tracked files. */
  readonly others: string[] = [];
  readonly trackedFolders: string[] = [];
  /** Untracked paths that may be a tool's own, where the project is HOME. */
  readonly ofHome: string[] = [];
  /** Settings files that hold only what `init` wrote. */
  ourSettings: readonly string[] = [];
  shieldOver: ShieldOver = () => null;
  /** The inner repositories that have been admitted, outermost first. */
  readonly entered: string[] = [];
  /** What they have kept out of this save's work. */
  readonly shieldsUsed: Shielded[] = [];
  private readonly exclusionsNamed = new Set<string>();
  private readonly cacheFile: string;
  private readonly cache: Map<string, Cached>;
  private readonly gone: Set<string>;
  private readonly nextCache = new Map<string, Cached>();
  private cacheChanged = false;
  private totalBytes = 0;
  private freshBytes = 0;

  constructor(
    readonly context: BucketContext & CaptureChoices,
    readonly settings: WorkspaceSettings,
    readonly cacheFolder: string,
    private readonly overlook: readonly string[],
  ) {
    this.disk = new Disk(context.root);
    this.cacheFile = join(cacheFolder, 'contents.json');
    this.cache = new Map(readCache<[string, Cached][]>(this.cacheFile));
    // The cache is no proof that the store still has the bytes.
    const cached = [...this.cache.values()].flatMap(([, content]) => objectOf(content) ?? []);
    this.gone = new Set(context.draft.objects.lacking(cached));
  }

  /** Whether the path belongs in a save at all. If not, the reason is noted. */
  admits(path: string, isTracked: boolean, { isIncluded = false } = {}): boolean {
    if (this.overlook.includes(path)) return false;
    if (!isTracked && !isIncluded && this.settings.rules.isOfHome(path)) {
      this.ofHome.push(path);
      return false;
    }
    if (this.settings.rules.layerOf(path) === 'local') {
      if (!path.startsWith('.quicksave/')) this.excluded.push({ path, reason: 'local to this machine, so never read' });
      return false;
    }
    if (this.isExcluded(path)) return false;
    if (!isTracked && SAVE_FILE.test(path)) {
      this.excluded.push({ path, reason: 'a save file' });
      return false;
    }
    const keptHome = isTracked ? null : (versionControlFolderOf(path) ?? this.shielded(path, 'ignored'));
    if (keptHome !== null) {
      this.others.push(keptHome);
      return false;
    }
    const unsafe = unsafePathReason(path);
    if (unsafe) this.leftOut.set(path, `its name ${unsafe}`);
    return !unsafe;
  }

  /** Like `admits`, for a path that nobody expects in a save, and whose absence needs no note. */
  holdsIgnored(path: string): boolean {
    return this.settings.rules.layerOf(path) !== 'local' && !unsafePathReason(path) && !this.exclusionOf(path);
  }

  /** Whether the path may be kept as local state. */
  mayRead(path: string): boolean {
    if (SAVE_FILE.test(path) || this.overlook.includes(path) || this.ourSettings.includes(path)) return false;
    const layer = this.settings.rules.layerOf(path);
    // In a plain folder, `init` hides its files with one that ignores itself.
    if (layer === 'policy' && path.endsWith('/.gitignore')) return false;
    return layer !== 'local' && !this.settings.rules.isOfHome(path) && !this.exclusionOf(path);
  }

  /** Named as left out, so that no load, here or elsewhere, takes their absence for a deletion. */
  leaveOutHome(): void {
    const tracked = new Set(this.trackedFolders);
    for (const path of this.ofHome)
      if (!this.files.has(path)) this.leftOut.set(parentsOf(path).find((one) => !tracked.has(one)) ?? path, OF_HOME);
  }

  /** Takes `size` bytes from the allowance, or notes why it cannot. */
  fits(path: string, size: number): boolean {
    const { fileBytes, totalBytes, fileCount } = this.settings.limits;
    let reason: string | undefined;
    if (size > fileBytes) reason = `${formatBytes(size)} is over the limit of ${formatBytes(fileBytes)} a file`;
    else if (this.totalBytes + size > totalBytes)
      reason = `the save has reached its limit of ${formatBytes(totalBytes)}`;
    else if (this.files.size >= fileCount) reason = `the save has reached its limit of ${fileCount} files`;
    if (reason) this.leftOut.set(path, reason);
    else this.totalBytes += size;
    return !reason;
  }

  /** Saves what is at the path. `inBase` says whether its absence is a change. A folder counts as absence. */
  addFile(path: string, change: FileEntry['change'], inBase: boolean): void {
    this.guarded(path, () => {
      const stats = this.disk.stat(path);
      if (stats && !inBase && isPlaceholder(path, stats, this.disk)) return;
      // A database's copy has what its logs hold.
      if (!stats || stats.isDirectory() || this.disk.databaseOf(path) !== null) {
        if (inBase) this.files.set(path, { path, change: 'deleted', content: null });
      } else if (!stats.isFile() && !stats.isSymbolicLink()) {
        this.leftOut.set(path, 'a socket, pipe or device');
      } else if (this.mustWait(path, stats)) {
        this.leftOut.set(path, 'it is large, and was left for a later autosave');
      } else if (this.fits(path, stats.size)) {
        this.files.set(path, { path, change, content: this.contentOf(path, stats) });
        this.context.onProgress({ task: 'Saving files', done: this.files.size, total: null });
      }
    });
  }

  /** One unreadable path must not stop the rest. */
  guarded(path: string, read: () => void): void {
    try {
      read();
    } catch (error) {
      this.leftOut.set(path, readFault(error));
    }
  }

  contentOf(path: string, stats: Stats): Content | null {
    const stamp = this.stampOf(path, stats);
    const known = this.recall(path, stamp);
    if (known) return known;
    const logs = hasDatabaseSize(stats.size) ? logsOf(this.disk.absolute(path)) : [];
    const canCache = isSettled(stats) && logs.every((log) => isSettled(log.stats));
    const content = this.disk.read(path, (bytes) => this.context.draft.objects.put(bytes, { mend: true }), stats);
    if (content && canCache) this.remember(path, [stamp, content]);
    return content;
  }

  /** The repositories gathered so far, by path. */
  gits(): Map<string, Git> {
    return new Map(
      this.repositories.flatMap(({ path }) => {
        const git = repositoryAt(this.disk.absolute(path))?.git;
        return git ? [[path, git] as const] : [];
      }),
    );
  }

  knownBlob(oid: string): ObjectRef | null {
    const content = this.recall(`\0${oid}`, oid);
    return content?.type === 'file' ? content : null;
  }

  rememberBlob(oid: string, blob: ObjectRef): void {
    this.remember(`\0${oid}`, [oid, { type: 'file', mode: 0, ...blob }]);
  }

  private nameExclusion(path: string, reason: string): void {
    if (!this.exclusionsNamed.has(path)) this.excluded.push({ path, reason });
    this.exclusionsNamed.add(path);
  }

  storeCache(): void {
    if (this.cacheChanged) writeCache(this.cacheFile, [...this.nextCache]);
  }

  /** Gives the outermost path that a shield covers, and names it. */
  private shielded(path: string, was: Shield['was']): string | null {
    const found = this.shieldOver(
      path,
      was,
      was === 'ignored' ? this.entered.findLast((one) => path.startsWith(`${one}/`)) : '',
    );
    if (!found) return null;
    this.shieldsUsed.push(found);
    this.nameExclusion(found.path, found.reason);
    return found.path;
  }

  /** A database changes when only its logs do. */
  private stampOf(path: string, stats: Stats): string {
    return stampOf(stats) + (hasDatabaseSize(stats.size) ? stampOfLogs(this.disk.absolute(path)) : '');
  }

  private isExcluded(path: string): boolean {
    const exclusion = this.exclusionOf(path);
    if (exclusion === null) return false;
    if (this.isExcludedByPlan(path)) this.nameExclusion(exclusion, 'the plan excludes it');
    else this.shielded(path, 'excluded');
    return true;
  }

  private mustWait(path: string, stats: Stats): boolean {
    const { freshBytes, fileBytes } = this.settings.limits;
    if (
      freshBytes === undefined ||
      stats.size < MIB ||
      stats.size > fileBytes ||
      this.recall(path, this.stampOf(path, stats))
    )
      return false;
    const { endangered } = this.context;
    if (endangered?.some((folder) => folder !== '' && isWithin(folder, path))) return false;
    const allowance = endangered ? freshBytes * LAST_CHANCE_FACTOR : freshBytes;
    // The first is always taken, so that each save gets further than the last.
    if (this.freshBytes > 0 && this.freshBytes + stats.size > allowance) return true;
    this.freshBytes += stats.size;
    return false;
  }

  private recall(key: string, stamp: string): Content | null {
    const cached = this.cache.get(key);
    const object = objectOf(cached?.[1]);
    if (cached?.[0] !== stamp || !object || this.gone.has(object)) return null;
    this.nextCache.set(key, cached);
    return cached[1];
  }

  private remember(key: string, cached: Cached): void {
    this.nextCache.set(key, cached);
    this.cacheChanged = true;
  }
}
