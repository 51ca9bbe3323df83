// What the last prune left: one lane that holds all that was live, in place of the packs that it covers.
import { z } from 'zod';
import { laneShape, packNumberShape } from './pointer.js';
import { Register } from './register.js';
import { type Remote, RemoteDamage } from './remote.js';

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

/** A damaged record counts as none, or no push could mend the remote and no prune replace it. */
export async function readBase(remote: Remote): Promise<{ number: number; base?: Base; fault?: RemoteDamage }> {
  const register = baseOf(remote);
  try {
    const version = await register.read();
    return { number: version?.number ?? 0, base: version?.value };
  } catch (error) {
    if (!(error instanceof RemoteDamage)) throw error;
    const fault = new RemoteDamage(remote.subject, error.flaw, 'Run `quicksave remote prune` to write it afresh.');
    return { number: await register.top(), fault };
  }
}
