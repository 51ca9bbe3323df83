import { QuicksaveError } from '../model/errors.js';
import type { Tables } from '../model/storage.js';
import { count } from '../model/text.js';
import { partIds } from './pieces.js';
import { type ThreadReader, threadsWhere } from './reader.js';
import { piecesIn } from './records.js';

function unreadableCheckpoints(reader: ThreadReader): number {
  // Before the pieces, since a graph may be adding to the thread.
  const [checkpoints, writes] = [reader.checkpoints(), reader.writes()];
  const sound = new Set<string>();
  for (const id of reader.pieceIds()) {
    try {
      if (partIds(id, reader.dataOf([id])[0] as Buffer).every((part) => sound.has(part))) sound.add(id);
    } catch (error) {
      if (!(error instanceof QuicksaveError && error.kind === 'damaged')) throw error;
    }
  }
  return new Set([
    ...checkpoints.filter(({ state }) => !piecesIn(state).every((id) => sound.has(id))).map(({ id }) => id),
    ...writes.filter(({ piece }) => !sound.has(piece)).map(({ checkpoint }) => checkpoint),
  ]).size;
}

/** Reads back every byte of every thread. */
export function verifyThreads(tables: Tables): string[] {
  return threadsWhere(tables, 'true').flatMap((reader) => {
    const lost = unreadableCheckpoints(reader);
    return lost > 0
      ? `The thread "${reader.thread.name}" is damaged: ${count(lost, 'checkpoint')} cannot be read.`
      : [];
  });
}
