// What the caller of one library method asked for, at hand to all the work that is done for it.
import { AsyncLocalStorage } from 'node:async_hooks';
import { QuicksaveError } from '../model/errors.js';
import type { OnProgress } from '../model/save.js';

export interface CallOptions {
  /** Stops the call at the next safe point, and rejects with the signal's reason. A load that has begun to write is finished. */
  signal?: AbortSignal;
  /** Hears of this call's progress, as well as the callback given to `open`. */
  onProgress?: OnProgress;
}

interface Call extends CallOptions {
  isPastReturn?: boolean;
  /** The `once` locks that the code around this call holds. */
  held?: readonly { lock: string; isHeld: boolean }[];
}

const calls = new AsyncLocalStorage<Call>();
let underWay = 0;

async function within<Result>(call: Call, work: () => Promise<Result>): Promise<Result> {
  underWay++;
  try {
    return await calls.run({ held: calls.getStore()?.held, ...call }, work);
  } finally {
    // While it is on, every promise of the caller's program is slower.
    if (--underWay === 0) calls.disable();
  }
}

export async function asCall<Result>(
  { signal, onProgress }: CallOptions,
  work: () => Promise<Result>,
): Promise<Result> {
  signal?.throwIfAborted();
  if (!signal && !onProgress) return work();
  return within({ signal, onProgress }, work).catch((error: unknown) => {
    throw error instanceof QuicksaveError && error.code === 'aborted' ? signal?.reason : error;
  });
}

/** A QuicksaveError, which the code between here and the caller passes on as it is. */
export function stopIfAborted(): void {
  if (calls.getStore()?.signal?.aborted) throw new QuicksaveError('aborted', 'The call was aborted.', 'Make it again.');
}

/** Waits for something that is another call's to finish, and that never rejects. */
export async function waitUnlessAborted(other: Promise<unknown>): Promise<void> {
  const signal = calls.getStore()?.signal;
  const over = new AbortController();
  const aborted = new Promise((resolve) => signal?.addEventListener('abort', resolve, { signal: over.signal }));
  if (!signal?.aborted) await Promise.race([other, aborted]);
  over.abort();
  stopIfAborted();
}

/** For work that must not be left half done: neither the signal nor a fault in a callback stops it. */
export function pastReturn<Result>(work: () => Promise<Result>): Promise<Result> {
  return within({ onProgress: calls.getStore()?.onProgress, isPastReturn: true }, work);
}

/** Each report of progress is also a safe point to stop at. */
export function reporting(onProgress: OnProgress | undefined): OnProgress {
  return (progress) => {
    const call = calls.getStore();
    try {
      onProgress?.(progress);
      call?.onProgress?.(progress);
    } catch (error) {
      if (!call?.isPastReturn) throw error;
    }
    stopIfAborted();
  };
}

/** Runs the caller's own code, which is no part of this call, under a lock that it must not wait for. */
export function holding<Result>(lock: string, work: () => Promise<Result>): Promise<Result> {
  const hold = { lock, isHeld: true };
  return within({ held: [...(calls.getStore()?.held ?? []), hold] }, work).finally(() => {
    hold.isHeld = false;
  });
}

export function isHolding(path: string): boolean {
  return calls.getStore()?.held?.some(({ lock, isHeld }) => isHeld && lock === path) ?? false;
}
