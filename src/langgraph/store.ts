import { randomBytes } from 'node:crypto';
import {
  BaseStore,
  type Item,
  type Operation,
  type OperationResults,
  type PutOperation,
  type SearchItem,
  type SearchOperation,
} from '@langchain/langgraph-checkpoint';
import { Items, type StoredItem } from '../app-state/lasting/items.js';
import type { Writes } from '../app-state/lasting/records.js';
import { MEMORY_SCOPES, type MemoryScope } from '../model/memory.js';
import { oneOf, withShelves } from '../project/memory/access.js';
import type { Project } from '../project/project.js';
import type { ProjectSite } from '../project/project-site.js';
import { siteOf } from '../project/site-of.js';
import type { Database } from '../store/database.js';
import { exactCopy, requireText } from './items.js';
import { chooseNamespaces, filterFrom, knownPrefix } from './matching.js';
import { scoresOf } from './ranking.js';

export interface StoreOptions {
  /** Whose the items are: by default the project's, which travel with its saves. */
  scope?: MemoryScope;
}

const isPut = (operation: Operation): operation is PutOperation => 'value' in operation;

/** One for each connection, since each item lists its writers, and a server may make a store for every request. */
const writers = new WeakMap<Database, Writes[number]>();

function nextWrite(store: Database): Writes[number] {
  const [name, count] = writers.get(store) ?? [randomBytes(6).toString('hex'), 0];
  writers.set(store, [name, count + 1]);
  return [name, count + 1];
}

function requireNames(operation: Operation): void {
  if ('namespacePrefix' in operation) requireText(operation.namespacePrefix, 'namespace');
  if (!('key' in operation)) return;
  requireText(operation.namespace, 'namespace');
  requireText([operation.key], 'key');
}

function toItem({ namespace, key, value, createdAt, updatedAt }: StoredItem): Item {
  return {
    namespace,
    key,
    value: value as Item['value'],
    createdAt: new Date(createdAt),
    updatedAt: new Date(updatedAt),
  };
}

/** Those that have the query's words come first, best first. The rest follow, oldest first and with no score. */
function search(
  items: Items,
  { namespacePrefix, filter, query, offset = 0, limit = 10 }: SearchOperation,
): SearchItem[] {
  const passes = filterFrom(filter ?? {});
  const found = items.under(namespacePrefix).flatMap(([item]) => (passes(item.value) ? item : []));
  const scores = query?.trim() ? scoresOf(found, query) : [];
  return found
    .map((item, at) => ({ item, score: scores[at] ?? 0 }))
    .sort((a, b) => b.score - a.score)
    .slice(offset, offset + limit)
    .map(({ item, score }) => ({ ...toItem(item), ...(score > 0 && { score }) }));
}

function answer(items: Items, operation: Exclude<Operation, PutOperation>): unknown {
  if ('namespacePrefix' in operation) return search(items, operation);
  if (!('key' in operation))
    return chooseNamespaces(
      items.under(knownPrefix(operation)).map(([{ namespace }]) => namespace),
      operation,
    );
  const item = items.get(operation);
  return item ? toItem(item) : null;
}

/** LangGraph's long-term store. Its items travel and merge with the project's saves, and no coding agent is shown them. */
export class QuicksaveStore extends BaseStore {
  readonly #site: ProjectSite;
  readonly #scope: MemoryScope;

  constructor(project: Project, { scope }: StoreOptions = {}) {
    super();
    this.#site = siteOf(project);
    this.#scope = oneOf('scope', MEMORY_SCOPES, scope) ?? 'project';
  }

  /** The writes go first, all or none, so the reads see them. */
  async batch<Operations extends Operation[]>(operations: Operations): Promise<OperationResults<Operations>> {
    for (const operation of operations) requireNames(operation);
    const writes = operations.filter(isPut).map(exactCopy);
    const results = await this.#using(writes.length > 0, (items, store) => {
      const at = new Date().toISOString();
      if (writes.length > 0)
        store.transaction(() => {
          for (const { value, ...place } of writes) items.write(place, value, at, () => nextWrite(store));
        });
      return operations.map((operation) => (isPut(operation) ? undefined : answer(items, operation)));
    });
    return results as OperationResults<Operations>;
  }

  /** Where two machines changed one item, the values that `get` does not give. They stay until the item is put or deleted. */
  conflicts(): Promise<Item[]> {
    return this.#using(false, (items) => items.under([]).flatMap(([, ...rivals]) => rivals.map(toItem)));
  }

  #using<Result>(willWrite: boolean, use: (items: Items, store: Database) => Result): Promise<Result> {
    const [site, scope] = [this.#site, this.#scope];
    return withShelves(
      site,
      async (shelves) => {
        // Looking at the shelves moves out any items that are still memories.
        const present = (await shelves.all({ isHurried: true })).find((mirror) => mirror.holds(scope));
        const store = (willWrite ? shelves.for(scope) : present)?.shelf.store ?? site.emptyStore();
        return use(new Items(store, scope), store);
      },
      { needsStore: willWrite && scope !== 'user' },
    );
  }
}
