// On a disk that ignores case, looking for `readme` finds `README`. A load must not take one for the other.
import type { Stats } from 'node:fs';
import { parentsOf } from '../../model/paths.js';
import { Disk } from '../disk.js';
import { clashingNames, type Fold, foldOf } from '../file-names.js';
import { objectOf } from '../manifest.js';
import type { SavedTree } from '../saved-tree.js';
import type { FileStep } from './journal.js';

/** The project's folder, in which each file is found only under the name that the present capture has for it. */
export class PresentDisk extends Disk {
  private readonly spellings: Map<string, string[]>;

  private constructor(
    root: string,
    private readonly fold: Fold | null,
    private readonly files: string[],
  ) {
    super(root);
    this.spellings = this.grouped(files);
  }

  static async of(root: string, present: SavedTree): Promise<PresentDisk> {
    const fold = foldOf(root);
    const isFile = (path: string): boolean => {
      const entry = present.entries.get(path);
      return !entry || objectOf(entry.content) !== null;
    };
    return new PresentDisk(root, fold, fold ? await present.pathsWhere(isFile) : []);
  }

  override stat(path: string): Stats | undefined {
    return this.spellings.get(this.keyOf(path))?.includes(path) === false ? undefined : super.stat(path);
  }

  /** Refuses steps that would write over a file, or remove it, under another of its names. */
  requireNoClash(steps: FileStep[]): void {
    if (!this.fold) return;
    const stepAt = new Map(steps.map((step) => [step.path, step]));
    const written = steps.filter(({ after }) => objectOf(after)).map(({ path }) => path);
    const remaining = [...this.files.filter((path) => !stepAt.has(path)), ...written];
    const [files, folders] = [this.grouped(remaining), this.grouped(new Set(remaining.flatMap(parentsOf)))];
    const pairs = new Map<string, [string, string]>();
    const check = (path: string, rivals: Map<string, string[]>, isRival = (_: string): boolean => true): void => {
      const key = this.keyOf(path);
      const other = rivals.get(key)?.find((one) => one !== path && isRival(one));
      if (other !== undefined && !pairs.has(key)) pairs.set(key, [path, other]);
    };
    for (const { path, before, after } of steps) {
      // Removals go first, so a file that only arrives afterwards is a rename.
      if (after === null && objectOf(before)) check(path, files, (one) => stepAt.get(one)?.before !== null);
      if (after) for (const name of [...parentsOf(path), path]) check(name, files);
      if (objectOf(after)) check(path, folders);
    }
    if (pairs.size > 0) throw clashingNames([...pairs.values()]);
  }

  private keyOf(path: string): string {
    return this.fold?.(path) ?? path;
  }

  private grouped(paths: Iterable<string>): Map<string, string[]> {
    const groups = new Map<string, string[]>();
    for (const path of paths) {
      const key = this.keyOf(path);
      if (!groups.get(key)?.push(path)) groups.set(key, [path]);
    }
    return groups;
  }
}

/** What a load compares. */
export interface Sides {
  saved: SavedTree;
  present: SavedTree;
  disk: PresentDisk;
  /** Paths that the save could not bring. */
  notInSave: ReadonlySet<string>;
  /** Whether what is here stays, because the save knows nothing newer of the path. */
  isLeftAlone(path: string): boolean;
  /** The path or folder that either side's plan excludes, if that covers this path. */
  exclusionOf(path: string): string | null;
}
