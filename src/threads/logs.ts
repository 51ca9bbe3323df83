// The logs of a thread in a save file.
import { QuicksaveError } from '../model/errors.js';
import type { ObjectRef, Objects } from '../model/storage.js';
import { splitLines } from '../store/lines.js';
import type { CarriedPiece } from './manifest.js';
import { MAX_VALUE_BYTES } from './pieces.js';

export function malformed(problem: string): QuicksaveError {
  const message = `The save's list of threads is malformed: ${problem}.`;
  return new QuicksaveError('damaged', message, 'Export the save again where it was made.');
}

/** Undefined unless it is JSON. */
function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The one or more JSON values in a text piece, read as a serialiser would read them. Undefined for other bytes. */
export function valuesIn(data: Buffer): unknown {
  return parsed(`[${new TextDecoder().decode(data)}]`);
}

export function bytesOf(piece: Exclude<CarriedPiece, { kind: string }>): Buffer {
  return 'text' in piece ? Buffer.from(piece.text) : Buffer.from(piece.base64, 'base64');
}

export function* linesOf<Line>(objects: Objects, { object }: ObjectRef): Generator<Line> {
  let [held, heldBytes] = [[] as Buffer[], 0];
  for (const { bytes, ended } of splitLines(objects.read(object))) {
    held.push(bytes);
    heldBytes += bytes.length;
    // Escapes can double a piece.
    if (heldBytes > 3 * MAX_VALUE_BYTES) throw malformed('a line is too long');
    if (!ended) continue;
    yield parsed(Buffer.concat(held).toString()) as Line;
    [held, heldBytes] = [[], 0];
  }
  if (held.length > 0) throw malformed('a log is cut off');
}
