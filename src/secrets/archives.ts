// Opens gzip and zip, which is also what Office documents and Java archives are, so that their content can be searched.
import { constants, gunzipSync, inflateRawSync } from 'node:zlib';
import { MIB } from '../model/limits.js';

/** Packed or unpacked. */
export const MAX_ARCHIVE_BYTES = 256 * MIB;
const ZIP_ENTRY = Buffer.from('PK\x03\x04', 'latin1');
const [HEADER_BYTES, DEFLATED] = [30, 8];

const isGzip = (start: Buffer): boolean => start[0] === 0x1f && start[1] === 0x8b;
export const isArchive = (start: Buffer): boolean => isGzip(start) || start.subarray(0, 4).equals(ZIP_ENTRY);

function unpacked(unpack: typeof gunzipSync, bytes: Buffer, room: number): Buffer {
  try {
    return unpack(bytes, { maxOutputLength: room, finishFlush: constants.Z_SYNC_FLUSH });
  } catch {
    // Encrypted, damaged or too large: nothing can be read from it.
    return Buffer.alloc(0);
  }
}

/** The compressed members. A gzip file's one member has no name. */
export function* membersOf(archive: Buffer): Generator<{ name: string; bytes: Buffer }> {
  if (isGzip(archive)) return yield { name: '', bytes: unpacked(gunzipSync, archive, MAX_ARCHIVE_BYTES) };
  let room = MAX_ARCHIVE_BYTES;
  for (
    let at = 0;
    at !== -1 && at + HEADER_BYTES < archive.length && room > 0;
    at = archive.indexOf(ZIP_ENTRY, at + 1)
  ) {
    if (archive.readUInt16LE(at + 8) !== DEFLATED) continue;
    const nameEnd = at + HEADER_BYTES + archive.readUInt16LE(at + 26);
    const bytes = unpacked(inflateRawSync, archive.subarray(nameEnd + archive.readUInt16LE(at + 28)), room);
    room -= bytes.length;
    yield { name: archive.toString('utf8', at + HEADER_BYTES, nameEnd), bytes };
  }
}
