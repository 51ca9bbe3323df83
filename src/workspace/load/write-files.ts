import { chmodSync, existsSync, mkdirSync, renameSync, rmdirSync, rmSync, symlinkSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { systemCode } from '../../model/errors.js';
import { joinPath, parentsOf } from '../../model/paths.js';
import type { OnProgress } from '../../model/save.js';
import type { Objects } from '../../model/storage.js';
import { writeBlocks } from '../../store/blocks.js';
import { identify } from '../../store/chunks.js';
import { flush, syncFolder } from '../../store/new-file.js';
import { withScratchFolder } from '../../store/scratch.js';
import { Disk, KEPT_CHANGING, ScratchDisk } from '../disk.js';
import { type Content, objectOf, sameContent } from '../manifest.js';
import { mayBeOpen, removeSidecars } from '../sqlite/files.js';
import { isLocked, restoreDatabase, unlockDatabase } from '../sqlite/jobs.js';
import { holdsSameData, isDatabaseContent } from './databases.js';
import type { FileStep } from './journal.js';

/** One fixed name, so that whoever finishes a killed load can find and remove it. */
const PARTIAL_NAME = '.quicksave-partial';

const folderOf = (path: string): string => parentsOf(path).at(-1) ?? '';

function removeIfEmpty(folder: string | Buffer): boolean {
  try {
    rmdirSync(folder);
    return true;
  } catch {
    return false;
  }
}

/** Removes a tree of empty folders, and fails on anything else. */
function removeFolders(disk: Disk, folder: string): void {
  for (const { path, entry } of disk.list(folder)) if (entry.isDirectory()) removeFolders(disk, path);
  rmdirSync(disk.native(folder));
}

export class FileWriter {
  /** Steps that were carried out, in order. */
  readonly done: FileStep[] = [];
  /** Paths that were in neither of their step's states, and so were not touched. */
  readonly editedSince: string[] = [];

  constructor(
    private readonly root: string,
    private readonly objects: Objects,
    private readonly keepFolders: ReadonlySet<string>,
    private readonly isRecovering = false,
  ) {}

  async run(steps: FileStep[], onProgress: OnProgress): Promise<void> {
    // Removals go first, so that a file can take the place of a folder and the other way round.
    const ordered = [...steps.filter(({ after }) => !objectOf(after)), ...steps.filter(({ after }) => objectOf(after))];
    for (const [index, step] of ordered.entries()) {
      await this.runStep(step);
      onProgress({ task: 'Writing files', done: index + 1, total: ordered.length });
    }
    for (const { path, after } of steps) if (after === null) this.prune(path);
    await this.flush(steps);
  }

  /** Makes the steps last through a power cut, those that a killed load did included. */
  private async flush(steps: FileStep[]): Promise<void> {
    const disk = new Disk(this.root);
    // SQLite has flushed a database that is in use, and opening it here could cost this process its locks.
    const files = steps.filter(({ path, after }) => after?.type === 'file' && disk.isSafeToOpen(path));
    await flush(files.map(({ path }) => disk.native(path)));
    for (const folder of new Set(steps.flatMap(({ path }) => ['', ...parentsOf(path)])))
      if (disk.stat(folder)?.isDirectory()) syncFolder(disk.native(folder));
  }

  private async runStep(step: FileStep): Promise<void> {
    const { path, before, after } = step;
    const disk = new Disk(this.root);
    const gap = disk.firstGap(path);
    if (!gap && objectOf(after)) rmSync(disk.native(joinPath(folderOf(path), PARTIAL_NAME)), { force: true });
    const current = this.currentOf(disk, step);
    if (current === undefined) return void this.editedSince.push(path);
    if (sameContent(current, after) || (after === null && current?.type === 'folder' && before?.type !== 'folder'))
      return;
    // Where no file is, nothing can be lost, unless there was one and the user has deleted it since.
    const isAsPlanned =
      sameContent(current, before) ||
      (!objectOf(current) && !(objectOf(before) && objectOf(after))) ||
      // A power cut can leave a renamed file without its content.
      (this.isRecovering && current?.type === 'file' && current.size === 0 && after?.type === 'file');
    if (!isAsPlanned || (after && gap?.stats)) return void this.editedSince.push(path);

    if (disk.isDatabase(path)) await this.replaceDatabase(disk, path, current, after);
    else this.replace(disk, path, current, after);
    this.done.push(step);
  }

  /** Undefined for a file that is being written to. A database counts as any copy that has the same data. */
  private currentOf(disk: Disk, { path, before, after }: FileStep): Content | null | undefined {
    if (isLocked(disk.absolute(path))) return before;
    try {
      if (!disk.isDatabase(path)) return disk.read(path, identify);
      const current = disk.read(path, (bytes) => this.objects.put(bytes, { transient: true }));
      if (sameContent(current, after)) return after;
      return [before, after].find((state) => holdsSameData(current, state, this.objects)) ?? current;
    } catch (error) {
      if (systemCode(error) === KEPT_CHANGING) return undefined;
      throw error;
    }
  }

  private replace(disk: Disk, path: string, current: Content | null, after: Content | null): void {
    const target = disk.native(path);
    if (after === null || after.type === 'folder') {
      if (objectOf(current)) unlinkSync(target);
      if (after) mkdirSync(target, { recursive: true });
      else if (current?.type === 'folder') removeIfEmpty(target);
    } else this.write(disk, path, after, current?.type === 'folder');
  }

  /** A program that has it open would go on with the old file after a rename, so SQLite puts the content in. */
  private async replaceDatabase(
    disk: Disk,
    path: string,
    current: Content | null,
    after: Content | null,
  ): Promise<void> {
    const file = disk.absolute(path);
    if (after?.type === 'file' && isDatabaseContent(after, this.objects) && mayBeOpen(file)) {
      const outcome = await withScratchFolder((scratch) => {
        writeBlocks(join(scratch, 'saved'), this.objects.read(after.object));
        return restoreDatabase(file, join(scratch, 'saved'));
      });
      if (outcome === 'busy') throw new Error(`another program keeps ${path} locked`);
      // If nothing has it open after all, it gets the save's very bytes, which git may know.
      if (outcome === 'done' && mayBeOpen(file)) return chmodSync(disk.native(path), after.mode);
    }
    await unlockDatabase(file);
    // First, so that no kill leaves a log beside a file that it does not belong to.
    removeSidecars(file);
    this.replace(disk, path, current, after);
  }

  private write(
    disk: Disk,
    path: string,
    content: Exclude<Content, { type: 'folder' }>,
    replacesFolder: boolean,
  ): void {
    const partialPath = joinPath(folderOf(path), PARTIAL_NAME);
    const partial = disk.native(partialPath);
    mkdirSync(disk.native(folderOf(path)), { recursive: true });
    try {
      if (content.type === 'link') symlinkSync(this.objects.readAll(content.object), partial);
      else writeBlocks(partial, this.objects.read(content.object));
      if (objectOf(new ScratchDisk(this.root).read(partialPath, identify)) !== content.object)
        throw new Error(`${path} did not read back as it was written`);
      if (content.type === 'file') chmodSync(partial, content.mode);
      if (replacesFolder) removeFolders(disk, path);
      renameSync(partial, disk.native(path));
    } finally {
      rmSync(partial, { force: true });
    }
  }

  private prune(path: string): void {
    const disk = new Disk(this.root);
    if (disk.firstGap(path)?.stats) return;
    for (const folder of parentsOf(path).reverse()) {
      const native = disk.native(folder);
      if (this.keepFolders.has(folder) || (existsSync(native) && !removeIfEmpty(native))) return;
    }
  }
}
