// A save file is a gzipped tar: `envelope.json`, then `objects/<id>` for each manifest and file.
// An encrypted one is that, inside age.
import { constants, gunzipSync } from 'node:zlib';
import { QuicksaveError } from '../model/errors.js';
import { countMarks } from '../model/json-size.js';
import { SAVE_FILE_LIMITS } from '../model/limits.js';
import type { ObjectId, Objects } from '../model/storage.js';
import { formatBytes } from '../model/text.js';
import { readBlocks } from '../store/blocks.js';

export const COPY_AGAIN = 'Nothing was changed. Copy the file again, or export it again where it was made.';
export const ENVELOPE_ENTRY = 'envelope.json';
export const OBJECT_ENTRY = /^objects\/([0-9a-f]{64})$/;

export function objectEntry(id: string): string {
  return `objects/${id}`;
}

export function firstBytes(path: string): Buffer {
  const [block = Buffer.alloc(0)] = readBlocks(path, 1024);
  return block;
}

export function isEncrypted(path: string): boolean {
  return /^(age-encryption\.org\/|\s*-----BEGIN AGE)/.test(new TextDecoder().decode(firstBytes(path)));
}

export function looksLikeSaveFile(path: string): boolean {
  try {
    return gunzipSync(firstBytes(path), { finishFlush: constants.Z_SYNC_FLUSH })
      .toString('latin1')
      .startsWith(`${ENVELOPE_ENTRY}\0`);
  } catch {
    return false;
  }
}

export function requireWithin(
  limit: Exclude<keyof typeof SAVE_FILE_LIMITS, 'gitObjectBytes'>,
  amount: number,
  file: string,
): void {
  const most = SAVE_FILE_LIMITS[limit];
  if (amount <= most) return;
  const what = {
    envelopeBytes: 'an envelope',
    manifestBytes: 'a list of files',
    jsonValues: 'values in one list',
    totalBytes: 'content',
    objectCount: 'files',
  }[limit];
  const message = `${file} is past the limit for ${what} in a save file, which is ${limit.endsWith('Bytes') ? formatBytes(most) : most}.`;
  throw new QuicksaveError('too-large', message, 'Export less: leave out --full, or ignore the large files.');
}

export function requireFewValues(blocks: Iterable<Buffer>, file: string): void {
  let values = 0;
  for (const block of blocks) {
    values += countMarks(block, '{[,', SAVE_FILE_LIMITS.jsonValues);
    requireWithin('jsonValues', values, file);
  }
}

export function requireModestManifest(objects: Objects, manifest: ObjectId, file: string): void {
  requireWithin('manifestBytes', objects.size(manifest), file);
  requireFewValues(objects.read(manifest), file);
}
