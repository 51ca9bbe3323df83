import type { ObjectRef } from '../model/storage.js';
import type { PortableEffect } from './tables.js';

/** The ledger as it travels. */
export interface EffectsManifest {
  effects: (PortableEffect & { output?: { stdout: ObjectRef; stderr: ObjectRef } })[];
  /** The ids of those that the save knows nothing of. */
  since: string[];
}
