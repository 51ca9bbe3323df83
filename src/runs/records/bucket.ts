import type { LastingBucket } from '../../model/lasting.js';
import { RUN_RECORD_SCHEMA, type RunRecordsManifest } from './tables.js';

/** What runs have spent and how they fared, which like the effects does not rewind. */
export const runRecordsBucket: LastingBucket<RunRecordsManifest> = {
  name: 'run-records',
  version: 1,
  schema: RUN_RECORD_SCHEMA,
  layers: ['effects'],
  check: async (manifest) => (await import('./check.js')).checkRunRecords(manifest),

  async travel(context) {
    const manifest = (await import('./travel.js')).recordsForTravel(context);
    return manifest.runs.length > 0 ? { manifest } : null;
  },

  async catchUp(own, others) {
    const later = others.flatMap(({ records }) => records).filter(({ run }) => own?.runs.includes(run));
    return own && { ...own, records: [...own.records, ...later] };
  },

  async load(arriving, context) {
    if (arriving) (await import('./travel.js')).mergeRecords(arriving, context);
    return {};
  },
};
