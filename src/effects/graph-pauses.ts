// LangGraph's `interrupt()` inside `once`. LangGraph is found by its globals, since the library does not depend on it.
import type { AsyncLocalStorage } from 'node:async_hooks';

/** LangGraph gives a node's answers to its interrupts by their order, which this counts. */
export interface Asked {
  task: string;
  interruptCounter: number;
}

interface Task {
  checkpoint_ns?: string;
  __pregel_scratchpad?: Pick<Asked, 'interruptCounter'>;
}

type Runs = AsyncLocalStorage<{ extra?: Record<symbol, { configurable?: Task } | undefined> }>;

function presentTask(): Task {
  const runs = (globalThis as Record<symbol, Runs | undefined>)[Symbol.for('ls:tracing_async_local_storage')];
  return runs?.getStore()?.extra?.[Symbol.for('lc:child_config')]?.configurable ?? {};
}

/** The node will be run again from its start, with an answer. */
export const isPause = (error: unknown): boolean => /^(Graph|Node)Interrupt$/.test((error as Error | null)?.name ?? '');

/** Undefined outside a graph, and before a node's first interrupt. */
export function askedSoFar(): Asked | undefined {
  const { checkpoint_ns: task, __pregel_scratchpad: { interruptCounter = -1 } = {} } = presentTask();
  return task === undefined || interruptCounter < 0 ? undefined : { task, interruptCounter };
}

/** A replay asks nothing, so the node's next interrupt would otherwise get the answer that was given to the function's. */
export function passOver({ task, interruptCounter }: Asked): void {
  const { checkpoint_ns: present, __pregel_scratchpad: pad } = presentTask();
  if (pad && present === task) pad.interruptCounter = Math.max(pad.interruptCounter, interruptCounter);
}
