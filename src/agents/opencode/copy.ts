// Keeps a session as a file of lines that only grows. A line is one of:
//   { session }                    the session's own fields, again whenever they change
//   { info, parts, after, told? }  a message, again whenever it changes. `told` is what of it earlier lines had.
//   { removed }                    the ids of messages that a revert has deleted
import { appendFileSync, existsSync, renameSync, rmSync, statSync } from 'node:fs';
import { QuicksaveError } from '../../model/errors.js';
import { gathered } from '../../store/blocks.js';
import { Database } from '../../store/database.js';
import { asLines, type Fields } from '../records.js';
import { makeRoomFor } from '../transcript-copy.js';
import { toldBy } from './decoder.js';
import type { NativeMessage } from './document.js';
import type { MessageStamp } from './rows.js';

const PATIENCE_MS = 5000;
/** In the index, beside the messages. */
const [SESSION, SIZE] = ['#session', '#size'];

export interface Source {
  info: Fields;
  stamps: MessageStamp[];
  message(id: string): NativeMessage;
}

interface Copied extends MessageStamp {
  told: string;
}

function note(index: Database, id: string, stamp: string, told = ''): void {
  index.run('REPLACE INTO copied VALUES (?, ?, ?)', id, stamp, told);
}

function* news({ info, stamps, message }: Source, copied: Map<string, Copied>, index: Database): Generator<Fields> {
  if (copied.get(SESSION)?.stamp !== JSON.stringify(info)) {
    note(index, SESSION, JSON.stringify(info));
    yield { session: info };
  }
  const present = new Set([SESSION, SIZE, ...stamps.map(({ id }) => id)]);
  const removed = [...copied.keys()].filter((id) => !present.has(id));
  for (const id of removed) index.run('DELETE FROM copied WHERE id = ?', id);
  if (removed.length > 0) yield { removed };
  for (const [at, { id, stamp }] of stamps.entries()) {
    const earlier = copied.get(id);
    if (earlier?.stamp === stamp) continue;
    const now = message(id);
    note(index, id, stamp, JSON.stringify(toldBy(now)));
    yield { ...now, after: stamps[at - 1]?.id ?? 'start', told: earlier && JSON.parse(earlier.told) };
  }
}

const sizeOf = (path: string): string => String(statSync(path, { throwIfNoEntry: false })?.size);

function update(path: string, source: Source, index: Database): void {
  index.exec('CREATE TABLE IF NOT EXISTS copied (id TEXT PRIMARY KEY, stamp TEXT, told TEXT) WITHOUT ROWID');
  const copied = new Map(index.all<Copied>('SELECT * FROM copied').map((row) => [row.id, row]));
  // A writer was killed, or the file was cleared away, or the session was deleted and then restored.
  const isWhole = copied.get(SIZE)?.stamp === sizeOf(path) && source.stamps.some(({ id }) => copied.has(id));
  const target = isWhole ? path : `${path}.partial`;
  if (!isWhole) {
    copied.clear();
    index.exec('DELETE FROM copied');
    rmSync(target, { force: true });
  }
  for (const block of gathered(asLines(news(source, copied, index)))) appendFileSync(target, block, { mode: 0o600 });
  if (!isWhole) renameSync(target, path);
  if (copied.get(SIZE)?.stamp !== sizeOf(path)) note(index, SIZE, sizeOf(path));
}

/**
 * An index beside the copy says what it holds, and its lock lets one process write at a time. `read` is called under
 * that lock, so that an older state is never written after a newer one.
 */
export function updateCopy(path: string, read: (copy: (source: Source) => void) => void, mayMend = true): void {
  if (!existsSync(path)) makeRoomFor(path);
  const index = new Database(`${path}.index`, PATIENCE_MS);
  try {
    index.exec('PRAGMA synchronous = OFF');
    index.transaction(() => read((source) => update(path, source, index)));
  } catch (error) {
    if (!mayMend || !(error instanceof QuicksaveError) || error.code !== 'damaged') throw error;
    rmSync(index.path, { force: true });
    updateCopy(path, read, false);
  } finally {
    index.close();
  }
}
