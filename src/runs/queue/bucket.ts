import type { LastingBucket } from '../../model/lasting.js';
import { type PortableItem, QUEUE_SCHEMA } from './tables.js';

/** `worktrees` gives the names of those that still exist. */
export function queueBucket(worktrees: () => ReadonlySet<string>): LastingBucket<{ items: PortableItem[] }> {
  return {
    name: 'queue',
    version: 1,
    schema: QUEUE_SCHEMA,
    layers: ['runtime'],
    check: async (manifest) => (await import('./check.js')).checkQueue(manifest),

    async travel(context) {
      const items = (await import('./travel.js')).itemsForTravel(context, worktrees());
      return items.length > 0 ? { manifest: { items } } : null;
    },

    async catchUp(own, others) {
      const later = others.flatMap(({ items }) => items);
      return own && { items: (await import('./merge.js')).furthestItems(own.items, later) };
    },

    async load(arriving, context) {
      return arriving ? { warnings: (await import('./merge.js')).mergeItems(arriving.items, context) } : {};
    },
  };
}
