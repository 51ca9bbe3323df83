// Only code that reads a save file imports this, since loading zod would slow every save.
import { z } from 'zod';
import { QuicksaveError } from '../model/errors.js';

export const objectIdShape = z.string().regex(/^[0-9a-f]{64}$/);
export const leftOutShape = z.object({ path: z.string(), reason: z.string() });
export const signatureShape = z.object({ machine: z.string().max(300), key: z.string().max(100), value: z.string() });

export class Malformed extends QuicksaveError {}

/** Checks the value and returns that same value, so that keys this build does not know are kept. */
export function requireShape<Value>(shape: z.ZodType<Value>, value: unknown, what: string): Value {
  const [issue] = shape.safeParse(value).error?.issues ?? [];
  if (!issue) return value as Value;
  const message = `The save's ${what} is malformed at ${issue.path.join('.') || 'the top'}: ${issue.message}.`;
  throw new Malformed('damaged', message, 'Export the save again where it was made.');
}
