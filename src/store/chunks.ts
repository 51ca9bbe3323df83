// An object is a chain. Its first chunk is named by its SHA-256; each further chunk adds a link, named by
// the link before it and that chunk. The object's id is the last name, so appending never rewrites anything.
import { createHash } from 'node:crypto';
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { QuicksaveError } from '../model/errors.js';
import type { ObjectBuilder, ObjectId, ObjectRef } from '../model/storage.js';
import { shortId } from '../model/text.js';
import { BLOCK_BYTES, sha256 } from './blocks.js';

export interface Chunk {
  size: number;
  codec: string;
  data: Uint8Array;
}

export interface Link {
  previous: ObjectId;
  chunk: string;
  /** Of the whole object up to and including this chunk. */
  size: number;
}

/** Setting brotli up costs more than a chunk this small could gain. */
const SMALLEST_COMPRESSED = 128;
const BROTLI = { [constants.BROTLI_PARAM_QUALITY]: 1, [constants.BROTLI_PARAM_LGWIN]: 20 };

/** A different hash function from the chunks', so that no file's content can pose as a link. */
export function linkId(previous: ObjectId, chunk: string): ObjectId {
  return createHash('sha512-256').update(previous).update(chunk).digest('hex');
}

export function encodeChunk(bytes: Buffer, compress: boolean): Chunk {
  const packed =
    compress && bytes.length >= SMALLEST_COMPRESSED
      ? brotliCompressSync(bytes, { params: BROTLI, chunkSize: Math.max(64, bytes.length >> 1) })
      : bytes;
  const helped = packed.length < bytes.length;
  return { size: bytes.length, codec: helped ? 'brotli' : 'raw', data: helped ? packed : bytes };
}

/** The chunk's bytes, or null unless they match `hash`. */
export function decodeChunk(hash: string, chunk: Chunk | undefined): Buffer | null {
  if (!chunk) return null;
  try {
    const stored = Buffer.from(chunk.data.buffer, chunk.data.byteOffset, chunk.data.length);
    const options = { maxOutputLength: BLOCK_BYTES, chunkSize: Math.min(chunk.size, BLOCK_BYTES) + 64 };
    const bytes = chunk.codec === 'brotli' ? brotliDecompressSync(stored, options) : stored;
    return sha256([bytes]) === hash ? bytes : null;
  } catch {
    return null;
  }
}

export function damagedObject(id: ObjectId): QuicksaveError {
  const hint = 'Run `quicksave verify --repair`, which mends what it can and names the other saves that are affected.';
  return new QuicksaveError('damaged', `Stored content ${shortId(id)} is missing or damaged.`, hint);
}

export interface ChainSink {
  chunk(hash: string, bytes: Buffer): void;
  link(id: ObjectId, link: Link): void;
}

/** Cuts bytes into chunks of a fixed size, so that equal files get equal ids. */
export class ChainBuilder implements ObjectBuilder {
  private held: Buffer[] = [];
  private heldBytes = 0;

  constructor(
    private readonly sink: ChainSink | null,
    private tip?: ObjectRef,
  ) {}

  write(bytes: Buffer): void {
    for (let start = 0; start < bytes.length; ) {
      const piece = bytes.subarray(start, start + BLOCK_BYTES - this.heldBytes);
      this.held.push(piece);
      this.heldBytes += piece.length;
      start += piece.length;
      if (this.heldBytes === BLOCK_BYTES) this.cut();
    }
  }

  /** Ends a chunk here. */
  cut(): ObjectRef {
    if (this.tip && this.heldBytes === 0) return this.tip;
    const bytes = this.held.length === 1 && this.held[0] ? this.held[0] : Buffer.concat(this.held);
    this.held = [];
    this.heldBytes = 0;
    const chunk = sha256([bytes]);
    this.sink?.chunk(chunk, bytes);
    const previous = this.tip;
    this.tip = {
      object: previous ? linkId(previous.object, chunk) : chunk,
      size: (previous?.size ?? 0) + bytes.length,
    };
    if (previous) this.sink?.link(this.tip.object, { previous: previous.object, chunk, size: this.tip.size });
    return this.tip;
  }

  finish(): ObjectRef {
    return this.cut();
  }
}

/** The id that these bytes would get, without storing them. */
export function identify(blocks: Iterable<Buffer>): ObjectRef {
  const builder = new ChainBuilder(null);
  for (const block of blocks) builder.write(block);
  return builder.finish();
}
