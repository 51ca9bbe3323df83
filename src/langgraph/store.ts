import { BaseStore, type Operation, type OperationResults, type PutOperation } from '@langchain/langgraph-checkpoint';
import { QuicksaveError } from '../model/errors.js';
import { MEMORY_SCOPES, type MemoryScope } from '../model/memory.js';
import { oneOf, withShelves } from '../project/memory/access.js';
import type { Project } from '../project/project.js';
import type { ProjectSite } from '../project/project-site.js';
import { siteOf } from '../project/site-of.js';
import type { ItemShelf } from './item-shelf.js';
import { fieldsFor, requireText } from './items.js';
import { chooseNamespaces } from './matching.js';

export interface StoreOptions {
  /** Whose memory holds the items: by default the project's, which travels with its saves. */
  scope?: MemoryScope;
}

const isPut = (operation: Operation): operation is PutOperation => 'value' in operation;

function requireNames(operation: Operation): void {
  if ('namespacePrefix' in operation) requireText(operation.namespacePrefix, 'namespace');
  if (!('key' in operation)) return;
  requireText(operation.namespace, 'namespace');
  requireText([operation.key], 'key');
}

/** Null stands for a scope that has no memory yet. */
function answer(items: ItemShelf | null, operation: Exclude<Operation, PutOperation>): unknown {
  if ('key' in operation) return items?.get(operation) ?? null;
  if (!('namespacePrefix' in operation)) return chooseNamespaces(items?.namespaces() ?? [], operation);
  return items?.search(operation) ?? [];
}

/** LangGraph's long-term store. Each item is a durable memory, which is listed, searched, carried and merged as any other. */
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
    const [site, scope] = [this.#site, this.#scope];
    for (const operation of operations) requireNames(operation);
    const writes = operations.filter(isPut).map(({ namespace, key, value }) => ({
      place: { namespace: [...namespace], key },
      fields: value === null ? null : fieldsFor(scope, { namespace, key }, value),
    }));
    const results = await withShelves(
      site,
      async (shelves) => {
        const { ItemShelf } = await import('./item-shelf.js');
        await this.#refuseSecrets(writes.flatMap(({ fields }) => fields?.body ?? []));
        const mirror = writes.length > 0 ? shelves.for(scope) : (await shelves.all()).find((one) => one.holds(scope));
        const items = mirror ? new ItemShelf(shelves, mirror.shelf, scope) : null;
        if (writes.length > 0) {
          await mirror?.change(() => {
            for (const { place, fields } of writes) fields ? items?.put(place, fields) : items?.delete(place);
          });
        }
        return operations.map((operation) => (isPut(operation) ? undefined : answer(items, operation)));
      },
      { needsStore: writes.length > 0 && scope !== 'user' },
    );
    return results as OperationResults<Operations>;
  }

  async #refuseSecrets(bodies: string[]): Promise<void> {
    if (bodies.length === 0) return;
    const secretIn = (await import('../project/memory/secrets.js')).secretFinder(this.#site);
    // With its escapes, the `n` of a line break would run into a key that follows it.
    const secret = bodies.map((body) => secretIn(body) ?? secretIn(body.replace(/\\[nrt]/g, '\n'))).find(Boolean);
    if (secret === undefined) return;
    const hint = 'Store where it is kept instead, such as the name of its variable.';
    throw new QuicksaveError('secret', `An item holds a secret (${secret}), so nothing was stored.`, hint);
  }
}
