import type { LastingBucket } from '../../model/lasting.js';
import { type PortableItem, QUEUE_SCHEMA } from './tables.js';

export const queueBucket: LastingBucket<{ items: PortableItem[] }> = {
  name: 'queue',
  version: 1,
  schema: QUEUE_SCHEMA,
  layers: ['runtime'],
  check: async (manifest) => (await import('./check.js')).checkQueue(manifest),

  async travel(context) {
    const items = (await import('./travel.js')).itemsForTravel(context);
    return items.length > 0 ? { manifest: { items } } : null;
  },

  async load(arriving, context) {
    if (arriving) (await import('./travel.js')).mergeItems(arriving.items, context);
    return {};
  },
};
