import { closeSync, constants, fstatSync, lstatSync, openSync, readlinkSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { parentsOf } from '../model/paths.js';
import type { ObjectRef } from '../model/storage.js';
import { readRange } from '../store/blocks.js';
import { type Content, FOLDER } from './manifest.js';

export type Keep = (bytes: Iterable<Buffer>) => ObjectRef;

/** A view of a folder that never looks through a link. It remembers parents, so take a new one after writing. */
export class Disk {
  private readonly parents = new Map<string, Stats | undefined>();

  constructor(readonly root: string) {}

  absolute(path: string): string {
    return join(this.root, path);
  }

  /** The first of the path's parents that is not a real folder, with what is there instead. */
  firstGap(path: string): { path: string; stats: Stats | undefined } | null {
    for (const parent of parentsOf(path)) {
      if (!this.parents.has(parent))
        this.parents.set(parent, lstatSync(this.absolute(parent), { throwIfNoEntry: false }));
      const stats = this.parents.get(parent);
      if (!stats?.isDirectory()) return { path: parent, stats };
    }
    return null;
  }

  stat(path: string): Stats | undefined {
    return this.firstGap(path) ? undefined : lstatSync(this.absolute(path), { throwIfNoEntry: false });
  }

  /** What is at the path, with its bytes passed to `keep`. Null for nothing, and for sockets, pipes and devices. */
  read(path: string, keep: Keep, stats = this.stat(path)): Content | null {
    if (stats?.isDirectory()) return FOLDER;
    if (stats?.isSymbolicLink()) return { type: 'link', ...keep([readlinkSync(this.absolute(path), 'buffer')]) };
    if (!stats?.isFile()) return null;
    const fd = openSync(this.absolute(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const { size, mode } = fstatSync(fd);
      return {
        type: 'file',
        mode: process.platform === 'win32' ? 0o644 : mode & 0o777,
        ...keep(readRange(fd, 0, size)),
      };
    } finally {
      closeSync(fd);
    }
  }
}
