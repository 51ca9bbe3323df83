// Which saves stay. It decides from envelopes alone, and deletes nothing.
import type { Envelope } from '../model/save.js';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

/** Up to each age, the newest autosave of every step stays. */
const RING = [
  { upToMs: DAY_MS, stepMs: 0 },
  { upToMs: 7 * DAY_MS, stepMs: HOUR_MS },
  { upToMs: 90 * DAY_MS, stepMs: DAY_MS },
  { upToMs: Number.POSITIVE_INFINITY, stepMs: 7 * DAY_MS },
];

/** These may hold the only copy of what a command went on to delete. */
const DESTRUCTIVE_KEPT_MS = 30 * DAY_MS;

/** No cap takes a save that is younger, or that a destructive command ran on more lately. */
const FLOOR_MS = { any: DAY_MS, endangered: 7 * DAY_MS };

/** Under the cap, a precious save counts as this much newer: ahead of its neighbours, but in the end behind today's turns. */
export const PRECIOUS_LEAD_MS = 7 * DAY_MS;

export interface Candidate {
  envelope: Envelope;
  imported: boolean;
  /** It was pulled and never loaded, and a later save follows from it. */
  isPassedOver: boolean;
  /** Null for a save from before worktrees were noted, or from a file. */
  worktree: string | null;
  /** When a destructive command last ran on its files. */
  endangeredAt: string | null;
}

/**
 * `always` never expires, nor does `recent` yet. `precious` and `wanted` stay while there is room.
 * `spare` goes, unless it is a safety save with work of its own.
 */
export type Standing = 'always' | 'recent' | 'precious' | 'wanted' | 'spare';

/** `saves` is newest first. `named` has the ids that a slot, a head or an undo needs, and `worktrees` those that still exist. */
export function standings(
  saves: readonly Candidate[],
  named: ReadonlySet<string>,
  worktrees: ReadonlySet<string>,
  now: number,
  /** These stay whatever their age, so that a project left for a month still rewinds turn by turn. */
  newestKept: number,
): Map<string, Standing> {
  const counts = new Map<string, number>();
  const rank = (...group: unknown[]): number => {
    const key = group.join(' ');
    counts.set(key, (counts.get(key) ?? 0) + 1);
    return counts.get(key) ?? 0;
  };
  const standingOf = ({ envelope, imported, isPassedOver, worktree, endangeredAt }: Candidate): Standing => {
    const { metadata, timestamp } = envelope;
    const { id, kind, summary } = metadata;
    const ageMs = now - Date.parse(timestamp);
    const stepMs = RING.find(({ upToMs }) => ageMs < upToMs)?.stepMs ?? 0;
    const isLastPass = summary.check?.passed && rank('passed', worktree) === 1;
    const place = rank('newest', worktree);
    const isInRing = stepMs === 0 || rank('step', worktree, stepMs, Math.floor(Date.parse(timestamp) / stepMs)) === 1;
    // The agent deletes old transcripts, and then a session's last save is the only copy.
    const isLastOfSession = summary.session && rank('session', summary.session.id) === 1;
    const isRemoved = worktree !== null && !worktrees.has(worktree);
    const endangeredMs = endangeredAt === null ? Number.POSITIVE_INFINITY : now - Date.parse(endangeredAt);
    if (kind === 'manual' || (imported && !isPassedOver) || named.has(id) || (isLastPass && !isRemoved))
      return 'always';
    if ((ageMs < FLOOR_MS.any && !isPassedOver) || endangeredMs < FLOOR_MS.endangered) return 'recent';
    if (endangeredMs < DESTRUCTIVE_KEPT_MS || isLastOfSession || isLastPass || (isRemoved && place === 1))
      return 'precious';
    return isInRing || (place <= newestKept && !isRemoved) ? 'wanted' : 'spare';
  };
  return new Map(saves.map((save) => [save.envelope.metadata.id, standingOf(save)]));
}
