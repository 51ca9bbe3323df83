import { accessSync, constants, existsSync, lstatSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stampAt } from '../../store/cache-file.js';
import { lock } from '../../store/lock.js';
import { isIndexCurrent, updateIndex } from '../recall/word-index.js';
import type { Shelf } from '../shelf.js';
import { ifAllowed } from './access.js';
import { examine, type Findings } from './examine.js';
import { type Folder, FolderRecord, IGNORE_FILE, INDEX_FILE, UNFINISHED } from './folder.js';
import { gitLogSize, isGitAtWork } from './git-doings.js';
import { type Differences, differencesIn } from './scan.js';
import { problemLine, type Surroundings, takeIn } from './take-in.js';
import { writeOut } from './write-out.js';

/** Up to this many files, each is checked at every look. */
const SMALL_FOLDER = 300;
/** In a larger folder whose own list is unchanged, a process that stays open checks them this often. */
const RECHECK_MS = 2000;
const UNREADABLE = 'could not be read, so its memories stay as they were. Check its permissions.';

export interface MirrorLimits {
  /** How long to wait for another process. */
  patienceMs: number;
  /** How many changed files to read at a time. Hooks set it, so as to stay quick and get further each time. */
  mostFiles: number;
}

interface Look {
  folder: Folder;
  differences: Differences;
  stamp: string;
  gitLog: number;
}

/** Keeps a shelf and its folders alike. */
export class Mirror {
  readonly shelf: Shelf;
  private readonly justSaid = new Set<string>();
  private readonly checkedAt = new Map<string, number>();
  /** By folder: the subfolders that could not be read at the last look. */
  private readonly unreadable = new Map<string, string[]>();
  /** The folders that could not be written at the last try, which has been said. */
  private readonly unwritable = new Set<string>();

  constructor(
    private readonly surroundings: Surroundings,
    private readonly allFolders: () => Folder[],
    private readonly limits: MirrorLimits,
  ) {
    this.shelf = surroundings.shelf;
  }

  /** `isHurried` spares a large folder the check of each file. With nothing to do, it takes no lock and writes nothing. */
  async refresh({ isHurried = false } = {}): Promise<void> {
    const folders = this.folders();
    const isDue = (folder: Folder): boolean => this.isBehind(folder) || this.look(folder, isHurried) !== null;
    if (folders.some(isDue) || !isIndexCurrent(this.shelf)) await this.change(() => undefined);
  }

  /** Takes in the files, makes the change in one transaction, and writes the files. */
  async change<Result>(work: (shelf: Shelf) => Result): Promise<Result> {
    const { shelf } = this;
    const lockFolder = join(dirname(shelf.store.path), 'cache');
    mkdirSync(lockFolder, { recursive: true, mode: 0o700 });
    const unlock = await lock(join(lockFolder, 'memory-lock'), this.limits.patienceMs);
    try {
      const folders = this.folders();
      await this.takeIn(folders.flatMap((folder) => this.look(folder, false) ?? []));
      this.sift();
      const own = folders.filter(({ isOwn }) => isOwn);
      for (const folder of own) if (this.isBehind(folder)) await this.writeOut(folder, false);
      const result = shelf.store.transaction(() => {
        const done = work(shelf);
        this.surroundings.sift(shelf);
        updateIndex(shelf);
        return done;
      });
      // A folder that could not be written also lacks changes that nobody here has asked for.
      for (const folder of own)
        if (this.isBehind(folder)) await this.writeOut(folder, !this.unwritable.has(folder.key));
      return result;
    } finally {
      unlock();
    }
  }

  holds(scope: Folder['scope']): boolean {
    return this.allFolders().some((folder) => folder.scope === scope);
  }

  /** Says what is wrong with the files, unless it has just been said. */
  repeatProblems(): void {
    const problems = this.allFolders().flatMap((folder) => {
      if (!folder.isOwn) return [];
      const obstacle = this.obstacleIn(folder);
      if (obstacle !== null) return [`${folder.path} ${obstacle}`];
      const closed = (this.unreadable.get(folder.key) ?? []).map((name) => `${join(folder.path, name)} ${UNREADABLE}`);
      return this.recordOf(folder)
        .withProblems()
        .concat(this.recordOf(folder).behind())
        .map((file) => problemLine(folder, file))
        .concat(closed);
    });
    for (const problem of problems) if (!this.justSaid.has(problem)) this.surroundings.onNotice(problem);
    this.justSaid.clear();
  }

  /** Whether the memory's file has changed since it was read. */
  isEdited(memory: string): boolean {
    return this.folders().some((folder) => {
      const file = this.recordOf(folder).holding(memory);
      return (
        file !== undefined &&
        ifAllowed(
          () => stampAt(join(folder.path, file.name)) !== file.stamp,
          () => false,
        )
      );
    });
  }

  pathOf(memory: string): string | null {
    for (const folder of this.folders().filter(({ isOwn }) => isOwn)) {
      const file = this.recordOf(folder).holding(memory);
      if (file) return join(folder.path, file.name);
    }
    return null;
  }

  private sift(): void {
    const { shelf } = this;
    if (!isIndexCurrent(shelf)) shelf.store.transaction(() => this.surroundings.sift(shelf));
  }

  private folders(): Folder[] {
    return this.allFolders().filter((folder) => this.obstacleIn(folder) === null);
  }

  /** Why the folder is neither read nor written. */
  private obstacleIn({ scope, path }: Folder): string | null {
    const isFolder = (one: string): boolean => lstatSync(one, { throwIfNoEntry: false })?.isDirectory() ?? true;
    const check = (): string | null => {
      // A repository can make the folder a link to anywhere.
      if (scope === 'project' && !(isFolder(dirname(path)) && isFolder(path)))
        return 'is not a real folder, so it is not read or written. Remove it.';
      if (existsSync(path)) accessSync(path, constants.R_OK | constants.X_OK);
      return null;
    };
    return ifAllowed(check, () => UNREADABLE);
  }

  private async writeOut(folder: Folder, isAsked: boolean): Promise<void> {
    const refusal = await writeOut(this.shelf, folder, { isAsked });
    if (refusal === null) this.unwritable.delete(folder.key);
    if (refusal === null || this.unwritable.has(folder.key)) return;
    this.unwritable.add(folder.key);
    this.surroundings.onNotice(
      `Files in ${folder.path} could not be written (${refusal}). The store has every memory, and the files catch up once the permissions allow it.`,
    );
  }

  private recordOf({ key }: Folder): FolderRecord {
    return new FolderRecord(this.shelf.store, key);
  }

  private isBehind(folder: Folder): boolean {
    const { written, size } = this.recordOf(folder).state();
    const frame = size === 0 ? [] : folder.scope === 'project' ? [INDEX_FILE, IGNORE_FILE] : [INDEX_FILE];
    const lacksFrame = (): boolean =>
      frame.some((name) => !lstatSync(join(folder.path, name), { throwIfNoEntry: false }));
    return folder.isOwn && (written !== this.shelf.lastChange() || lacksFrame()) && !isGitAtWork(folder);
  }

  /** Null where the folder is as it was recorded. */
  private look(folder: Folder, isHurried: boolean): Look | null {
    const record = this.recordOf(folder);
    const state = record.state();
    if ((state.size === 0 && !existsSync(folder.path)) || isGitAtWork(folder)) return null;
    const [stamp, gitLog] = [stampAt(folder.path), gitLogSize(folder)];
    const isSameList = stamp === state.stamp && gitLog === state.gitLog;
    const wasJustChecked = performance.now() - (this.checkedAt.get(folder.key) ?? -RECHECK_MS) < RECHECK_MS;
    if (isSameList && state.size > SMALL_FOLDER && (isHurried || !folder.isOwn || wasJustChecked)) return null;
    const differences = differencesIn(folder.path, record.stamps(), state.stamp);
    this.unreadable.set(folder.key, differences.unreadable);
    if (!isSameList || differences.changed.length + differences.gone.length > 0) {
      this.checkedAt.delete(folder.key);
      // Files that are gone may have been renamed, and that cannot be told from some of the new ones.
      const isPartial = differences.gone.length === 0 && differences.changed.splice(this.limits.mostFiles).length > 0;
      return { folder, differences, stamp: isPartial ? UNFINISHED : stamp, gitLog };
    }
    this.checkedAt.set(folder.key, performance.now());
    return null;
  }

  private async takeIn(looks: Look[]): Promise<void> {
    if (looks.length === 0) return;
    const findings: Findings[] = [];
    for (const { folder, differences } of looks) findings.push(await examine(this.shelf, folder, differences));
    this.justSaid.clear();
    this.shelf.store.transaction(() => {
      takeIn({ ...this.surroundings, onNotice: (text) => this.justSaid.add(text) }, findings);
      for (const { folder, differences, stamp, gitLog } of looks) {
        const size = differences.present.size - Number(differences.present.has(INDEX_FILE));
        this.recordOf(folder).update({ size, stamp, gitLog });
      }
    });
    for (const notice of this.justSaid) this.surroundings.onNotice(notice);
  }
}
