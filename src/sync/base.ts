// What the last prune left: one lane that holds all that was live, in place of the packs that it covers.
import { z } from 'zod';
import { laneShape, packNumberShape } from './pointer.js';
import { Register } from './register.js';
import type { Remote } from './remote.js';

const baseShape = z.object({
  lane: laneShape,
  last: packNumberShape,
  /** The packs of each lane up to this number are no longer needed. */
  covers: z.record(laneShape, packNumberShape),
  /** A hash of the states that it holds. */
  holds: z.string(),
});

export type Base = z.infer<typeof baseShape>;

export const baseOf = (remote: Remote): Register<Base> => new Register(remote, 'base/', baseShape);
