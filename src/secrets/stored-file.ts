// Learns from a file in the store at the cost of what is new in it, since a store may hold many versions of a large one.
import { MAX_SECRET_BYTES, MIB } from '../model/limits.js';
import type { Secret } from '../model/secrets.js';
import type { ObjectId, ObjectRef, Objects } from '../model/storage.js';
import { BLOCK_BYTES } from '../store/blocks.js';
import { isArchive, MAX_ARCHIVE_BYTES } from './archives.js';
import { MAX_CREDENTIAL_FILE_BYTES, secretsInCredentialFile } from './credential-files.js';
import { isDatabase } from './databases.js';
import { type Knowledge, secretsInArchive, secretsInBlock, secretsInColumns } from './file-scan.js';
import { KnownValues } from './known-values.js';
import type { LearntSecrets } from './learnt.js';
import { holdsCredentials } from './names.js';

/** Rough times for a mebibyte, which only decide whether a step is begun. */
const MS_A_MIB = { text: 50, database: 5, archive: 200 };

/** Whether a step that takes about so long may begin. */
export type HasTime = (ms: number) => boolean;

export class StoredFileSearch {
  private readonly rules: Knowledge = { values: new KnownValues([]), published: new Set(), harmless: new Set() };

  constructor(
    private readonly objects: Objects,
    private readonly learnt: LearntSecrets,
    private readonly hasTime: HasTime,
  ) {}

  /** False if time ran out. What was searched by then is not searched again. */
  of(path: string, object: ObjectId): boolean {
    const { objects, learnt } = this;
    if (learnt.isSearched(object, path)) return true;
    if (!this.hasTime(MS_A_MIB.text)) return false;
    const size = objects.size(object);
    const chunks = size > BLOCK_BYTES ? objects.piecesOf(object).map(({ hash }) => hash) : [];
    const start = objects.readAll(chunks[0] ?? object);
    // These two come first for their labels.
    if (holdsCredentials(path) && size <= MAX_CREDENTIAL_FILE_BYTES)
      learnt.add(secretsInCredentialFile(path, objects.readAll(object)));
    if (!this.ofStructure(path, { object, size }, start) || !this.ofChunks(path, chunks)) return false;
    if (chunks.length === 0) learnt.add(this.inText(path, start));
    learnt.noteSearched(object, path);
    return true;
  }

  private ofStructure(path: string, { object, size }: ObjectRef, start: Buffer): boolean {
    const { objects, learnt, rules } = this;
    const kind = isDatabase(start) ? 'database' : isArchive(start) ? 'archive' : null;
    if (kind === null || size > MAX_ARCHIVE_BYTES || learnt.isSearched(kind, object, path)) return true;
    if (!this.hasTime((size / MIB) * MS_A_MIB[kind])) return false;
    const bytes = objects.readAll(object);
    const isKnown = (value: string): boolean => learnt.has(value);
    learnt.add(kind === 'archive' ? secretsInArchive(path, bytes, rules) : secretsInColumns(path, bytes, isKnown));
    learnt.noteSearched(kind, object, path);
    return true;
  }

  private ofChunks(path: string, chunks: string[]): boolean {
    const { objects, learnt } = this;
    const seam = (before: string, after: string): Buffer =>
      Buffer.concat([
        objects.readAll(before).subarray(-MAX_SECRET_BYTES),
        objects.readAll(after).subarray(0, MAX_SECRET_BYTES),
      ]);
    for (const [at, chunk] of chunks.entries()) {
      if (!this.hasTime(MS_A_MIB.text)) return false;
      learnt.searchOnce(['chunk', chunk, path], () => this.inText(path, objects.readAll(chunk)));
      const before = chunks[at - 1];
      if (before) learnt.searchOnce([before, chunk, path], () => this.inText(path, seam(before, chunk)));
    }
    return true;
  }

  private inText(path: string, bytes: Buffer): Secret[] {
    return secretsInBlock(path, bytes.toString(), this.rules);
  }
}
