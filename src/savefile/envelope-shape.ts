import { z } from 'zod';
import { ENVELOPE_MAGIC, type Envelope, type Trigger } from '../model/save.js';
import { leftOutShape, objectIdShape, signatureShape } from '../store/shapes.js';

const saveId = z.string().regex(/^[0-9a-f]{24}$/);
const amount = z.int().nonnegative();
const text = z.string().nullable();

export const envelopeShape: z.ZodType<Envelope> = z.object({
  magic: z.literal(ENVELOPE_MAGIC),
  schemaVersion: z.int().positive(),
  timestamp: z.iso.datetime(),
  checksum: z.string(),
  metadata: z.object({
    id: saveId,
    parents: z.array(saveId),
    kind: z.enum(['manual', 'auto', 'safety']),
    trigger: z.custom<Trigger>((value) => typeof value === 'string').optional(),
    slot: text,
    message: text,
    machine: z.string(),
    marks: z.array(z.string()),
    skipped: z.array(leftOutShape),
    summary: z.object({
      session: z.object({ agent: z.string(), id: z.string(), turns: amount }).nullish(),
      prompt: text.optional(),
      workspace: z.object({ branch: text, commit: text, changedFiles: amount }).nullish(),
      check: z.object({ runner: z.string(), passed: z.boolean() }).nullish(),
    }),
    travel: z.object({ layers: z.array(z.string()), withheld: amount, redactions: amount }).optional(),
  }),
  buckets: z.record(
    z.string().regex(/^[a-z][\w.-]*$/i),
    z.object({ version: z.int().positive(), object: objectIdShape, portable: z.boolean().optional() }),
  ),
  ancestry: z.record(saveId, z.array(saveId)).optional(),
  signature: signatureShape.optional(),
});
