import type { SqlValue, Tables } from '../model/storage.js';
import { damagedThread, idFor, kindOf, type Piece, partIds } from './pieces.js';
import type { CheckpointRecord, WriteRecord } from './records.js';

export interface Thread {
  number: number;
  /** Random, and the same on every machine. A thread that is deleted and begun again under its name has a new one. */
  id: string;
  /** What the graph calls it. */
  name: string;
}

export interface CheckpointQuery {
  thread?: string;
  namespace?: string;
  id?: string;
  before?: string;
}

const CHECKPOINT_AS_JSON = `json_object('namespace', namespace, 'id', id, 'parent', parent, 'state', json(state),
  'save', save_id, 'rewinds', json(iif(rewinds, 'true', 'false')))`;
const WRITE_COLUMNS = 'namespace, checkpoint, task, position, path, channel, type, piece, revision';

export function threadsWhere(tables: Tables, condition: string, ...values: SqlValue[]): ThreadReader[] {
  return tables
    .all<Thread>(`SELECT number, id, name FROM threads WHERE ${condition} ORDER BY number`, ...values)
    .map((thread) => new ThreadReader(tables, thread));
}

/** Newest first. */
export function findCheckpoints(
  tables: Tables,
  { thread, namespace, id, before }: CheckpointQuery,
): { thread: string; namespace: string; id: string }[] {
  const eraOfBefore = 'coalesce((SELECT max(era) FROM thread_checkpoints WHERE thread = t.number AND id = ?4), t.era)';
  return tables.all(
    `WITH chosen AS MATERIALIZED (
       SELECT number, name, iif(?4 IS NULL, NULL, ${eraOfBefore}) AS last_era FROM threads t
       WHERE ${thread === undefined ? '?1 IS NULL' : 'name = ?1'})
     SELECT name AS thread, namespace, id FROM chosen JOIN thread_checkpoints ON thread = number
     WHERE namespace = coalesce(?2, namespace) AND id = coalesce(?3, id) AND (?4 IS NULL OR (era, id) < (last_era, ?4))
     ORDER BY ${thread === undefined ? '' : 'era DESC,'} id DESC`,
    ...[thread, namespace, id, before].map((value) => value ?? null),
  );
}

export class ThreadReader {
  constructor(
    private readonly tables: Tables,
    readonly thread: Thread,
  ) {}

  /** Without an id, the latest. */
  checkpoint(namespace: string, id?: string): CheckpointRecord | undefined {
    return id === undefined
      ? this.checkpoints('AND namespace = ? ORDER BY era DESC, id DESC LIMIT 1', namespace)[0]
      : this.checkpoints('AND namespace = ? AND id = ?', namespace, id)[0];
  }

  checkpoints(clause = 'ORDER BY rowid', ...values: SqlValue[]): CheckpointRecord[] {
    const query = `SELECT ${CHECKPOINT_AS_JSON} AS json FROM thread_checkpoints WHERE thread = ? ${clause}`;
    return this.tables
      .all<{ json: string }>(query, this.thread.number, ...values)
      .map(({ json }) => JSON.parse(json) as CheckpointRecord);
  }

  /** In the order that a graph applies them. */
  writesTo(namespace: string, checkpoint: string): WriteRecord[] {
    return this.writes('AND namespace = ? AND checkpoint = ? ORDER BY path, task, position', namespace, checkpoint);
  }

  writes(clause = 'ORDER BY rowid', ...values: SqlValue[]): WriteRecord[] {
    const query = `SELECT ${WRITE_COLUMNS} FROM thread_writes WHERE thread = ? ${clause}`;
    return this.tables.all(query, this.thread.number, ...values);
  }

  hasPiece(id: string): boolean {
    const query = 'SELECT 1 FROM thread_pieces WHERE thread = ? AND id = ?';
    return this.tables.get(query, this.thread.number, id) !== undefined;
  }

  /** Each comes after its parts. */
  pieceIds(): string[] {
    return this.tables
      .all<{ id: string }>('SELECT id FROM thread_pieces WHERE thread = ? ORDER BY rowid', this.thread.number)
      .map(({ id }) => id);
  }

  /** The data of each, checked against its id. */
  dataOf(ids: readonly string[]): Buffer[] {
    // The driver takes longer over each row than SQLite takes to join them all.
    const { sizes = '', joined = null } =
      this.tables.get<{ sizes: string | null; joined: Uint8Array | null }>(
        `SELECT group_concat(length(data)) AS sizes, CAST(group_concat(data, '') AS BLOB) AS joined
         FROM json_each(?2) wanted CROSS JOIN thread_pieces piece ON thread = ?1 AND piece.id = wanted.value`,
        this.thread.number,
        JSON.stringify(ids),
      ) ?? {};
    const all = joined ? Buffer.from(joined.buffer, joined.byteOffset, joined.length) : Buffer.alloc(0);
    const lengths = sizes?.split(',') ?? [];
    let end = 0;
    return ids.map((id, index) => {
      const start = end;
      end += Number(lengths[index]);
      const data = all.subarray(start, end);
      if (idFor(kindOf(id), data) !== id) throw damagedThread(this.thread.name);
      return data;
    });
  }

  /** Reads these pieces and all that they are made of, a level at a time. */
  pieces(tops: readonly string[]): (id: string) => Piece {
    const found = new Map<string, Piece>();
    const unlinked: [Piece, string[]][] = [];
    for (let level = [...new Set(tops)]; level.length > 0; ) {
      const below = this.dataOf(level).flatMap((data, index) => {
        const piece: Piece = { id: level[index] as string, data, parts: [] };
        const parts = partIds(piece.id, data);
        found.set(piece.id, piece);
        if (parts.length > 0) unlinked.push([piece, parts]);
        return parts;
      });
      level = [...new Set(below)].filter((id) => !found.has(id));
    }
    const pieceNamed = (id: string): Piece => found.get(id) as Piece;
    for (const [piece, parts] of unlinked) piece.parts = parts.map(pieceNamed);
    return pieceNamed;
  }
}
