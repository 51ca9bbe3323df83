import { setTimeout as sleep } from 'node:timers/promises';
import { QuicksaveError } from '../../model/errors.js';

/** All that Quicksave asks of a remote. A key is lower-case letters, digits and dashes, in parts joined by slashes. */
export interface Backend {
  /** Null if there is no such key. */
  get(key: string): Promise<Buffer | null>;
  /** The keys at any depth under a prefix that ends in a slash, in any order. */
  list(prefix: string): Promise<string[]>;
  /** The value appears whole or not at all. False if the key was taken. */
  putIfAbsent(key: string, bytes: Buffer): Promise<boolean>;
  /** A key that is not there is no fault. */
  delete(key: string): Promise<void>;
  close(): Promise<void>;
  /** As `list`, with each value's length, where the storage tells that. */
  sizes?(prefix: string): Promise<Map<string, number>>;
  /**
   * Where each request costs a connection: in one step, puts the entries and deletes the lower keys beside `entry`.
   * False if a key is taken, or those beside it have changed.
   */
  replace?(entry: Entry, along: readonly Entry[]): Promise<boolean>;
  /** The refs of the git repository at `url`, if that is this one and they have been listed anyway. */
  gitRefs?(url: string): Promise<ReadonlyMap<string, string> | null>;
}

export type Entry = readonly [key: string, bytes: Buffer];

export interface Target {
  /** With its password, so never to be shown. */
  url: string;
  /** How messages name the remote. */
  subject: string;
  /** The project, whose git settings a git remote uses. */
  root: string;
  /** How long the other side may stay silent. */
  patienceMs: number;
  /** False where nobody is there to be asked for a password. */
  mayPrompt?: boolean;
  /** Whether the caller relies on only one of two writers winning a key. */
  needsOneWinner?: boolean;
  /** See `RemoteRow`. */
  isSettled?: boolean;
  /** For whatever a backend keeps between uses. The caller holds its lock. */
  cacheFolder?: string;
}

const SLOWEST_BYTES_A_MS = 20;
const ATTEMPTS = 6;

/** For a request whose progress cannot be watched. */
export function patienceFor({ patienceMs }: Target, bytes: number): number {
  return Math.ceil(patienceMs + bytes / SLOWEST_BYTES_A_MS);
}

/** A failure that may pass. */
export class Passing extends QuicksaveError {}

export function unreachable({ subject }: Target, cause: string): Passing {
  const hint = 'Nothing was lost. Check its address and your connection, then run this again.';
  return new Passing('unreachable', `Cannot reach ${subject}: ${cause}.`, hint);
}

export function silence({ patienceMs }: Target): string {
  return `it gave no answer for ${patienceMs / 1000} s`;
}

export function denied({ subject }: Target, cause: string, hint: string): QuicksaveError {
  return new QuicksaveError('denied', `Access to ${subject} was refused: ${cause}.`, hint);
}

export function failed({ subject }: Target, cause: string, { mayPass = false } = {}): QuicksaveError {
  const hint = 'Nothing was lost. Run this again once that is put right.';
  return new (mayPass ? Passing : QuicksaveError)('remote-failed', `A request to ${subject} failed: ${cause}.`, hint);
}

export function noOneWinner(subject: string, cause: string): QuicksaveError {
  const hint = 'Use a server that honours If-None-Match on writes, or PostgreSQL.';
  return new QuicksaveError('no-authority', `The ${subject} cannot be the authority: ${cause}.`, hint);
}

/** No attempt starts once the target's patience has run out. */
export async function withRetries<Result>(
  { patienceMs }: Target,
  attempt: (isRepeat: boolean) => Promise<Result>,
): Promise<Result> {
  const giveUpAt = performance.now() + patienceMs;
  for (let number = 1; ; number++) {
    try {
      return await attempt(number > 1);
    } catch (error) {
      // Over a second in all, which is how long R2 turns away a second write to one key.
      const waitMs = 25 * 2 ** number * (1 + Math.random());
      if (!(error instanceof Passing) || number === ATTEMPTS || performance.now() + waitMs > giveUpAt) throw error;
      await sleep(waitMs);
    }
  }
}

/** A put whose answer was lost may have landed, and then its repeat finds the key taken by itself. */
export function putWithRetries(
  target: Target,
  bytes: Buffer,
  put: () => Promise<boolean>,
  get: () => Promise<Buffer | null>,
): Promise<boolean> {
  return withRetries(target, async (isRepeat) => (await put()) || (isRepeat && Boolean((await get())?.equals(bytes))));
}
