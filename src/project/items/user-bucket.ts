import type { UserItemsManifest } from '../../app-state/lasting/items.js';
import type { LastingBucket } from '../../model/lasting.js';
import type { ProjectShelves } from '../memory/shelves.js';

/** The items that a user's projects share. They are in the user's store, and go where user memories do. */
export function userItemsBucket(shelves: () => Promise<ProjectShelves>): LastingBucket<UserItemsManifest> {
  return {
    name: 'user-items',
    version: 1,
    schema: { owner: 'user-items', migrations: [] },
    layers: ['memory'],
    check: async (manifest) => (await import('./travel.js')).checkUserItems(manifest),
    travel: async ({ userMemory, secrets }) =>
      userMemory ? (await import('./travel.js')).packUserItems(await shelves(), secrets) : null,
    merge: async (arriving, { dryRun }) =>
      (await import('./travel.js')).mergeUserItems(await shelves(), arriving, dryRun),
  };
}
