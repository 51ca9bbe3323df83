// What the store takes for an item.
import type { PutOperation } from '@langchain/langgraph-checkpoint';
import type { Place } from '../app-state/lasting/items.js';
import { QuicksaveError } from '../model/errors.js';
import { formatBytes, headOf } from '../model/text.js';

const MAX_ITEM_BYTES = 256 * 1024;

/** An item under any other name could not be read back. */
export function requireText(names: readonly unknown[], what: string): void {
  if (Array.isArray(names) && names.every((name) => typeof name === 'string')) return;
  const hint = 'A key is a string, and a namespace is a list of strings. Give a number as String(n).';
  throw new QuicksaveError('bad-argument', `An item's ${what} must be text.`, hint);
}

/** Where the value has something that JSON would change, if anywhere. */
function unfaithfulPart(value: unknown, path: string, outer: readonly unknown[]): string | undefined {
  if (value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value)) return;
  const isPlain = typeof value === 'object' && [Object.prototype, null].includes(Object.getPrototypeOf(value));
  if (!(isPlain || Array.isArray(value)) || outer.includes(value)) return path;
  const entries = Array.isArray(value)
    ? [...value.entries()]
    : Object.entries(value as object).filter(([, inner]) => inner !== undefined);
  for (const [key, inner] of entries) {
    const found = unfaithfulPart(inner, `${path}.${key}`, [...outer, value]);
    if (found !== undefined) return found;
  }
}

/** Made at once, since the caller may change the value while the call waits its turn. */
export function exactCopy({ namespace, key, value }: PutOperation): Place & { value: unknown } {
  const part = unfaithfulPart(value, 'value', []);
  if (part !== undefined) {
    const message = `The item "${key}" cannot be stored exactly, since ${part} is not JSON.`;
    throw new QuicksaveError(
      'bad-argument',
      message,
      'Give plain objects, lists, strings and numbers: a Date as its ISO string.',
    );
  }
  const json = JSON.stringify({ namespace, key, value });
  if (Buffer.byteLength(json) <= MAX_ITEM_BYTES) return JSON.parse(json);
  const message = `An item can have at most ${formatBytes(MAX_ITEM_BYTES)}, and "${headOf(key, 100)}" has ${formatBytes(Buffer.byteLength(json))}.`;
  throw new QuicksaveError(
    'too-large',
    message,
    'Split it into several items, or put it in a file and store the path.',
  );
}
