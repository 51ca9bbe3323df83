import type { EffectKind } from './action.js';

export const EFFECT_STATES = ['done', 'failed', 'in-doubt'] as const;

export type EffectState = (typeof EFFECT_STATES)[number];

/** The `result` of one that a run held back. */
export const HELD_BACK = 'The remote could not be told, so it never ran.';

/** One occurrence of something done to the outside world. */
export interface Effect {
  id: string;
  command: string;
  /** `in-doubt` from the moment that it is about to run until its outcome is known. */
  state: EffectState;
  kind: EffectKind;
  target: string;
  /** Equal for occurrences that send the same thing to the same place. */
  fingerprint: string;
  /** The end of what it printed, or why there is no outcome. */
  result: string | null;
  session: { agent: string; id: string } | null;
  /** For `once`. */
  key: string | null;
  exitCode: number | null;
  startedAt: string;
  /** Null while it may still be running. */
  endedAt: string | null;
}
