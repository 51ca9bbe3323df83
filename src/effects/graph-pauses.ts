// LangGraph's `interrupt()` inside `once`. LangGraph is found by its globals, since the library does not depend on it.
import { AsyncLocalStorage, createHook } from 'node:async_hooks';

/** How many tasks and subgraphs a node has called. LangGraph finds their stored results by that order. */
type Counts = Record<'callCounter' | 'subgraphCounter', number>;

/** LangGraph gives a node's answers to its interrupts by their order too. */
interface Pad extends Counts {
  interruptCounter: number;
  resume: unknown[];
  consumeNullResume(): unknown;
}

interface Task {
  checkpoint_ns?: string;
  __pregel_scratchpad?: Pad;
  __pregel_send?(writes: [channel: string, value: unknown][]): void;
}

type Runs = AsyncLocalStorage<{ extra?: Record<symbol, { configurable?: Task } | undefined> }>;

function presentTask(): Task {
  const runs = (globalThis as Record<symbol, Runs | undefined>)[Symbol.for('ls:tracing_async_local_storage')];
  return runs?.getStore()?.extra?.[Symbol.for('lc:child_config')]?.configurable ?? {};
}

interface Watch {
  /** Kept for the run of the node, so that a second attempt in it counts on. */
  countsByIntent: Map<string, Counts>;
  /** Runs when the node next asks or calls anything. */
  beforeNext: (() => void) | null;
}

const watches = new WeakMap<Pad, Watch>();
const presentCounts = new AsyncLocalStorage<{ pad: Pad; counts: Counts }>();

function watchOf(pad: Pad): Watch {
  const known = watches.get(pad);
  if (known) return known;
  const [ofNode, watch]: [Pad, Watch] = [{ ...pad }, { countsByIntent: new Map(), beforeNext: null }];
  const divert = <Name extends string>(name: Name, holder: () => Record<Name, number>): void => {
    const set = (next: number): void => {
      watch.beforeNext?.();
      watch.beforeNext = null;
      holder()[name] = next;
    };
    Object.defineProperty(pad, name, { get: () => holder()[name], set });
  };
  const counts = (inside = presentCounts.getStore()): Counts => (inside?.pad === pad ? inside.counts : ofNode);
  divert('callCounter', counts);
  divert('subgraphCounter', counts);
  divert('interruptCounter', () => ofNode);
  watches.set(pad, watch);
  return watch;
}

/** The node will be run again from its start, with an answer: it has none yet, or one that its schema refuses. */
export function isPause(error: unknown): boolean {
  if (typeof error !== 'object' || error === null) return false;
  return Symbol.for('langgraph.invalid_resume') in error || /^(Graph|Node)Interrupt$/.test((error as Error).name);
}

/** What writing to the console starts, or making a random id. */
const STAYS_INSIDE = /^(TickObject|Microtask|Immediate|(PIPE|TTY|SIGNAL|WRITE)WRAP|RANDOMBYTESREQUEST)$/;

/**
 * Runs the function, and tells `onThrow` whether it threw before it had awaited or started anything.
 * What it had would be done again on resuming, and nothing shows whether that reached outside.
 */
export async function watchingStart<Result>(
  act: () => Result,
  onThrow: (isAtStart: boolean) => void,
): Promise<Awaited<Result>> {
  const pad = presentTask().__pregel_scratchpad;
  if (!pad) return await act();
  const [underWay, askedBefore] = [new Set<number>(), pad.interruptCounter];
  let [isStarting, mayBeAtStart] = [true, true];
  const hook = createHook({
    init: (id, type) => isStarting && !STAYS_INSIDE.test(type) && underWay.add(id),
    promiseResolve: (id) => underWay.delete(id),
  }).enable();
  try {
    const result = act();
    isStarting = false;
    // An async helper that asks takes some ticks to pass the pause on.
    const isUnanswered = pad.interruptCounter > askedBefore && pad.interruptCounter >= pad.resume.length;
    mayBeAtStart = underWay.size === 0 || isUnanswered;
    if (!isUnanswered) hook.disable();
    // Those ticks come first. A pause that takes longer has waited for other work, as in a `finally`.
    process.nextTick(() => {
      mayBeAtStart = false;
    });
    return await result;
  } catch (error) {
    onThrow(mayBeAtStart && underWay.size === 0);
    throw error;
  } finally {
    hook.disable();
  }
}

const PAUSED = 'The graph paused at an interrupt in the function, which starts again when the graph is resumed.';
const PAUSED_MIDWAY = 'The graph paused at an interrupt in the function, after it had awaited or started other work.';
const ASKED = / That was question (\d{1,4}) of (.+)\.$/;

/** For the ledger, which `passOver` reads it from. */
export function describePause(isHarmless: boolean): string {
  const { checkpoint_ns: task, __pregel_scratchpad: pad } = presentTask();
  const [pause, asked] = [isHarmless ? PAUSED : PAUSED_MIDWAY, (pad?.interruptCounter ?? -1) + 1];
  return asked > 0 ? `${pause} That was question ${asked} of ${task}.` : pause;
}

export const wasPausedMidway = (result: string | null): boolean => result?.startsWith(PAUSED_MIDWAY) ?? false;

/**
 * A replay asks nothing, so the node's next interrupt would get the answer that was given to the function's.
 * The pauses say what it asked, since the attempt that got the answer may have been killed.
 */
export function passOver(attempts: readonly string[]): void {
  const { checkpoint_ns: present, __pregel_scratchpad: pad, __pregel_send: send } = presentTask();
  const asked = attempts.reduce((most, attempt) => {
    const [, number, task] = ASKED.exec(attempt) ?? [];
    return number && task === present ? Math.max(most, Number(number)) : most;
  }, 0);
  if (!pad || pad.interruptCounter + 1 >= asked) return;
  // As `interrupt()` does. After a kill, the answer is not yet among the node's own.
  while (pad.resume.length < asked) pad.resume.push(pad.consumeNullResume() ?? null);
  pad.interruptCounter = asked - 1;
  // Not at once: if the node now fails, LangGraph would keep the answer both as given and as waiting, for the next interrupt.
  watchOf(pad).beforeNext = () => send?.([['__resume__', pad.resume.slice(0, asked)]]);
}

/** Numbers the function's tasks and subgraphs by its key, so the node's own keep their numbers however it ends, and if it is not run. */
export function countingApart<Result>(intent: string, act: () => Result): Result {
  const pad = presentTask().__pregel_scratchpad;
  if (!pad) return act();
  const { countsByIntent: byIntent } = watchOf(pad);
  const first = 2 ** 32 + Number.parseInt(intent.slice(0, 12), 16);
  const counts = byIntent.get(intent) ?? { callCounter: first, subgraphCounter: first };
  byIntent.set(intent, counts);
  return presentCounts.run({ pad, counts }, act);
}
