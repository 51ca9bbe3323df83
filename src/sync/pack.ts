// A pack is brotli over a line of JSON and then the bytes of the chunks that the line lists.
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { z } from 'zod';
import { MIB } from '../model/limits.js';
import { BLOCK_BYTES } from '../store/blocks.js';
import type { Link } from '../store/chunks.js';
import { objectIdShape } from '../store/shapes.js';
import { numbered, type Remote, RemoteDamage } from './remote.js';

/** A pack is closed once it holds this much. */
export const PACK_BYTES = 8 * MIB;
const MOST_UNPACKED_BYTES = 4 * PACK_BYTES;

export interface PackedChunk {
  data: Buffer;
  /** Set where `data` is a delta: the chunk that it builds on, and the one that it gives. */
  delta?: { base: string; hash: string };
}

export interface Pack {
  links: Link[];
  chunks: PackedChunk[];
}

const contentsShape = z.object({
  links: z.array(z.object({ previous: objectIdShape, chunk: objectIdShape, size: z.int().nonnegative() })),
  chunks: z.array(
    z.object({
      length: z.int().nonnegative().max(BLOCK_BYTES),
      delta: z.object({ base: objectIdShape, hash: objectIdShape }).optional(),
    }),
  ),
});

export const packKey = (lane: string, number: number): string => `packs/${lane}/${numbered(number)}`;

export function encodePack({ links, chunks }: Pack): Buffer {
  const contents = { links, chunks: chunks.map(({ data, delta }) => ({ length: data.length, delta })) };
  const bytes = Buffer.concat([Buffer.from(`${JSON.stringify(contents)}\n`), ...chunks.map(({ data }) => data)]);
  const quality = bytes.length < MIB ? 5 : 2;
  return brotliCompressSync(bytes, {
    params: { [constants.BROTLI_PARAM_QUALITY]: quality, [constants.BROTLI_PARAM_LGWIN]: 22 },
  });
}

/** Null if it is not there. */
export async function getPack(remote: Remote, key: string): Promise<(() => Pack) | null> {
  const packed = await remote.get(key);
  // Unpacked only when it is wanted, since many are fetched at once.
  return packed && (() => decodePack(remote, key, packed));
}

function decodePack(remote: Remote, key: string, packed: Buffer): Pack {
  let bytes: Buffer;
  try {
    bytes = brotliDecompressSync(packed, { maxOutputLength: MOST_UNPACKED_BYTES, chunkSize: 64 * 1024 });
  } catch {
    throw new RemoteDamage(remote.subject, `${key} does not decompress`);
  }
  let at = bytes.indexOf('\n') + 1;
  const { links, chunks } = remote.parse(contentsShape, bytes.subarray(0, at), key);
  return {
    links,
    chunks: chunks.map(({ length, delta }) => {
      at += length;
      return { data: bytes.subarray(at - length, at), delta };
    }),
  };
}
