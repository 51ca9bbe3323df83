// The values of the custom buckets that rewind. Each worktree has its own, as it has its own files.
import type { CaptureContext, Captured } from '../../model/bucket.js';
import type { ObjectId, Objects, Schema, Tables } from '../../model/storage.js';
import { sha256 } from '../../store/blocks.js';
import type { Database } from '../../store/database.js';
import { REGISTRY_TABLE } from '../registry.js';
import type { StoredValue, Values } from '../values.js';

export const STATE_SCHEMA: Schema = {
  owner: 'app-state',
  migrations: [
    `${REGISTRY_TABLE}
     CREATE TABLE app_values (
       worktree TEXT NOT NULL, bucket TEXT NOT NULL, key TEXT NOT NULL, version INTEGER NOT NULL, object TEXT NOT NULL,
       json TEXT NOT NULL, PRIMARY KEY (worktree, bucket, key));
     CREATE TABLE app_withheld (worktree TEXT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (worktree, id));`,
    'CREATE TABLE app_origin (id TEXT NOT NULL); INSERT INTO app_origin VALUES (lower(hex(randomblob(8))));',
    '-- Gains its spares.',
  ],
  spared: ['app_buckets', 'app_values'],
  // A rebuilt store has drawn an id of its own, which stands only where the old one is lost.
  afterSalvage: 'DELETE FROM app_origin WHERE rowid < (SELECT max(rowid) FROM app_origin)',
};

export interface SavedValue {
  id: string;
  bucket: string;
  key: string;
  version: number;
  object: ObjectId;
}

export interface StateManifest {
  values: SavedValue[];
  /** The ids of values, and of whole buckets, that did not travel. They are passed on, so that no load takes their absence for a deletion. */
  withheld: string[];
}

export const idOf = ({ bucket, key }: Pick<SavedValue, 'bucket' | 'key'>): string =>
  sha256([`${bucket}\n${key}`]).slice(0, 24);

const WHOLE = 'all-';
const startFor = (bucket: string): string => `${WHOLE}${idOf({ bucket, key: '' })}-`;

/** It names the store that kept the bucket home, since only that one can make up for what is missing. */
export function idOfBucket(tables: Tables, bucket: string): string {
  return startFor(bucket) + tables.get<{ id: string }>('SELECT id FROM app_origin')?.id;
}

/** Without a bucket, whether it is the id of any. */
export function isOfBucket(id: string, bucket?: string): boolean {
  return id.startsWith(bucket === undefined ? WHOLE : startFor(bucket));
}

const AT_KEY = 'FROM app_values WHERE worktree = ? AND bucket = ? AND key = ?';
export const DELETE_VALUE = `DELETE ${AT_KEY}`;
export const PUT_VALUE = 'INSERT OR REPLACE INTO app_values VALUES (?, ?, ?, ?, ?, ?)';

/** `objects` only names a value. It is stored as an object when a save first holds it. */
export function rewindingValues(store: Database, objects: Objects, worktree: string, bucket: string): Values {
  return {
    keys: () =>
      store
        .all<{ key: string }>(
          'SELECT key FROM app_values WHERE worktree = ? AND bucket = ? ORDER BY key',
          worktree,
          bucket,
        )
        .map(({ key }) => key),
    read: (key) => store.all<StoredValue>(`SELECT version, json ${AT_KEY}`, worktree, bucket, key),
    write(key, value) {
      store.run('DELETE FROM app_withheld WHERE worktree = ? AND id = ?', worktree, idOf({ bucket, key }));
      if (!value) return void store.run(DELETE_VALUE, worktree, bucket, key);
      const { object } = objects.put([Buffer.from(value.json)], { transient: true });
      store.run(PUT_VALUE, worktree, bucket, key, value.version, object, value.json);
    },
  };
}

export function captureState({
  draft,
  worktree,
  parents,
}: CaptureContext<StateManifest>): Captured<StateManifest> | null {
  const query = 'SELECT bucket, key, version, object FROM app_values WHERE worktree = ? ORDER BY bucket, key';
  const values = draft.all<Omit<SavedValue, 'id'>>(query, worktree).map((row) => ({ id: idOf(row), ...row }));
  const withheld = draft
    .all<{ id: string }>('SELECT id FROM app_withheld WHERE worktree = ? ORDER BY id', worktree)
    .map(({ id }) => id);
  if (values.length + withheld.length + parents.length === 0) return null;
  for (const { bucket, key } of values.filter(({ object }) => !draft.objects.has(object)))
    for (const { json } of draft.all<StoredValue>(`SELECT json ${AT_KEY}`, worktree, bucket, key))
      draft.objects.put([Buffer.from(json)]);
  const isNews = (): boolean => JSON.stringify(values) !== JSON.stringify(parents[0]?.manifest.values ?? []);
  return { manifest: { values, withheld }, summary: {}, skipped: [], marks: [], warnings: [], isNews };
}
