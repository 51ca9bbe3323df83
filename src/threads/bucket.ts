import type { LastingBucket } from '../model/lasting.js';
import type { Envelope } from '../model/save.js';
import type { ThreadsManifest } from './manifest.js';
import { THREAD_SCHEMA } from './tables.js';

/** The checkpoints of graphs. Going back in a thread forks it, so no load takes any away. */
export function threadsBucket(envelopeOf: (saveId: string) => Envelope | undefined): LastingBucket<ThreadsManifest> {
  return {
    name: 'threads',
    version: 1,
    schema: THREAD_SCHEMA,
    layers: ['runtime', 'continuity'],
    check: async (manifest, objects) => (await import('./check.js')).checkThreads(manifest, objects),

    async travel(context) {
      if (!context.draft.get('SELECT 1 FROM threads UNION ALL SELECT 1 FROM deleted_threads')) return null;
      return (await import('./pack.js')).packThreads(context, envelopeOf);
    },

    load: async (arriving, context) =>
      arriving ? { warnings: (await import('./arrive.js')).mergeThreads(arriving, context) } : {},

    verify: async ({ draft }) => (await import('./verify.js')).verifyThreads(draft),

    saves: ({ draft }) =>
      draft
        .all<{ id: string }>('SELECT DISTINCT save_id AS id FROM thread_checkpoints WHERE save_id IS NOT NULL')
        .map(({ id }) => id),

    bytes: ({ draft }) =>
      draft.get<{ bytes: number }>(
        `SELECT (SELECT total(length(data) + 2 * length(id)) FROM thread_pieces)
           + (SELECT total(length(state) + 4 * length(id)) FROM thread_checkpoints)
           + (SELECT total(2 * length(checkpoint || task) + length(path || channel || piece)) FROM thread_writes) AS bytes`,
      )?.bytes ?? 0,
  };
}
