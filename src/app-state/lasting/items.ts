// The items of LangGraph's store. They are an application's data, so they lie in lasting buckets that no agent is shown.
import { MEMORY_SCOPES, type MemoryScope } from '../../model/memory.js';
import { sha256 } from '../../store/blocks.js';
import type { Database } from '../../store/database.js';
import { eraseAfterCommit } from '../../store/erase.js';
import { registerIfNew } from '../registry.js';
import { lastingValues, type RecordRow, recordsOpeningWith, recordsWhere, type Writes } from './records.js';

export interface Place {
  namespace: string[];
  key: string;
}

export interface StoredItem extends Place {
  value: unknown;
  createdAt: string;
  updatedAt: string;
  /** It had lost a conflict when it was a memory. */
  isSetAside?: true;
}

export interface UserItemsManifest {
  records: RecordRow[];
}

export const ITEM_VERSION = 1;

/** The user's lie in the user's own store. */
export const itemBucket = (scope: MemoryScope): string => `quicksave.${scope}-items`;

/** The same on every machine, and the id that it had as a memory. */
export function itemId(scope: MemoryScope, { namespace, key }: Place): string {
  return sha256([JSON.stringify(['langgraph', scope, key, ...namespace])]).slice(0, 24);
}

export function isItem(value: unknown): value is Place & { value: unknown } {
  const { namespace, key, value: inner } = (value ?? {}) as Partial<StoredItem>;
  const isNamespace = Array.isArray(namespace) && namespace.every((label) => typeof label === 'string');
  return isNamespace && typeof key === 'string' && inner !== undefined;
}

/** For messages, since a record's key is only a hash. Null for a record that is no item. */
export function nameOfItem({ bucket, json }: RecordRow): string | null {
  const item: unknown = MEMORY_SCOPES.map(itemBucket).includes(bucket) ? JSON.parse(json ?? 'null') : null;
  return isItem(item) ? [...item.namespace, item.key].join('/') : null;
}

const order = (a = '', b = ''): number => (a < b ? -1 : Number(a > b));

/** Of one item's rival values, the first counts, and is the same on every machine. */
function ranked(rows: readonly RecordRow[]): StoredItem[] {
  const items = rows.map(({ json }) => JSON.parse(json ?? 'null') as StoredItem).filter(isItem);
  return items.sort((a, b) => Number(a.isSetAside ?? 0) - Number(b.isSetAside ?? 0) || order(b.updatedAt, a.updatedAt));
}

export class Items {
  private readonly bucket: string;

  constructor(
    private readonly store: Database,
    private readonly scope: MemoryScope,
  ) {
    this.bucket = itemBucket(scope);
  }

  get(place: Place): StoredItem | undefined {
    return ranked(recordsWhere(this.store, 'bucket = ? AND key = ?', this.bucket, itemId(this.scope, place)))[0];
  }

  /** Each item with its rivals after it, oldest item first. */
  under(prefix: readonly string[]): [StoredItem, ...StoredItem[]][] {
    const opening = `{"namespace":${JSON.stringify(prefix).slice(0, -1)}`;
    const groups = new Map<string, RecordRow[]>();
    for (const row of recordsOpeningWith(this.store, this.bucket, opening))
      groups.set(row.key, [...(groups.get(row.key) ?? []), row]);
    return Array.from(groups.values(), ranked)
      .filter((rivals): rivals is [StoredItem, ...StoredItem[]] => rivals.length > 0)
      .sort(([a], [b]) => order(a.createdAt, b.createdAt));
  }

  /** Call inside a transaction. It replaces every rival, and null deletes. */
  write(place: Place, value: unknown, at: string, nextWrite: () => Writes[number]): void {
    const earlier = this.get(place);
    if (value === null && !earlier) return;
    const json = itemJson({ ...place, value, createdAt: earlier?.createdAt ?? at, updatedAt: at });
    this.register();
    if (value === null) eraseAfterCommit(this.store, 'at gc');
    lastingValues(this.store, this.bucket, nextWrite).write(
      itemId(this.scope, place),
      value === null ? null : { version: ITEM_VERSION, json },
    );
  }

  register(): void {
    if (this.scope !== 'user') registerIfNew(this.store, this.bucket, false, this.scope === 'project');
  }
}

/** The namespace comes first, so that a prefix of it is a prefix of the text. */
export function itemJson({ namespace, key, ...rest }: StoredItem): string {
  return JSON.stringify({ namespace, key, ...rest });
}
