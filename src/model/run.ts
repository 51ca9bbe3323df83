// What Quicksave records of an unattended run. No load takes any of it back.
import type { Budget } from './spend.js';

/** In a run's folder. */
export const RUN_REPORT = 'artifacts/report.html';

export const RUN_OUTCOMES = ['completed', 'partial', 'failed'] as const;

export type RunOutcome = (typeof RUN_OUTCOMES)[number];

export const FAILURE_KINDS = [
  'agent',
  'watchdog',
  'blocked',
  'folder',
  'effect',
  'read-only',
  'contract',
  'time-box',
  'budget',
  'evaluator',
  'verdict',
  'error',
  'lease',
] as const;

export interface RunFailure {
  at: string;
  kind: (typeof FAILURE_KINDS)[number];
  agent: string | null;
  /** The id in the list of features, or else in the queue. */
  item: string | null;
  message: string;
}

/** One stretch of work by one supervisor. */
export interface Sitting extends Budget {
  at: string;
  machine: string;
  agent: string;
  allowsWrites: boolean;
  /** Fingerprints the contract's terms and the rubric, which its agents may not change. */
  terms: string;
  /** The save that it began from. */
  save: string;
  /** Null while it goes on, and for ever if it was cut off. */
  ending: { at: string; outcome: RunOutcome; reason: string; isInterrupted: boolean } | null;
}

export interface AxisScore {
  axis: string;
  weight: number;
  /** From 0 to 1. */
  score: number;
  evidence: string;
}

export interface Verdict {
  at: string;
  passed: boolean;
  /** Null where the verify commands failed, and so nobody was asked. */
  score: number | null;
  threshold: number;
  scores: AxisScore[];
  findings: string[];
  /** `person`, or an agent and its session. */
  reviewer: string;
  /** Null where the contract has no verify commands. */
  verify: { passed: boolean; exitCode: number | null; log: string } | null;
  /** The save that was judged, and a fingerprint of the work in it. */
  save: string;
  state: string;
}

/** The variables by which a supervised agent's hooks and commands know of its run. */
export const RUN_VARIABLES = {
  /** The run's folder, from the top of the project. */
  folder: 'QUICKSAVE_RUN',
  /** The kinds of outside effect that it may have, separated by commas. */
  effects: 'QUICKSAVE_RUN_EFFECTS',
  /** `doer` or `evaluator`. */
  role: 'QUICKSAVE_RUN_ROLE',
} as const;

/** Why the run that this process works for does not allow effects of these kinds. Null if it does, or there is none. */
export function refusalInRun(kinds: readonly string[]): string | null {
  const allowed = process.env[RUN_VARIABLES.effects]?.split(',');
  const forbidden = allowed && !allowed.includes('all') && kinds.find((kind) => !allowed.includes(kind));
  return forbidden
    ? `Quicksave stopped this: the contract of this unattended run allows no outside effect of the kind "${forbidden}". Do not look for another way. Note it under Blockers in progress.md, and do the rest.`
    : null;
}
