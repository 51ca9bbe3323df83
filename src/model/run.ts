// What Quicksave records of an unattended run. No load takes any of it back.
import type { Budget, Price } from './spend.js';
import { count } from './text.js';

/** In a run's folder. */
export const RUN_REPORT = 'artifacts/report.html';
/** Near the top of every report. */
export const REPORT_MARK = '<meta name="generator" content="Quicksave">';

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
  'denied',
  'outcome',
] as const;

export interface RunFailure {
  at: string;
  kind: (typeof FAILURE_KINDS)[number];
  agent: string | null;
  /** The id in the list of features, or else in the queue. */
  item: string | null;
  message: string;
  /** Of a write that was denied, from the top of the project. */
  path?: string;
}

/** What a person has chosen for a run. It travels, so it holds no right to write, and no command. */
export interface RunSettings extends Partial<Budget> {
  agent?: string;
  /** For that agent, in place of the user's default. */
  model?: string;
  /** The agents that take over, in order. */
  fallback?: readonly string[];
  /** The agent that scores the work, or `person`. By default the one that did it, in a new session. */
  evaluator?: string;
  timeBoxMs?: number;
  watchdogMs?: number;
  retryWaitMs?: number;
  maxReworks?: number;
  price?: Price;
}

export interface Wait {
  /** In a sentence or two. */
  cause: string;
  /** When the next try is due, where that is set. */
  until: string | null;
}

export function describeWait({ cause, until }: Wait): string {
  if (until === null) return cause;
  const when = new Date(until).toLocaleString('en-GB', { dateStyle: 'medium', timeStyle: 'long' });
  return `${cause.replace(/\.?$/, '.')} The next try is due on ${when}.`;
}

/** One stretch of work by one supervisor. */
export interface Sitting extends Budget {
  at: string;
  machine: string;
  agent: string;
  allowsWrites: boolean;
  /** The other folders that it could write. */
  write?: readonly string[];
  /** False once an agent's commands have run outside a sandbox. */
  isConfined?: boolean;
  settings?: RunSettings;
  /** What it is waiting for, or was when it ended. */
  waiting?: Wait | null;
  /** Fingerprints the contract's terms and the rubric, which its agents may not change. */
  terms: string;
  /** The save that it began from. */
  save: string;
  /** Null while it goes on, and for ever if it was cut off. */
  ending: { at: string; outcome: RunOutcome; reason: string; isInterrupted: boolean; save?: string } | null;
}

/** The right to write does not travel, so it is asked for again. */
export function startCommand(folder: string, last?: Pick<Sitting, 'allowsWrites' | 'write'>): string[] {
  const rights = last?.allowsWrites ? ['--allow-writes'] : (last?.write ?? []).flatMap((path) => ['--write', path]);
  return ['quicksave', 'run', 'start', folder || '.', ...rights];
}

export const NOT_CONFINED =
  'It was not confined: commands ran outside a sandbox, so a script could reach the network and the rest of the disk unseen.';

export function progressOf(items: readonly { status: string }[]): string {
  const [done, skipped] = ['done', 'skipped'].map((wanted) => items.filter(({ status }) => status === wanted).length);
  return `${done} of ${count(items.length, 'item')} done${skipped ? `, ${skipped} skipped` : ''}`;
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
  /** Null where the contract has no verify commands. A failure has its command, and the end of the output. */
  verify: { passed: boolean; exitCode: number | null; log: string; command?: string; output?: string } | null;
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
  /** What the run's journal calls the item at hand. */
  item: 'QUICKSAVE_RUN_ITEM',
  /** `doer` or `evaluator`. */
  role: 'QUICKSAVE_RUN_ROLE',
  /** Set where nothing but the guard keeps the agent's commands to the open folders. */
  plainCommands: 'QUICKSAVE_RUN_PLAIN_COMMANDS',
} as const;

/** Why the run that this process works for does not allow effects of these kinds. Null if it does, or there is none. */
export function refusalInRun(kinds: readonly string[]): string | null {
  const allowed = process.env[RUN_VARIABLES.effects]?.split(',');
  const forbidden = allowed && !allowed.includes('all') && kinds.find((kind) => !allowed.includes(kind));
  return forbidden
    ? `Quicksave stopped this: the contract of this unattended run allows no outside effect of the kind "${forbidden}". Do not look for another way. Note it under Blockers in progress.md, and do the rest.`
    : null;
}
