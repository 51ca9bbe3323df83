import { createReadStream, statSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { Parser } from 'tar/parse';
import type { ReadEntry } from 'tar/read-entry';
import type { AskPassphrase } from '../keys/passphrase.js';
import { messageOf, QuicksaveError, systemCode, untrusted } from '../model/errors.js';
import type { Envelope, OnProgress } from '../model/save.js';
import type { ObjectId, Objects } from '../model/storage.js';
import { clip, shortId } from '../model/text.js';
import { BLOCK_BYTES } from '../store/blocks.js';
import { Malformed } from '../store/shapes.js';
import { type BucketChecks, checkBuckets, listedIn, readEnvelope, requireObjects } from './check.js';
import {
  COPY_AGAIN,
  ENVELOPE_ENTRY,
  firstBytes,
  isEncrypted,
  OBJECT_ENTRY,
  requireModestManifest,
  requireWithin,
} from './layout.js';

const GZIP_MAGIC = Buffer.from([0x1f, 0x8b]);
/** Tar programs pad the end of an archive, but not by this much. */
const MAX_PADDING_BYTES = 4 * BLOCK_BYTES;
/** An export puts each manifest before its content. Another tar program may not, but the rest cannot be told from junk. */
const MAX_UNLISTED_ENTRIES = 20_000;

function damaged(path: string, cause: string): QuicksaveError {
  return new QuicksaveError('damaged', `${path} is damaged: ${cause}.`, COPY_AGAIN);
}

function notASave(path: string, cause: string): QuicksaveError {
  return new QuicksaveError(
    'not-a-save',
    `${path} is not a Quicksave save file: ${cause}.`,
    'Make one with `quicksave export -o task.qsave`.',
  );
}

function requireGzip(path: string): number {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new QuicksaveError('not-found', `There is no file ${path}.`, 'Check the path.');
  if (!stats.isFile()) throw notASave(path, 'it is not a regular file');
  if (stats.size === 0) throw new QuicksaveError('cut-off', `${path} is empty.`, COPY_AGAIN);
  const start = firstBytes(path);
  if (!isEncrypted(path) && !GZIP_MAGIC.subarray(0, start.length).equals(start.subarray(0, 2)))
    throw notASave(path, 'it is not a gzip archive');
  return stats.size;
}

/** Takes tar entries into a draft. No entry's name is ever used as a path. */
class Unpacker {
  envelope: Envelope | null = null;
  readonly objects = new Set<ObjectId>();
  /** Bytes of the archive that the entries so far account for. */
  expectedBytes = 0;
  entries = 0;
  private manifests = new Set<ObjectId>();
  /** What the envelope and the manifests so far refer to. */
  private listed = new Set<ObjectId>();
  private unlisted = 0;
  private readonly longLists: ObjectId[] = [];

  constructor(
    private readonly path: string,
    private readonly into: Objects,
  ) {}

  open(entry: ReadEntry): { write(bytes: Buffer): void; end(): void } {
    const { path } = this;
    const name = entry.path.replace(/^\.\//, '');
    this.expectedBytes += entry.size + 2048;
    if (this.entries++ === 0 && name !== ENVELOPE_ENTRY)
      throw notASave(path, `it does not start with ${ENVELOPE_ENTRY}`);
    requireWithin('objectCount', this.entries, path);
    requireWithin('totalBytes', this.expectedBytes - 1024 * this.entries, path);
    if (this.entries === 1) return this.openEnvelope(entry.size);
    const id = OBJECT_ENTRY.exec(name)?.[1];
    if (!this.listed.has(id ?? '') && ++this.unlisted > MAX_UNLISTED_ENTRIES)
      throw new QuicksaveError(
        'too-large',
        `${path} is past the limit for entries that no list before them names, which is ${MAX_UNLISTED_ENTRIES}.`,
        COPY_AGAIN,
      );
    if (entry.type === 'Directory' && /^objects\/?$/.test(name))
      return { write: () => undefined, end: () => undefined };
    if (id === undefined || entry.type !== 'File' || this.objects.has(id))
      throw untrusted(`it has an entry that no save has, "${clip(name, 200)}"`);
    const builder = this.into.create({ mend: true });
    const end = (): void => {
      if (builder.finish().object !== id) throw damaged(path, `content ${shortId(id)} does not match its checksum`);
      this.objects.add(id);
      if (this.manifests.has(id)) this.readList(id);
    };
    return { write: (bytes) => builder.write(bytes), end };
  }

  /** The whole check needs the content. A long list's shape is checked at once, before all that it names is read. */
  async checkLongLists(buckets: BucketChecks): Promise<void> {
    for (const manifest of this.longLists.splice(0)) {
      const { envelope, into, path } = this;
      const own = buckets.filter(({ name }) => envelope?.buckets[name]?.object === manifest);
      try {
        if (envelope) await checkBuckets(envelope, into, own, path);
      } catch (error) {
        if (error instanceof Malformed) throw error;
      }
    }
  }

  private readList(manifest: ObjectId): void {
    requireModestManifest(this.into, manifest, this.path);
    for (const id of listedIn(this.into, manifest, { subject: this.path, hint: COPY_AGAIN })) this.listed.add(id);
    requireWithin('objectCount', this.listed.size, this.path);
    if (this.listed.size > MAX_UNLISTED_ENTRIES) this.longLists.push(manifest);
  }

  private openEnvelope(size: number): { write(bytes: Buffer): void; end(): void } {
    requireWithin('envelopeBytes', size, this.path);
    const blocks: Buffer[] = [];
    const end = (): void => {
      this.envelope = readEnvelope(Buffer.concat(blocks), this.path, COPY_AGAIN);
      this.manifests = new Set(Object.values(this.envelope.buckets).map(({ object }) => object));
      this.listed = new Set(this.manifests);
      // There are few buckets, so a long list of them is junk too.
      if (this.listed.size > MAX_UNLISTED_ENTRIES) throw untrusted(`its envelope names ${this.listed.size} buckets`);
    };
    return { write: (bytes) => blocks.push(bytes), end };
  }
}

interface Reader {
  onProgress: OnProgress;
  askPassphrase?: AskPassphrase;
}

async function unpack(
  path: string,
  into: Objects,
  buckets: BucketChecks,
  { onProgress, askPassphrase }: Reader,
): Promise<Unpacker> {
  const total = requireGzip(path);
  const unpacker = new Unpacker(path, into);
  const parser = new Parser({ strict: true, brotli: false, zstd: false });
  // The parser calls back from inside `write`, so a fault is kept and thrown once that returns.
  let fault: unknown;
  const guarded =
    <Args extends unknown[]>(step: (...args: Args) => void) =>
    (...args: Args): void => {
      try {
        if (!fault) step(...args);
      } catch (error) {
        fault = error;
      }
    };
  parser.on(
    'error',
    guarded((error: unknown) => {
      throw unpacker.entries === 0
        ? notASave(path, 'it is not a tar archive')
        : damaged(path, `its archive is broken (${messageOf(error)})`);
    }),
  );
  parser.on(
    'ignoredEntry',
    guarded((entry: ReadEntry) => {
      throw untrusted(`it has an entry that no save has, "${clip(entry.path, 200)}"`);
    }),
  );
  parser.on(
    'entry',
    guarded((entry: ReadEntry) => {
      const sink = unpacker.open(entry);
      entry.on('end', guarded(sink.end));
      entry.on('data', guarded(sink.write));
    }),
  );

  const file = createReadStream(path);
  let unpackedBytes = 0;
  const feed = async (blocks: AsyncIterable<Buffer>): Promise<void> => {
    for await (const block of blocks) {
      // The parser would unpack a second layer of gzip by itself, out of reach of the limits.
      if (unpackedBytes === 0 && block[0] === GZIP_MAGIC[0]) fault = notASave(path, 'it has been compressed twice');
      else parser.write(block);
      unpackedBytes += block.length;
      if (unpackedBytes > unpacker.expectedBytes + MAX_PADDING_BYTES)
        fault ??= damaged(path, 'it has data outside its entries');
      guarded(onProgress)({ task: 'Reading the file', done: file.bytesRead, total });
      if (!fault) fault = await unpacker.checkLongLists(buckets).catch((error: unknown) => error);
      if (fault) throw fault;
    }
    parser.end();
  };
  const plain = isEncrypted(path) ? (await import('./decrypt.js')).decrypted(path, file, askPassphrase) : file;
  await pipeline(plain, createGunzip({ chunkSize: BLOCK_BYTES / 4 }), feed).catch((error: unknown) => {
    if (systemCode(error) === 'Z_BUF_ERROR')
      fault = new QuicksaveError(
        'cut-off',
        `${path} is cut off: it ends after ${total} bytes, before its content does.`,
        COPY_AGAIN,
      );
    fault ??= systemCode(error)?.startsWith('Z_')
      ? damaged(path, `it does not decompress (${messageOf(error)})`)
      : error;
  });
  file.destroy();
  if (fault) throw fault;
  return unpacker;
}

/** Reads a save file into a draft and checks all of it. Nothing is written anywhere else. */
export async function readSaveFile(
  path: string,
  objects: Objects,
  buckets: BucketChecks,
  reader: Reader,
): Promise<Envelope> {
  const { envelope, objects: carried } = await unpack(path, objects, buckets, reader);
  if (!envelope) throw notASave(path, `it has no ${ENVELOPE_ENTRY}`);
  await requireObjects(envelope, objects, { subject: path, hint: COPY_AGAIN }, (ids) => {
    const lost = ids.find((id) => !carried.has(id));
    if (lost) throw damaged(path, `content ${shortId(lost)} is missing from it`);
  });
  await checkBuckets(envelope, objects, buckets, path);
  return envelope;
}
