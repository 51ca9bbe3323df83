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

const PATIENCE_MS = 5000;
/** opencode changes only late messages, as when it prunes their output. So a long session costs no more than this many. */
const MESSAGES_WATCHED = 200;
/** In the index, beside the messages. */
const [SESSION, SIZE] = ['#session', '#size'];

export interface Source {
  info: Fields;
  ids: string[];
  stampOf(id: string): string;
  message(id: string): NativeMessage;
}

function noted(index: Database, id: string): { stamp: string; told: string } | undefined {
  return index.get('SELECT stamp, told FROM copied WHERE id = ?', id);
}

function note(index: Database, id: string, stamp: string, told = ''): void {
  index.run('REPLACE INTO copied VALUES (?, ?, ?)', id, stamp, told);
}

function* news({ info, ids, stampOf, message }: Source, copied: Set<string>, index: Database): Generator<Fields> {
  const isChanged = noted(index, SESSION)?.stamp !== JSON.stringify(info);
  if (isChanged) note(index, SESSION, JSON.stringify(info));
  if (isChanged) yield { session: info };
  const present = new Set([SESSION, SIZE, ...ids]);
  const removed = [...copied].filter((id) => !present.has(id));
  for (const id of removed) index.run('DELETE FROM copied WHERE id = ?', id);
  if (removed.length > 0) yield { removed };
  // Counted from the last one copied, which may have been in the middle of a call.
  const firstWatched = ids.findLastIndex((id) => copied.has(id)) - MESSAGES_WATCHED;
  for (const [at, id] of ids.entries()) {
    if (at < firstWatched && copied.has(id)) continue;
    const [earlier, stamp] = [noted(index, id), stampOf(id)];
    if (earlier?.stamp === stamp) continue;
    const now = message(id);
    note(index, id, stamp, JSON.stringify(toldBy(now)));
    yield { ...now, after: ids[at - 1] ?? 'start', told: earlier && JSON.parse(earlier.told) };
  }
  // A revert is understood only after the message that it names.
  if (isChanged && info.revert) yield { session: info };
}

const sizeOf = (path: string): string => String(statSync(path, { throwIfNoEntry: false })?.size);

function update(path: string, source: Source, index: Database): void {
  index.exec('CREATE TABLE IF NOT EXISTS copied (id TEXT PRIMARY KEY, stamp TEXT, told TEXT) WITHOUT ROWID');
  const listed = index.get<{ ids: string }>('SELECT json_group_array(id) AS ids FROM copied');
  const copied = new Set(JSON.parse(listed?.ids ?? '[]') as string[]);
  const size = noted(index, SIZE)?.stamp;
  // Otherwise a writer was killed, or the file was cleared away, or the session was deleted and then restored.
  const isWhole = size === sizeOf(path) && source.ids.some((id) => copied.has(id));
  const target = isWhole ? path : `${path}.partial`;
  if (!isWhole) {
    copied.clear();
    index.exec('DELETE FROM copied');
    rmSync(target, { force: true });
  }
  for (const block of gathered(asLines(news(source, copied, index)))) appendFileSync(target, block, { mode: 0o600 });
  if (!isWhole) renameSync(target, path);
  if (!isWhole || size !== sizeOf(path)) note(index, SIZE, sizeOf(path));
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
