// The neutral form inside a save file: a line for the header, then one for each message.
import { z } from 'zod';
import { asLines, recordsIn } from '../../agents/records.js';
import type { Step } from '../../model/step.js';
import type { ObjectBuilder, ObjectRef, Objects } from '../../model/storage.js';
import { gathered } from '../../store/blocks.js';
import { requireShape } from '../../store/shapes.js';
import { type Neutral, toNeutral } from './neutral.js';

const amount = z.int().nonnegative();
const said = { text: z.string(), at: z.string() };
const call = z.object({
  id: z.string(),
  name: z.string(),
  input: z.record(z.string(), z.unknown()),
  output: z.string(),
  isError: z.boolean(),
});
const neutralShape: z.ZodType<Neutral> = z.object({
  isCompacted: z.boolean(),
  omitted: z.object({ reasoning: amount, attachment: amount }),
  messages: z.array(
    z.discriminatedUnion('role', [
      z.object({ role: z.literal('user'), ...said }),
      z.object({ role: z.literal('assistant'), ...said, calls: z.array(call) }),
    ]),
  ),
});

export function neutralLines({ messages, ...header }: Neutral): Iterable<Buffer> {
  return asLines([header, ...messages]);
}

/** Stores the same lines, without holding all of a long conversation at once. */
export function putNeutral(objects: Objects, steps: Iterable<Step>): ObjectRef {
  const starts = new WeakMap<Neutral, ObjectBuilder>();
  const neutral = toNeutral(steps, (settled, from) => {
    const start = starts.get(from) ?? objects.create({ transient: true });
    starts.set(from, start);
    for (const line of asLines(settled)) start.write(line);
  });
  function* lines(): Generator<Buffer> {
    const start = starts.get(neutral)?.finish();
    yield* neutralLines({ ...neutral, messages: [] });
    if (start) yield* objects.read(start.object);
    yield* asLines(neutral.messages);
  }
  return objects.put(gathered(lines()), { transient: true });
}

export function readNeutral(blocks: Iterable<Buffer>): Neutral {
  const [header, ...messages] = recordsIn(blocks);
  return requireShape(neutralShape, { ...header, messages }, 'neutral conversation');
}
