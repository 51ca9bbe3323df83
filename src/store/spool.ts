import { randomUUID } from 'node:crypto';
import { closeSync, openSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MIB } from '../model/limits.js';
import { readRange } from './blocks.js';

const MEMORY_BYTES = 8 * MIB;

/** Holds bytes for later: in memory at first, then in a file with no name, which a kill cannot leave behind. */
export class Spool {
  private memoryBytes = 0;
  private fileBytes = 0;
  private fd: number | undefined;

  /** Returns the way to get the bytes back. */
  hold(bytes: Uint8Array): () => Buffer {
    if (this.memoryBytes + bytes.length <= MEMORY_BYTES) {
      this.memoryBytes += bytes.length;
      const copy = Buffer.from(bytes);
      return () => copy;
    }
    return this.spill(bytes);
  }

  close(): void {
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
  }

  private spill(bytes: Uint8Array): () => Buffer {
    if (this.fd === undefined) {
      const path = join(tmpdir(), `quicksave-spool-${randomUUID()}`);
      this.fd = openSync(path, 'wx+', 0o600);
      unlinkSync(path);
    }
    const { fd, fileBytes: start } = this;
    writeFileSync(fd, bytes);
    this.fileBytes += bytes.length;
    const end = this.fileBytes;
    return () => {
      const [block = Buffer.alloc(0), ...rest] = readRange(fd, start, end, end - start);
      return rest.length === 0 ? block : Buffer.concat([block, ...rest]);
    };
  }
}
