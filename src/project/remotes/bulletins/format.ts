// A bulletin tells a remote of effects at once, without a save. It is small, and takes no lock that a push holds.
import { z } from 'zod';
import { inlineEffectShape } from '../../../effects/check.js';
import type { InlineEffect } from '../../../effects/inline.js';
import type { Signature } from '../../../model/save.js';
import type { PortableItem } from '../../../runs/queue/tables.js';
import { signatureShape } from '../../../store/shapes.js';

export interface Bulletin {
  version: number;
  remote: string;
  key: string;
  effects: InlineEffect[];
  /** The queue's items that were under way. */
  items: PortableItem[];
  /** Saves that the work follows from. */
  follows: string[];
  signature: Signature;
}

export const BULLETIN_VERSION = 1;
export const BULLETINS = 'effects/';
export const BULLETIN_KEY = /^effects\/[0-9a-z]+\/\d{16}-[0-9a-f]{8}$/;

export const bulletinsOf = (writer: string): string => `${BULLETINS}${writer}/`;

export const bulletinShape: z.ZodType<Bulletin> = z.object({
  version: z.int().positive(),
  remote: z.string(),
  key: z.string(),
  effects: z.array(inlineEffectShape),
  // The queue checks these itself.
  items: z.array(z.custom<PortableItem>()),
  follows: z.array(z.string()),
  signature: signatureShape,
});
