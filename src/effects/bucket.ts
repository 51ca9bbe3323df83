import type { LastingBucket } from '../model/lasting.js';
import type { EffectsManifest } from './manifest.js';
import { EFFECT_SCHEMA } from './tables.js';

/** The ledger of what was done to the outside world, which does not rewind. */
export const effectsBucket: LastingBucket<EffectsManifest> = {
  name: 'effects',
  version: 1,
  schema: EFFECT_SCHEMA,
  layers: ['effects'],
  check: async (manifest) => (await import('./check.js')).checkEffects(manifest),
  async travel(context) {
    const manifest = (await import('./travel.js')).ledgerForTravel(context);
    return manifest && { manifest };
  },
  catchUp: async (own, others, save) => (await import('./travel.js')).joinLedgers(own, others, save.timestamp),
  load: async (arriving, context) => (await import('./travel.js')).loadLedger(arriving, context),

  saved(saveId, beganAt, { draft, worktree }) {
    const update = 'UPDATE effects SET save_id = ? WHERE worktree = ? AND save_id IS NULL AND ended_at <= ?';
    draft.queue(update, saveId, worktree, beganAt);
  },

  objects: ({ draft }) =>
    draft
      .all<{ stdout: string; stderr: string }>('SELECT stdout, stderr FROM effects WHERE stdout IS NOT NULL')
      .flatMap(({ stdout, stderr }) => [stdout, stderr]),
};
