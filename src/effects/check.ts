import { z } from 'zod';
import { EFFECT_KINDS } from '../model/action.js';
import { EFFECT_STATES } from '../model/effect.js';
import { objectIdShape, requireShape } from '../store/shapes.js';
import type { EffectsManifest } from './manifest.js';

const id = z.string().regex(/^[0-9a-f]{24}$/);
const text = z.string().max(100_000);
const stored = z.object({ object: objectIdShape, size: z.int().nonnegative() });

const effectShape = z.object({
  id,
  command: text,
  state: z.enum(EFFECT_STATES),
  kind: z.enum(EFFECT_KINDS),
  target: text,
  fingerprint: text,
  intent: text,
  result: text.nullable(),
  session: z.object({ agent: text, id: text }).nullable(),
  key: text.nullable(),
  exitCode: z.int().nullable(),
  startedAt: z.iso.datetime(),
  endedAt: z.iso.datetime().nullable(),
  ran: z.boolean(),
});

export const inlineEffectShape = z.object({
  effect: effectShape,
  output: z.object({ stdout: z.string(), stderr: z.string() }).optional(),
});

const manifestShape: z.ZodType<EffectsManifest> = z.object({
  effects: z.array(effectShape.extend({ output: z.object({ stdout: stored, stderr: stored }).optional() })),
  since: z.array(id),
});

export function checkEffects(value: unknown): void {
  requireShape(manifestShape, value, 'list of effects');
}
