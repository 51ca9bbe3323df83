import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { parentsOf } from '../../model/paths.js';
import type { OnProgress } from '../../model/save.js';
import type { Objects } from '../../model/storage.js';
import { writeBlocks } from '../../store/blocks.js';
import { identify } from '../../store/chunks.js';
import { Disk } from '../disk.js';
import { type Content, objectOf, sameContent } from '../manifest.js';
import type { FileStep } from './journal.js';

/** One fixed name, so that whoever finishes a killed load can find and remove it. */
const PARTIAL_NAME = '.quicksave-partial';

function removeIfEmpty(folder: string): boolean {
  try {
    rmdirSync(folder);
    return true;
  } catch {
    return false;
  }
}

/** Removes a tree of empty folders, and fails on anything else. */
function removeFolders(folder: string): void {
  for (const entry of readdirSync(folder, { withFileTypes: true }))
    if (entry.isDirectory()) removeFolders(join(folder, entry.name));
  rmdirSync(folder);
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
  ) {}

  run(steps: FileStep[], onProgress: OnProgress): void {
    // Removals go first, so that a file can take the place of a folder and the other way round.
    const ordered = [...steps.filter(({ after }) => !objectOf(after)), ...steps.filter(({ after }) => objectOf(after))];
    for (const [index, step] of ordered.entries()) {
      this.runStep(step);
      onProgress({ task: 'Writing files', done: index + 1, total: ordered.length });
    }
    for (const { path, after } of steps) if (after === null) this.prune(path);
  }

  private runStep(step: FileStep): void {
    const { path, before, after } = step;
    const disk = new Disk(this.root);
    const target = disk.absolute(path);
    const gap = disk.firstGap(path);
    if (!gap && objectOf(after)) rmSync(join(dirname(target), PARTIAL_NAME), { force: true });
    const current = disk.read(path, identify);
    if (sameContent(current, after) || (after === null && current?.type === 'folder' && before?.type !== 'folder'))
      return;
    // Where no file is, nothing can be lost, unless there was one and the user has deleted it since.
    const isAsPlanned = sameContent(current, before) || (!objectOf(current) && !(objectOf(before) && objectOf(after)));
    if (!isAsPlanned || (after && gap?.stats)) return void this.editedSince.push(path);

    if (after === null || after.type === 'folder') {
      if (objectOf(current)) unlinkSync(target);
      if (after) mkdirSync(target, { recursive: true });
      else if (current?.type === 'folder') removeIfEmpty(target);
    } else this.write(disk, path, after, current?.type === 'folder');
    this.done.push(step);
  }

  private write(
    disk: Disk,
    path: string,
    content: Exclude<Content, { type: 'folder' }>,
    replacesFolder: boolean,
  ): void {
    const target = disk.absolute(path);
    const partial = join(dirname(target), PARTIAL_NAME);
    mkdirSync(dirname(target), { recursive: true });
    try {
      if (content.type === 'link') symlinkSync(this.objects.readAll(content.object), partial);
      else writeBlocks(partial, this.objects.read(content.object));
      if (objectOf(new Disk(dirname(target)).read(PARTIAL_NAME, identify)) !== content.object)
        throw new Error(`${path} did not read back as it was written`);
      if (content.type === 'file') chmodSync(partial, content.mode);
      if (replacesFolder) removeFolders(target);
      renameSync(partial, target);
    } finally {
      rmSync(partial, { force: true });
    }
  }

  private prune(path: string): void {
    if (new Disk(this.root).firstGap(path)?.stats) return;
    for (const folder of parentsOf(path).reverse()) {
      const absolute = join(this.root, folder);
      if (this.keepFolders.has(folder) || (existsSync(absolute) && !removeIfEmpty(absolute))) return;
    }
  }
}
