import type { LastingBucket } from '../../model/lasting.js';
import { RECORDS_SCHEMA, type RecordsManifest } from './records.js';

/** All the custom buckets that do not rewind. They go with memory. */
export const appRecordsBucket: LastingBucket<RecordsManifest> = {
  name: 'app-records',
  version: 1,
  schema: RECORDS_SCHEMA,
  layers: ['memory'],
  check: async (manifest, objects) => (await import('../check.js')).checkRecords(manifest, objects),
  travel: async ({ draft, secrets }) => (await import('./travel.js')).recordsForTravel(draft, secrets),
  catchUp: async (own, others) => ({
    ...own,
    ...(await import('./travel.js')).newestRecords([own ?? [], others].flat()),
  }),
  async load(arriving, { draft }) {
    return arriving ? { warnings: (await import('./travel.js')).loadRecords(arriving, draft) } : {};
  },
};
