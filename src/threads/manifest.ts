import type { ObjectRef } from '../model/storage.js';

/** Each log is JSON lines, in the order they were stored, so that one more step only adds to its end. */
export interface CarriedThread {
  id: string;
  name: string;
  pieces: ObjectRef;
  checkpoints: ObjectRef;
  writes: ObjectRef;
}

export interface ThreadsManifest {
  threads: CarriedThread[];
  /** The ids of threads that were deleted. */
  deleted: string[];
  /** The saves of checkpoints whose files are those of the save that carries them. */
  sameFiles: string[];
}

/** Pieces are named by their line, from 0: the hash of one that was redacted would give a short secret away. */
export type CarriedPiece = { text: string } | { base64: string } | { kind: 'l' | 'r' | 'f'; parts: number[] };
