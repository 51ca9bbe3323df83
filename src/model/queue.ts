/** `claimed` and `running` have a holder. One whose holder has gone is `queued` again, or if it had begun, `interrupted`. */
export const QUEUE_STATES = ['queued', 'claimed', 'running', 'interrupted', 'done', 'failed', 'removed'] as const;

export type QueueState = (typeof QUEUE_STATES)[number];

export const MAX_PROMPT_LENGTH = 100_000;
export const MAX_KEY_LENGTH = 200;

export interface QueueItem {
  id: string;
  prompt: string;
  /** Adding the same key again adds nothing. */
  key: string | null;
  /** Higher goes first. */
  priority: number;
  /** The folder of the run that it belongs to. */
  run: string | null;
  state: QueueState;
  /** How often it has been started, and how many of those ended in an error or with their holder's death. */
  attempts: number;
  failures: number;
  /** With this many failures it is `failed`. */
  maxAttempts: number;
  addedAt: string;
  /** When it was first started. */
  startedAt: string | null;
  /** The save from which its last attempt began or, once it is done, the one that holds its work. */
  save: string | null;
  session: { agent: string; id: string } | null;
  /** What came of it, or the last error. */
  result: string | null;
  holder: { machine: string; pid: number; leaseUntil: string } | null;
}
