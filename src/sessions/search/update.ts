import { createHash } from 'node:crypto';
import { closeSync, fstatSync, openSync } from 'node:fs';
import { deflateRawSync } from 'node:zlib';
import { type SessionFormat, TRANSCRIPT } from '../../model/agent.js';
import type { OnProgress } from '../../model/save.js';
import type { ObjectRef, Objects } from '../../model/storage.js';
import { headOf, tailOf } from '../../model/text.js';
import type { Passage } from '../../model/turn.js';
import { metered, readRange } from '../../store/blocks.js';
import type { Database } from '../../store/database.js';
import { splitLines } from '../../store/lines.js';
import { indexable } from '../../store/search-terms.js';
import { edgesOf } from '../growing-files.js';

/** One transcript: the agent's own file, or else the store's copy. */
export interface Source {
  adapter: SessionFormat;
  session: string;
  name: string;
  at: { path: string } | ObjectRef;
}

interface Cursor {
  id: number;
  size: number;
  edges: string;
  state: string;
  bytes: number;
}

const MAX_PASSAGE_LENGTH = 200_000;
/** A search is no evidence for the next one: neither the command, nor what it printed. */
const OWN_COMMAND = /^\w+: (cd [^;&\n]+(&&|;) *)?(npx )?quicksave (search|brief)\b/;
const OWN_OUTPUT = /^Quicksave found |^\[\s+\{\s+"session": "[^"]*",\s+"turn": /;

function addPassage(index: Database, source: number, { turn, kind, text: whole, at }: Passage): void {
  if (kind === 'output' && OWN_OUTPUT.test(whole)) return;
  if (kind === 'call' && OWN_COMMAND.test(whole)) return;
  const half = MAX_PASSAGE_LENGTH / 2;
  const text = whole.length > MAX_PASSAGE_LENGTH ? `${headOf(whole, half)}\n${tailOf(whole, half)}` : whole;
  const hash = createHash('sha256').update(text).digest().subarray(0, 12);
  let id = index.get<{ id: number }>('SELECT id FROM texts WHERE hash = ?', hash)?.id;
  if (id === undefined) {
    id =
      index.get<{ id: number }>('INSERT INTO texts VALUES (NULL, ?, ?) RETURNING id', hash, deflateRawSync(text))?.id ??
      0;
    index.run('INSERT INTO words (rowid, text) VALUES (?, ?)', id, indexable(text));
  }
  index.run('INSERT OR IGNORE INTO passages VALUES (?, ?, ?, ?, ?)', id, source, turn, kind, at);
}

function dropSources(index: Database, ids: number[]): void {
  if (ids.length === 0) return;
  const list = JSON.stringify(ids);
  index.run('DELETE FROM passages WHERE source IN (SELECT value FROM json_each(?))', list);
  index.run('DELETE FROM sources WHERE id IN (SELECT value FROM json_each(?))', list);
  index.exec(`DELETE FROM words WHERE rowid IN (SELECT id FROM texts WHERE id NOT IN (SELECT text FROM passages));
    DELETE FROM texts WHERE id NOT IN (SELECT text FROM passages)`);
}

/** Reads on from `cursor`, or from the start without one. A line with no ending waits for the next time. */
function readOn(
  index: Database,
  { adapter, session, name }: Source,
  cursor: Cursor | undefined,
  file: { size: number; edges: string; blocks: Iterable<Buffer> },
): void {
  const insert = `INSERT INTO sources VALUES (NULL, ?, ?, ?, 0, '', '', 0) RETURNING id`;
  const id = cursor?.id ?? index.get<{ id: number }>(insert, adapter.name, session, name)?.id ?? 0;
  const reader = adapter.reader({ passage: (passage) => addPassage(index, id, passage) }, cursor?.state);
  let [bytes, seen] = [cursor?.bytes ?? 0, cursor?.bytes ?? 0];
  let state: string | undefined;
  for (const line of splitLines(file.blocks)) {
    seen += line.bytes.length;
    if (line.ended) bytes = seen;
    // It may be whole all the same, and to index it twice does no harm.
    else if (!line.overlong) state = reader.checkpoint(() => []);
    if (!line.overlong) reader.line(line.bytes);
  }
  index.run(
    'UPDATE sources SET size = ?, edges = ?, reader_state = ?, reader_bytes = ? WHERE id = ?',
    ...[file.size, file.edges, state ?? reader.checkpoint(() => []), bytes, id],
  );
}

function update(index: Database, source: Source, objects: Objects, onProgress: OnProgress): void {
  const cursor = index.get<Cursor>(
    'SELECT id, size, edges, reader_state AS state, reader_bytes AS bytes FROM sources WHERE agent = ? AND session = ? AND name = ?',
    ...[source.adapter.name, source.session, source.name],
  );
  const shown = (blocks: Iterable<Buffer>, total: number): Iterable<Buffer> =>
    metered(blocks, (done) => onProgress({ task: 'Indexing a conversation', done, total }));
  if ('object' in source.at) {
    const { object, size } = source.at;
    if (cursor?.size === size) return;
    if (cursor) dropSources(index, [cursor.id]);
    readOn(index, source, undefined, { size, edges: object, blocks: shown(objects.read(object), size) });
    return;
  }
  const fd = openSync(source.at.path, 'r');
  try {
    const { size, mtimeMs } = fstatSync(fd);
    if (cursor?.size === size && cursor.edges.endsWith(` ${mtimeMs}`)) return;
    const kept = cursor && size > cursor.size && cursor.edges.startsWith(edgesOf(fd, cursor.size)) ? cursor : undefined;
    if (cursor && !kept) dropSources(index, [cursor.id]);
    const blocks = shown(readRange(fd, kept?.bytes ?? 0, size), size - (kept?.bytes ?? 0));
    readOn(index, source, kept, { size, edges: `${edgesOf(fd, size)} ${mtimeMs}`, blocks });
  } finally {
    closeSync(fd);
  }
}

/** Drops what is no longer among `sources`. */
export function pruneIndex(index: Database, sources: readonly Source[]): void {
  const wanted = new Set(sources.map(({ adapter, session, name }) => `${adapter.name} ${session} ${name}`));
  const rows = index.all<{ id: number; key: string }>(
    `SELECT id, agent || ' ' || session || ' ' || name AS key FROM sources`,
  );
  const gone = rows.filter(({ key }) => !wanted.has(key)).map(({ id }) => id);
  if (gone.length > 0) index.transaction(() => dropSources(index, gone));
}

/** A transaction a transcript, so that a search that is stopped keeps what it has done. */
export function updateIndex(
  index: Database,
  sources: readonly Source[],
  objects: Objects,
  onProgress: OnProgress,
): void {
  pruneIndex(index, sources);
  const mainFirst = sources.toSorted((a, b) => Number(b.name === TRANSCRIPT) - Number(a.name === TRANSCRIPT));
  for (const source of mainFirst) index.transaction(() => update(index, source, objects, onProgress));
}
