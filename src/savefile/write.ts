import { createWriteStream, openSync, renameSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { Encrypter } from 'age-encryption';
import { Header } from 'tar/header';
import { QuicksaveError } from '../model/errors.js';
import type { Envelope, OnProgress } from '../model/save.js';
import type { Objects } from '../model/storage.js';
import { gathered, metered } from '../store/blocks.js';
import { objectsOfSave } from '../store/envelope.js';
import { requireOutputFolder, syncFolder } from '../store/new-file.js';
import { gzipped } from './gzip.js';
import {
  ENVELOPE_ENTRY,
  looksLikeSaveFile,
  objectEntry,
  requireFewValues,
  requireModestManifest,
  requireWithin,
} from './layout.js';

const TAR_BLOCK_BYTES = 512;

interface Entry {
  path: string;
  size: number;
  read(): Iterable<Buffer>;
}

function* tarBlocks(entries: Entry[], mtime: Date): Generator<Buffer> {
  for (const { path, size, read } of entries) {
    const header = Buffer.alloc(TAR_BLOCK_BYTES);
    new Header({ path, size, mtime, mode: 0o600, uid: 0, gid: 0, type: 'File' }).encode(header);
    yield header;
    yield* read();
    yield Buffer.alloc((TAR_BLOCK_BYTES - (size % TAR_BLOCK_BYTES)) % TAR_BLOCK_BYTES);
  }
  yield Buffer.alloc(2 * TAR_BLOCK_BYTES);
}

/** A slip in `-o` must not cost the user a file. */
export function requireWritable(path: string): void {
  requireOutputFolder(path);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || (stats.isFile() && (stats.size === 0 || /\.qsave(\.age)?$/i.test(path) || looksLikeSaveFile(path))))
    return;
  throw new QuicksaveError(
    'in-the-way',
    `${path} exists and is not a save file.`,
    'Give -o another name, such as task.qsave.',
  );
}

/** The file appears whole or not at all. Returns its size. */
export async function writeSaveFile(
  path: string,
  envelope: Envelope,
  objects: Objects,
  onProgress: OnProgress,
  encrypter: Encrypter | null,
): Promise<number> {
  const envelopeBytes = Buffer.from(`${JSON.stringify(envelope, null, 2)}\n`);
  const entries: Entry[] = [
    { path: ENVELOPE_ENTRY, size: envelopeBytes.length, read: () => [envelopeBytes] },
    ...Array.from(objectsOfSave(objects, envelope), (id) => ({
      path: objectEntry(id),
      size: objects.size(id),
      read: () => objects.read(id),
    })),
  ];
  const total = entries.reduce((sum, { size }) => sum + size + 2 * TAR_BLOCK_BYTES, 0);
  // The reader's limits, so that no file is written that could not be loaded.
  requireWithin('envelopeBytes', envelopeBytes.length, path);
  requireFewValues([envelopeBytes], path);
  requireWithin('objectCount', entries.length, path);
  requireWithin('totalBytes', total, path);
  for (const { object } of Object.values(envelope.buckets)) requireModestManifest(objects, object, path);

  const partial = join(dirname(path), `.${basename(path, '.qsave')}.qsave.partial`);
  const blocks = metered(gathered(tarBlocks(entries, new Date(envelope.timestamp))), (done) =>
    onProgress({ task: 'Writing the file', done, total }),
  );
  try {
    rmSync(partial, { force: true });
    const gzip = Readable.from(gzipped(blocks), { highWaterMark: 1 });
    const content = (await encrypter?.encrypt(Readable.toWeb(gzip) as ReadableStream<Uint8Array>)) ?? gzip;
    // Left to the stream, the file could be made after an early failure had been cleared up.
    const fd = openSync(partial, 'wx', 0o600);
    await pipeline(content, createWriteStream(partial, { fd, flush: true }));
    renameSync(partial, path);
    syncFolder(dirname(path));
  } finally {
    rmSync(partial, { force: true });
  }
  return statSync(path).size;
}
