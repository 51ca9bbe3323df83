// Node's gzip stream compresses one block at a time, and waits for this thread between them. Here several are under way
// at once, as in pigz. Each ends on a byte and may refer to the block before, so they join into one ordinary gzip stream.
import { promisify } from 'node:util';
import { constants, crc32, deflateRaw } from 'node:zlib';

const LEVEL = 4;
/** Node has four threads for such work, and writing the file needs one. */
const BLOCKS_AT_ONCE = 3;
const WINDOW_BYTES = 32 * 1024;
/** RFC 1952: deflate, with no name or time, made on Unix. */
const HEADER = Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3]);
const EMPTY_LAST_BLOCK = Buffer.from([3, 0]);

const deflate = promisify(deflateRaw);

function trailer(checksum: number, size: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeUInt32LE(checksum, 0);
  bytes.writeUInt32LE(size % 2 ** 32, 4);
  return bytes;
}

export async function* gzipped(blocks: Iterable<Buffer>): AsyncGenerator<Buffer> {
  const underWay: Promise<Buffer>[] = [];
  let dictionary: Buffer | undefined;
  let [checksum, size] = [0, 0];
  yield HEADER;
  for (const block of blocks) {
    if (block.length === 0) continue;
    // With room for all of its output, a block is compressed in one go.
    const chunkSize = block.length + 1024;
    const { Z_SYNC_FLUSH } = constants;
    const deflating = deflate(block, {
      level: LEVEL,
      dictionary,
      chunkSize,
      flush: Z_SYNC_FLUSH,
      finishFlush: Z_SYNC_FLUSH,
    });
    // It is awaited only in its turn, which may never come.
    deflating.catch(() => undefined);
    underWay.push(deflating);
    dictionary = block.subarray(-WINDOW_BYTES);
    checksum = crc32(block, checksum);
    size += block.length;
    if (underWay.length === BLOCKS_AT_ONCE) yield* underWay.splice(0, 1);
  }
  yield* underWay;
  yield Buffer.concat([EMPTY_LAST_BLOCK, trailer(checksum, size)]);
}
