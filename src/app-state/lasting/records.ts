// The values of the custom buckets that no load takes back. Each knows the writes that it follows, so no clock is needed to merge them.
import type { Draft, ObjectId, Schema, Tables } from '../../model/storage.js';
import type { Database } from '../../store/database.js';
import type { Values } from '../values.js';

/** An item's text opens with its namespace, so that one user's items are found without reading everyone's. */
const OPENING = 'substr(json, 1, 200)';

export const RECORDS_SCHEMA: Schema = {
  owner: 'app-records',
  migrations: [
    `CREATE TABLE app_records (
       bucket TEXT NOT NULL, key TEXT NOT NULL, revision TEXT NOT NULL, writes TEXT NOT NULL, version INTEGER, json TEXT,
       PRIMARY KEY (bucket, key, revision));`,
    '-- Gains its spares.',
    `CREATE INDEX app_records_by_opening ON app_records (bucket, ${OPENING})`,
  ],
  spared: ['app_records'],
};

/** Past this the oldest are let go, and a value from before them looks like a rival, and is merged. */
export const MOST_WRITERS = 1000;

/** The last write of each writer that a value follows, and at the end its own. A writer is one opening of a bucket. */
export type Writes = [writer: string, count: number][];

export interface RecordsManifest {
  /** A deleted key has no `value`. */
  records: { bucket: string; key: string; writes: Writes; value: { version: number; object: ObjectId } | null }[];
  /** How many stayed home for their secrets. */
  withheld?: number;
}

export interface RecordRow {
  bucket: string;
  key: string;
  writes: Writes;
  version: number | null;
  json: string | null;
}

const PUT_RECORD = 'INSERT OR IGNORE INTO app_records VALUES (?, ?, ?, ?, ?, ?)';
const revisionOf = (writes: Writes): string => writes.at(-1)?.join('.') ?? '';

export function follows(later: Writes, earlier: Writes): boolean {
  const [writer, count = 0] = earlier.at(-1) ?? [];
  return later.some(([one, reached]) => one === writer && reached >= count);
}

export function recordsWhere(tables: Tables, condition: string, ...values: string[]): RecordRow[] {
  const query = `SELECT bucket, key, writes, version, json FROM app_records WHERE ${condition} ORDER BY bucket, key, revision`;
  return tables
    .all<Omit<RecordRow, 'writes'> & { writes: string }>(query, ...values)
    .map((row) => ({ ...row, writes: JSON.parse(row.writes) as Writes }));
}

export function recordsOpeningWith(tables: Tables, bucket: string, text: string): RecordRow[] {
  const near = `SELECT rowid FROM app_records WHERE bucket = ?
    AND ${OPENING} BETWEEN substr(?, 1, 200) AND substr(?, 1, 200) || char(0x10ffff)`;
  return recordsWhere(tables, `rowid IN (${near}) AND instr(json, ?) = 1`, bucket, text, text, text);
}

export function deletesValue(tables: Tables, { bucket, key, writes, json }: RecordRow): boolean {
  const here = json === null ? recordsWhere(tables, 'bucket = ? AND key = ? AND json IS NOT NULL', bucket, key) : [];
  return here.some((row) => follows(writes, row.writes));
}

/**
 * A value takes the place of those that it follows, and stands beside the others until the application merges them.
 * Gives whether it is new here and has such a rival.
 */
export function joinRecord(
  tables: Tables,
  run: Draft['queue'],
  { bucket, key, writes, version, json }: RecordRow,
): boolean {
  const here = recordsWhere(tables, 'bucket = ? AND key = ?', bucket, key);
  if (here.some((row) => follows(row.writes, writes))) return false;
  for (const row of here.filter((one) => follows(writes, one.writes)))
    run('DELETE FROM app_records WHERE bucket = ? AND key = ? AND revision = ?', bucket, key, revisionOf(row.writes));
  run(PUT_RECORD, bucket, key, revisionOf(writes), JSON.stringify(writes), version, json);
  return json !== null && here.some((row) => row.json !== null && !follows(writes, row.writes));
}

export function lastingValues(store: Database, bucket: string, nextWrite: () => Writes[number]): Values {
  const rowsAt = (key: string): RecordRow[] => recordsWhere(store, 'bucket = ? AND key = ?', bucket, key);
  return {
    keys: () =>
      store
        .all<{ key: string }>(
          'SELECT DISTINCT key FROM app_records WHERE bucket = ? AND json IS NOT NULL ORDER BY key',
          bucket,
        )
        .map(({ key }) => key),
    read: (key) =>
      rowsAt(key).flatMap(({ version, json }) => (version === null || json === null ? [] : { version, json })),
    write(key, value) {
      const [own, known] = [nextWrite(), new Map<string, number>()];
      for (const [writer, count] of rowsAt(key).flatMap((row) => row.writes))
        if (writer !== own[0]) known.set(writer, Math.max(count, known.get(writer) ?? 0));
      const writes = [...known, own].slice(-MOST_WRITERS);
      store.run('DELETE FROM app_records WHERE bucket = ? AND key = ?', bucket, key);
      store.run(
        PUT_RECORD,
        bucket,
        key,
        revisionOf(writes),
        JSON.stringify(writes),
        value?.version ?? null,
        value?.json ?? null,
      );
    },
  };
}
