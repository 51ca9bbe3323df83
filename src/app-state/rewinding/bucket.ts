import type { Bucket } from '../../model/bucket.js';
import type { Database } from '../../store/database.js';
import type { StateJournal } from './load.js';
import { captureState, STATE_SCHEMA, type StateManifest } from './state.js';

/** All the custom buckets that rewind. They go with the files. */
export function appStateBucket(store: () => Database): Bucket<StateManifest, StateJournal> {
  return {
    name: 'app-state',
    version: 1,
    schema: STATE_SCHEMA,
    layers: ['workspace'],
    part: 'files',
    empty: { values: [], withheld: [] },
    capture: async (context) => captureState(context),
    check: async (manifest, objects) => (await import('../check.js')).checkState(manifest, objects),
    travel: async (manifest, context) => (await import('./travel.js')).stateForTravel(manifest, context),
    planLoad: async (manifest, context) => (await import('./load.js')).planStateLoad(manifest, context),
    async apply(journal, context) {
      (await import('./load.js')).applyStateLoad(store(), journal, context);
      return {};
    },
    describe: () => ({}),
  };
}
