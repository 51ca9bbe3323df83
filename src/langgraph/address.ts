import type { RunnableConfig } from '@langchain/core/runnables';
import { getCheckpointId } from '@langchain/langgraph-checkpoint';
import { QuicksaveError } from '../model/errors.js';

interface Address {
  thread: string | undefined;
  namespace: string | undefined;
  id: string | undefined;
}

/** SQLite would change these characters, and two names could then become one. */
export function nameFrom(value: unknown, what: string): string {
  const name = typeof value === 'number' ? String(value) : value;
  if (typeof name === 'string' && !/[\0\p{Surrogate}]/u.test(name)) return name;
  const hint = 'Give a string with no NUL and no lone surrogate.';
  throw new QuicksaveError('bad-argument', `That ${what} cannot be stored.`, hint);
}

export function addressOf(config: RunnableConfig): Address {
  const optional = (value: unknown, what: string): string | undefined =>
    value === undefined || value === null ? undefined : nameFrom(value, what);
  return {
    thread: optional(config.configurable?.thread_id, 'thread_id') || undefined,
    namespace: optional(config.configurable?.checkpoint_ns, 'checkpoint_ns'),
    id: optional(getCheckpointId(config), 'checkpoint_id') || undefined,
  };
}

export function required(value: string | undefined, key: 'thread_id' | 'checkpoint_id'): string {
  if (value !== undefined) return value;
  const hint = `Pass { configurable: { ${key}: '…' } }.`;
  throw new QuicksaveError(
    'bad-argument',
    `The config has no ${key}, so there is no telling where this belongs.`,
    hint,
  );
}

export function configFor(thread: string, namespace: string, id: string): RunnableConfig {
  return { configurable: { thread_id: thread, checkpoint_ns: namespace, checkpoint_id: id } };
}
