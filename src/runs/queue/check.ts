import { z } from 'zod';
import { MAX_PROMPT_LENGTH, QUEUE_STATES } from '../../model/queue.js';
import { requireShape } from '../../store/shapes.js';
import type { PortableItem } from './tables.js';

// A redaction's marker is longer than the secret was.
const text = z.string().max(30 * MAX_PROMPT_LENGTH);
const id = z.string().regex(/^[0-9a-f]{24}$/);
const amount = z.int().nonnegative();

const itemShape: z.ZodType<PortableItem> = z.object({
  id,
  prompt: text,
  key: text.nullable(),
  priority: z.int(),
  run: text.nullable(),
  state: z.enum(QUEUE_STATES).exclude(['claimed', 'running']),
  attempts: amount,
  failures: amount,
  maxAttempts: amount,
  addedAt: z.iso.datetime(),
  startedAt: z.iso.datetime().nullable(),
  save: id.nullable(),
  // It becomes an argument of the agent's command.
  session: z.object({ agent: text, id: z.string().regex(/^\w[\w.-]{0,199}$/) }).nullable(),
  result: text.nullable(),
  round: amount,
  revision: amount,
});

export function checkQueue(value: unknown): void {
  requireShape(z.object({ items: z.array(itemShape) }), value, 'queue');
}
