import type { Effect } from '../../model/effect.js';
import type { QueueItem } from '../../model/queue.js';
import type { RunSettings } from '../../model/run.js';
import type { NewEntry, TraceEntry } from '../../model/trace.js';
import type { Review } from '../../runs/review/scores.js';
import type { RunEvent } from '../../runs/run.js';
import type { RunDetails, RunStatus } from '../../runs/status.js';
import type { Grants } from '../../runs/supervisor/limits.js';

export interface RunInitOptions {
  /** By default, the start of the objective. */
  title?: string;
  objective?: string;
  items?: readonly string[];
  /** A Markdown list, whose items follow those. */
  list?: string;
  /** Commands that exit with 0 only when the objective is met. */
  verify?: readonly string[];
  /** The kinds of outside effect that the contract allows. */
  effects?: readonly string[];
  owner?: string;
  mode?: string;
  /** By default, from the folder's name. */
  runId?: string;
  /** Fills the gaps in a folder that is there already. Nothing is overwritten. */
  force?: boolean;
}

export interface RunCheck {
  /** As it was given. */
  dir: string;
  ok: boolean;
  warnings: string[];
  failures: string[];
}

/** A run's folder, named from the folder that the project was opened in. It may lie outside any project. */
export interface RunFolders {
  /** Ends with a check. */
  init(dir: string, options: RunInitOptions): Promise<RunCheck & { created: string[] }>;
  trace(dir: string, entry: Omit<NewEntry, 'actor'> & { actor?: string }): Promise<{ file: string; entry: TraceEntry }>;
  /** The three files that are enough to carry on from. */
  resume(dir: string): Promise<{ dir: string; files: { name: string; text: string }[] }>;
  check(dir: string): Promise<RunCheck>;
  /** Makes and checks a run in a temporary folder. */
  selfCheck(): Promise<Pick<RunCheck, 'ok' | 'failures'>>;
}

interface RunOptions extends Omit<RunSettings, 'maxReworks' | 'fallback' | 'evaluator'> {
  /** Stops the agent, saves, and ends the sitting. */
  signal?: AbortSignal;
  onEvent?(event: RunEvent): void;
  /** With an authority: carries on even without the save that another machine left the run at. */
  takeOver?: boolean;
}

export interface RunStartOptions extends RunOptions, RunSettings, Partial<Grants> {
  /** Does nothing unless the last sitting was cut off, got a signal, or ended while it was waiting. */
  ifInterrupted?: boolean;
  /** A shell command to run when the sitting has ended. */
  onEnd?: string;
  /** Is asked before an agent may run commands outside a sandbox. Without it, the agent may. */
  confirm?(question: string): Promise<boolean>;
}

/** With `scores`, a person is the reviewer. */
export interface RunEvaluateOptions extends RunOptions, Partial<Review> {}

export interface RunListing {
  /** From the top of the project. */
  folder: string;
  title: string;
  tracedAt: string | null;
}

export interface Runs extends RunFolders {
  /** Resolves when the sitting has ended, however that was. */
  start(dir: string, options?: RunStartOptions): Promise<RunStatus>;
  evaluate(dir: string, options?: RunEvaluateOptions): Promise<RunStatus>;
  /** By default of the active run. */
  status(dir?: string): Promise<RunStatus>;
  /** Resolves when its supervisor, if it has one, has stopped the agent and saved. */
  stop(dir?: string): Promise<RunStatus>;
  details(dir: string): Promise<RunDetails>;
  /** The runs in this worktree, the most recently traced first. */
  list(): Promise<RunListing[]>;
}

export interface QueueAddOptions {
  /** A run's folder. */
  run?: string;
  key?: string;
  priority?: number;
  maxAttempts?: number;
}

/** Once another worker may have the item, all but `release` fail with `lease-lost`. */
export interface QueueClaim {
  /** With `attempts` above 0 it was begun before: carry on from its `save`, and mind the `effects`. */
  item: QueueItem;
  /** What was done to the outside world since it was first started, in the worktree of its last attempt. */
  effects: Effect[];
  /** Call this before the first step of the work. */
  start(): Promise<QueueItem>;
  heartbeat(): Promise<QueueItem>;
  complete(result?: string): Promise<QueueItem>;
  /** Takes whatever was thrown, and keeps its message. */
  fail(error: unknown): Promise<QueueItem>;
  release(): Promise<void>;
}

export interface WorkQueue {
  add(prompt: string, options?: QueueAddOptions): Promise<QueueItem & { isNew: boolean }>;
  /** Oldest first. */
  list(): Promise<QueueItem[]>;
  /** Takes an id, the start of one, or a key. */
  rm(id: string): Promise<QueueItem>;
  /** Takes the next item that belongs to no run, or gives null. */
  claim(options?: { leaseMs?: number }): Promise<QueueClaim | null>;
}
