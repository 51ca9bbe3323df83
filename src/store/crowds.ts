// What lets thousands of calls in one process share a few connections and file handles.
import { pastReturn } from './call.js';

/** Runs at most so many pieces of work at a time, in the order that they came. */
export function limiter(most: number): <Result>(work: () => Promise<Result>) => Promise<Result> {
  const waiting: (() => void)[] = [];
  let free = most;
  return async (work) => {
    if (free > 0) free--;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      return await work();
    } finally {
      const next = waiting.shift();
      if (next) next();
      else free++;
    }
  };
}

/** Callers with one owner share a run of the work, and always one that begins after they have asked. */
export function coalesced<Owner extends object, Result>(
  work: (owner: Owner) => Promise<Result>,
): (owner: Owner) => Promise<Result> {
  const [next, last] = [new WeakMap<Owner, Promise<Result>>(), new WeakMap<Owner, Promise<unknown>>()];
  return (owner) => {
    const waiting = next.get(owner);
    if (waiting) return waiting;
    // One caller's signal must not stop what the others wait for.
    const run = pastReturn(async () => {
      await last.get(owner);
      next.delete(owner);
      return work(owner);
    });
    next.set(owner, run);
    last.set(owner, Promise.allSettled([run]));
    return run;
  };
}
