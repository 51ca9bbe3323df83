// The agent can print from a file that no save holds, such as a large dev database, so secrets are learnt from those on disk.
import { realpathSync, type Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { QuicksaveError, systemCode } from '../model/errors.js';
import { MIB } from '../model/limits.js';
import { covers, joinPath, parentsOf } from '../model/paths.js';
import type { Envelope } from '../model/save.js';
import type { Objects } from '../model/storage.js';
import { isArchive } from '../secrets/archives.js';
import type { OnDisk } from '../secrets/credential-files.js';
import { isDatabase } from '../secrets/databases.js';
import { isBinary } from '../secrets/file-scan.js';
import type { LearntSecrets } from '../secrets/learnt.js';
import { StoredFileSearch } from '../secrets/stored-file.js';
import { isSettled, stampOf } from '../store/cache-file.js';
import type { StoreDraft } from '../store/store-draft.js';
import { Disk } from '../workspace/disk.js';
import { gitFoldersAt, isLinkedWorktree } from '../workspace/git/folders.js';
import { isUnsafeForGit, repositoryAt } from '../workspace/git/repository.js';
import { ignoredPaths } from '../workspace/ignored-paths.js';
import { isDerivedFile, isDerivedFolder } from '../workspace/local/derived.js';
import { type PathMatcher, pathMatcher } from '../workspace/path-matcher.js';
import { hasDatabaseSize, logsOf, stampOfLogs } from '../workspace/sqlite/files.js';
import { versionControlFolderOf } from '../workspace/version-control.js';
import { isReadable, workspaceIn } from './learn-secrets.js';
import { planOf } from './plan/plan-of.js';
import type { ProjectSite } from './project-site.js';

/** A data set can be of any size, and these keep a first export to seconds. */
const [MOST_BYTES, MOST_FILES] = [256 * MIB, 20_000];
/** A log can have a token on each line, and each one that is learnt slows every later export. */
const MOST_LEARNT = 50_000;
const START_BYTES = 4096;
/** Zip files that hold weights or compiled code. */
const MADE_BY_TOOL = /\.(pth?|ckpt|npz|keras|[jwe]ar|whl|apk|aab|ipa)$/;

/** What saves leave out of one worktree. */
interface Unsaved {
  folder: string;
  /** Files and folders that are ignored, or that a save has named as skipped. */
  paths: Set<string>;
  /** False where git could not say what is ignored. */
  isListed: boolean;
  /** The files among those that a save holds after all. */
  held: Set<string>;
  exclude: string[];
}

/** `disk` and `name` lead to the file itself, where `path` is a link to it. */
interface Candidate {
  path: string;
  disk: Disk;
  name: string;
  stats: Stats;
  isDatabase: boolean;
}

/** Adds what each repository ignores, or the rules of a plain folder do. */
async function addIgnored(paths: Set<string>, { folder, repositories }: OnDisk): Promise<void> {
  const top = repositoryAt(folder)?.git;
  for (const path of await ignoredPaths(folder, new Map(top && [['', top]]))) paths.add(path);
  for (const inner of repositories) {
    const repository = inner !== '' && !covers(paths, inner) && repositoryAt(join(folder, inner));
    // A hook may be asking, and an inner repository's settings may name a program.
    if (!repository || isLinkedWorktree(repository) || isUnsafeForGit(repository, folder)) continue;
    for (const path of await ignoredPaths(repository.folder, new Map([['', repository.git]])))
      paths.add(joinPath(inner, path));
  }
}

/** For each worktree. `saves` are this one's. */
export function unsavedFiles(
  site: ProjectSite,
  draft: StoreDraft,
  saves: Envelope[],
  worktrees: OnDisk[],
): Promise<Unsaved[]> {
  const unsavedIn = async (worktree: OnDisk): Promise<Unsaved> => {
    const { folder } = worktree;
    const own = folder === site.root ? saves : [];
    const paths = new Set(own.flatMap(({ metadata }) => metadata.skipped.map(({ path }) => path)));
    const isListed = await isReadable(() => addIgnored(paths, worktree));
    const manifests = own.flatMap((save) => workspaceIn(site, draft, save) ?? []);
    const [first = [], ...rest] = manifests.map(
      ({ local }) => new Set(local?.files.flatMap(({ path, content }) => (content.type === 'file' ? path : []))),
    );
    const plan = folder === site.root ? site.plan : (await planOf(folder)).plan;
    return {
      folder,
      paths,
      isListed,
      held: new Set([...first].filter((path) => rest.every((held) => held.has(path)))),
      exclude: [...plan.paths.exclude, ...manifests.flatMap(({ planned }) => planned?.exclude ?? [])],
    };
  };
  return Promise.all(worktrees.map(unsavedIn));
}

/** Pictures, films and a model's weights have no text to learn from. */
function hasText(disk: Disk, path: string): boolean {
  const start = disk.startOf(path, START_BYTES);
  return (isArchive(start) && !MADE_BY_TOOL.test(path)) || isDatabase(start) || !isBinary(start.toString());
}

class UnsavedSearch {
  /** What may name a secret, and was not searched. */
  readonly passedOver: string[] = [];
  readonly exclusionOf: PathMatcher;
  private readonly disk: Disk;
  private readonly files: Candidate[] = [];
  private looked = 0;

  constructor(
    private readonly site: ProjectSite,
    private readonly unsaved: Unsaved,
  ) {
    this.disk = new Disk(unsaved.folder);
    this.exclusionOf = pathMatcher(unsaved.exclude);
  }

  /** Databases come first, and then the smallest. */
  run(objects: Objects, learnt: LearntSecrets): void {
    this.list();
    if (this.files.length === 0) return;
    const ofDatabases = new StoredFileSearch(objects, learnt, {});
    const ofTexts = new StoredFileSearch(objects, learnt, { hasTime: () => learnt.size < MOST_LEARNT });
    const files = this.files.sort((a, b) => Number(b.isDatabase) - Number(a.isDatabase) || a.stats.size - b.stats.size);
    let room = MOST_BYTES;
    for (const [at, candidate] of files.entries()) {
      const { path, disk, name, stats } = candidate;
      if (stats.size > room) {
        this.passedOver.push(path);
        continue;
      }
      room -= stats.size;
      const [file, mayHaveLogs] = [disk.absolute(name), hasDatabaseSize(stats.size)];
      const stamp = stampOf(stats) + (mayHaveLogs ? stampOfLogs(file) : '');
      if (learnt.isSearched(stamp, file)) continue;
      const task = 'Learning secrets from files that no save holds';
      this.site.onProgress({ task, done: at + 1, total: files.length });
      const isAtRest = [stats, ...(mayHaveLogs ? logsOf(file) : []).map((log) => log.stats)].every(isSettled);
      this.guarded(path, () => {
        const search = candidate.isDatabase ? ofDatabases : ofTexts;
        const content = disk.read(name, (bytes) => objects.put(bytes, { transient: true }));
        if (content?.type === 'file' && !search.of(path, content.object)) this.passedOver.push(path);
        else if (isAtRest) learnt.noteSearched(stamp, file);
      });
    }
  }

  private guarded(path: string, read: () => void): void {
    const { folder } = this.unsaved;
    try {
      read();
    } catch (error) {
      const code = systemCode(error);
      // Excluding a database is how people go on without its secrets.
      const isAccepted = code === 'too-large' && this.exclusionOf(path, false) !== null;
      if (error instanceof QuicksaveError && !isAccepted && folder !== this.site.root)
        throw new QuicksaveError(error.code, `In ${folder}, ${error.message}`, `${error.hint} Do that in ${folder}.`);
      if (error instanceof QuicksaveError ? !isAccepted : !code) throw error;
      if (code !== 'ENOENT' && code !== 'ELOOP') this.passedOver.push(path);
    }
  }

  private list(): void {
    const { disk } = this;
    const { paths, held, exclude } = this.unsaved;
    const isUnsaved = (path: string, isFolder: boolean): boolean =>
      covers(paths, path) || this.exclusionOf(path, isFolder) !== null;
    // Only a walk shows what patterns exclude.
    const folders = new Set(exclude.length > 0 ? [''] : []);
    const visit = (path: string, isFolder: boolean): void => {
      if (this.site.rules.layerOf(path) === 'local' || versionControlFolderOf(path) !== null) return;
      if (isFolder) folders.add(path);
      else if (!held.has(path) && isUnsaved(path, false)) this.guarded(path, () => this.add(path));
    };
    for (const path of exclude.length > 0 ? [] : paths)
      if (!isDerivedFile(path)) this.guarded(path, () => visit(path, disk.stat(path)?.isDirectory() ?? false));
    for (const folder of folders) {
      const isLeftOut = folder !== '' && isUnsaved(folder, true);
      try {
        if (isLeftOut && this.isOthers(folder)) continue;
        const entries = isLeftOut ? disk.listIfSmall(folder, MOST_FILES - this.looked) : disk.list(folder);
        for (const { path, entry } of entries ?? [])
          if (entry.isDirectory() || !isDerivedFile(path)) visit(path, entry.isDirectory());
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
    return git ? isLinkedWorktree(git) : isDerivedFolder(this.disk, folder, this.unsaved.paths.has(folder));
  }

  /** A link may lead anywhere, so it is followed only to a database, which checkouts often share that way. */
  private add(path: string): void {
    const target = this.disk.stat(path)?.isSymbolicLink() ? realpathSync(this.disk.native(path)) : null;
    const [disk, name] = target === null ? [this.disk, path] : [new Disk(dirname(target)), basename(target)];
    const stats = disk.stat(name);
    this.looked++;
    // A database's copy has what its logs hold.
    if (!stats?.isFile() || disk.databaseOf(name) !== null) return;
    const isDatabase = disk.isDatabase(name, stats);
    if (isDatabase || (target === null && hasText(disk, name)))
      this.files.push({ path, disk, name, stats, isDatabase });
  }
}

/** Gives what could not all be searched, each under the path by which it is left out. */
export function learnFromUnsaved(
  site: ProjectSite,
  objects: Objects,
  learnt: LearntSecrets,
  unsaved: Unsaved,
): string[] {
  const search = new UnsavedSearch(site, unsaved);
  search.run(objects, learnt);
  const named = (path: string): string =>
    search.exclusionOf(path, true) ?? [...parentsOf(path), path].findLast((one) => unsaved.paths.has(one)) ?? path;
  return [...new Set(search.passedOver.map(named)), ...(unsaved.isListed ? [] : ['the ignored files'])];
}
