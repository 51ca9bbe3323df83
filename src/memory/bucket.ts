import type { LastingBucket } from '../model/lasting.js';
import type { Shelves } from './shelves.js';
import { MEMORY_SCHEMA } from './tables.js';
import type { MemoryManifest } from './travel/manifest.js';

/** What has been learnt, which outlives a rewind. */
export function memoryBucket(shelves: () => Promise<Shelves>): LastingBucket<MemoryManifest> {
  return {
    name: 'memory',
    version: 1,
    schema: MEMORY_SCHEMA,
    layers: ['memory'],
    check: async (manifest) => (await import('./travel/check.js')).checkMemories(manifest),
    travel: async ({ userMemory, secrets }) =>
      (await import('./travel/pack.js')).packMemories(await shelves(), userMemory, secrets),
    catchUp: async (own, others) => (await import('./travel/arrive.js')).newestMemories(own, others),
    merge: async (arriving, { dryRun }) =>
      (await import('./travel/arrive.js')).receiveMemories(await shelves(), arriving, dryRun),
  };
}
