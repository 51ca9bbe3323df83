// The neutral form inside a save file: a line for the header, then one for each message.
import { z } from 'zod';
import { asLines, recordsIn } from '../../agents/records.js';
import { requireShape } from '../../store/shapes.js';
import type { Neutral } from './neutral.js';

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

export function readNeutral(blocks: Iterable<Buffer>): Neutral {
  const [header, ...messages] = recordsIn(blocks);
  return requireShape(neutralShape, { ...header, messages }, 'neutral conversation');
}
