// Learns from a file in the store at the cost of what is new in it, since a store may hold many versions of a large one.
import { QuicksaveError, systemCode } from '../model/errors.js';
import { MAX_SECRET_BYTES, MIB } from '../model/limits.js';
import type { Secret } from '../model/secrets.js';
import type { ObjectId, ObjectRef, Objects } from '../model/storage.js';
import { BLOCK_BYTES } from '../store/blocks.js';
import { isArchive, MAX_ARCHIVE_BYTES } from './archives.js';
import { MAX_CREDENTIAL_FILE_BYTES, secretsInCredentialFile } from './credential-files.js';
import { isDatabase } from './databases.js';
import {
  type Knowledge,
  secretsInArchive,
  secretsInBlock,
  secretsInRows,
  secretsInTables,
  tooManySecrets,
} from './file-scan.js';
import type { LearntSecrets } from './learnt.js';
import { holdsCredentials } from './names.js';
import { TableSearch, wholeLines } from './tables.js';

/** Rough times for a mebibyte, which only decide whether a step is begun. */
const MS_A_MIB = { text: 50, rows: 150, comparedRows: 15, archive: 200 };

export interface FileTerms {
  /** Whether a step that takes about so long may begin. */
  hasTime?(ms: number): boolean;
  /** A version of the file that stays in the store, so that what it holds can be learnt later. */
  keptVersionOf?(path: string): ObjectId | undefined;
  /** Chooses what to keep of the secrets in a part of a file that is no database. */
  sift?(secrets: Secret[]): Secret[];
}

const RULES_ALONE: Knowledge = { values: { find: () => [] }, published: new Set(), harmless: new Set() };

export class StoredFileSearch {
  private lastDatabase?: { object: ObjectId; bytes: Buffer };

  constructor(
    private readonly objects: Objects,
    private readonly learnt: LearntSecrets,
    private readonly terms: FileTerms,
  ) {}

  /** False if time ran out. What was searched by then is not searched again. */
  of(path: string, object: ObjectId): boolean {
    const { learnt } = this;
    if (learnt.isSearched(object, path)) return true;
    if (learnt.isSearched('too many', object, path)) throw tooManySecrets(path);
    try {
      return this.ofNew(path, object);
    } catch (error) {
      if (systemCode(error) === 'too-large') learnt.noteSearched('too many', object, path);
      throw error;
    }
  }

  private ofNew(path: string, object: ObjectId): boolean {
    const { objects, learnt } = this;
    if (!this.hasTime('text')) return false;
    const size = objects.size(object);
    const chunks = size > BLOCK_BYTES ? objects.piecesOf(object).map(({ hash }) => hash) : [];
    const start = objects.readAll(chunks[0] ?? object);
    // This comes first for its labels.
    if (holdsCredentials(path) && size <= MAX_CREDENTIAL_FILE_BYTES)
      learnt.add(secretsInCredentialFile(path, objects.readAll(object)), path);
    if (isDatabase(start) && size <= MAX_ARCHIVE_BYTES) return this.ofDatabase(path, { object, size });
    const isPacked = isArchive(start) && size <= MAX_ARCHIVE_BYTES;
    if ((isPacked && !this.hasTime('archive', size)) || !this.ofChunks(path, chunks)) return false;
    if (isPacked) this.add(path, secretsInArchive(path, objects.readAll(object), RULES_ALONE));
    if (chunks.length === 0) this.add(path, this.inText(path, start, true));
    learnt.noteSearched(object, path);
    return true;
  }

  private hasTime(step: keyof typeof MS_A_MIB, bytes = MIB): boolean {
    return this.terms.hasTime?.((bytes / MIB) * MS_A_MIB[step]) ?? true;
  }

  /** A few new rows can change every chunk, so it is the rows that are compared. */
  private ofDatabase(path: string, { object, size }: ObjectRef): boolean {
    const { objects, learnt, lastDatabase } = this;
    const searched = learnt.databases.get(path);
    const other = searched && objects.has(searched) ? searched : this.terms.keptVersionOf?.(path);
    if (!this.hasTime(other ? 'comparedRows' : 'rows', size)) return false;
    const bytes = objects.readAll(object);
    const known = other === lastDatabase?.object ? lastDatabase?.bytes : this.ifSound(other);
    learnt.add(secretsInRows(path, bytes, RULES_ALONE, known), path);
    if (known && other !== searched) return true;
    this.lastDatabase = { object, bytes };
    learnt.databases.set(path, object);
    learnt.noteSearched(object, path);
    return true;
  }

  private ifSound(object: ObjectId | undefined): Buffer | undefined {
    try {
      return object === undefined ? undefined : this.objects.readAll(object);
    } catch (error) {
      if (error instanceof QuicksaveError && error.kind === 'damaged') return undefined;
      throw error;
    }
  }

  private ofChunks(path: string, chunks: string[]): boolean {
    const { objects, learnt } = this;
    let tables: TableSearch | undefined;
    for (const [at, chunk] of chunks.entries()) {
      const [before, isLast] = [chunks[at - 1] ?? '', at === chunks.length - 1];
      if (!tables && learnt.isSearched(before, chunk, path)) continue;
      if (!this.hasTime('text')) return false;
      const bytes = objects.readAll(chunk);
      const tail = before ? objects.readAll(before).subarray(-MAX_SECRET_BYTES) : undefined;
      const inChunk = (): Secret[] => this.inText(path, tail ? Buffer.concat([tail, bytes]) : bytes, isLast);
      learnt.searchOnce(['chunk', before, chunk, path], () => this.sifted(inChunk()), path);
      tables ??= new TableSearch(tail?.toString());
      const wasOpen = tables.isOpen;
      this.add(path, secretsInTables(path, tables, bytes.toString(), isLast));
      // A chunk in a table is read again, since the next one needs its header.
      if (!wasOpen && !tables.isOpen) learnt.noteSearched(before, chunk, path);
      if (!tables.isOpen) tables = undefined;
    }
    return true;
  }

  private add(path: string, secrets: Secret[]): void {
    this.learnt.add(this.sifted(secrets), path);
  }

  private sifted(secrets: Secret[]): Secret[] {
    return this.terms.sift?.(secrets) ?? secrets;
  }

  private inText(path: string, bytes: Buffer, isLast: boolean): Secret[] {
    return secretsInBlock(path, wholeLines(bytes.toString(), isLast), RULES_ALONE);
  }
}
