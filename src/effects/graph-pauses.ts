// LangGraph's `interrupt()` inside `once`. LangGraph is found by its globals, since the library does not depend on it.
import { AsyncLocalStorage } from 'node:async_hooks';

const COUNTERS = ['callCounter', 'subgraphCounter'] as const;

/** How many tasks and subgraphs a node has called. LangGraph finds their stored results by that order. */
type Counts = Record<(typeof COUNTERS)[number], number>;

export interface Calls extends Counts {
  task: string;
}

interface Task {
  checkpoint_ns?: string;
  /** LangGraph gives a node's answers to its interrupts by their order. */
  __pregel_scratchpad?: Counts & { interruptCounter: number; resume: unknown[]; consumeNullResume(): unknown };
  __pregel_send?(writes: [channel: string, value: unknown][]): void;
}

type Runs = AsyncLocalStorage<{ extra?: Record<symbol, { configurable?: Task } | undefined> }>;

function presentTask(): Task {
  const runs = (globalThis as Record<symbol, Runs | undefined>)[Symbol.for('ls:tracing_async_local_storage')];
  return runs?.getStore()?.extra?.[Symbol.for('lc:child_config')]?.configurable ?? {};
}

/** The node will be run again from its start, with an answer: it has none yet, or one that its schema refuses. */
export function isPause(error: unknown): boolean {
  if (typeof error !== 'object' || error === null) return false;
  return Symbol.for('langgraph.invalid_resume') in error || /^(Graph|Node)Interrupt$/.test((error as Error).name);
}

const PAUSED = 'The graph paused at an interrupt in the function, which starts again when the graph is resumed.';
const ASKED = / That was question (\d{1,4}) of (.+)\.$/;

/** For the ledger, which `passOver` reads it from. */
export function describePause(): string {
  const { checkpoint_ns: task, __pregel_scratchpad: pad } = presentTask();
  const asked = (pad?.interruptCounter ?? -1) + 1;
  return asked > 0 ? `${PAUSED} That was question ${asked} of ${task}.` : PAUSED;
}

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
  send?.([['__resume__', pad.resume.slice(0, asked)]]);
}

/** Those of each function that the present code is inside. */
const tallies = new AsyncLocalStorage<Calls[]>();

/** Gives the calls that it made itself, if any, and not those that the node made meanwhile. */
export async function countingCalls<Result>(act: () => Result): Promise<{ result: Awaited<Result>; calls?: Calls }> {
  const { checkpoint_ns: task, __pregel_scratchpad: pad } = presentTask();
  if (task === undefined || !pad) return { result: await act() };
  for (const name of COUNTERS) {
    let value = pad[name];
    const set = (next: number): void => {
      for (const tally of tallies.getStore() ?? []) if (tally.task === task) tally[name] += next - value;
      value = next;
    };
    Object.defineProperty(pad, name, { get: () => value, set });
  }
  const calls: Calls = { task, callCounter: 0, subgraphCounter: 0 };
  const result = await tallies.run([...(tallies.getStore() ?? []), calls], act);
  return COUNTERS.some((name) => calls[name] > 0) ? { result, calls } : { result };
}

/** A replay calls nothing, so the node's next task or subgraph would be taken for the function's, and not run. */
export function passOverCalls(calls: Calls): void {
  const { checkpoint_ns: task, __pregel_scratchpad: pad } = presentTask();
  if (pad && task === calls.task) for (const name of COUNTERS) pad[name] += calls[name];
}
