// How an item of the store is written as a memory: its body is the namespace, key and value as JSON.
import type { Item } from '@langchain/langgraph-checkpoint';
import { fieldsOf } from '../agents/records.js';
import { type Entry, idFrom } from '../memory/shelf.js';
import type { Fields } from '../memory/write-markdown.js';
import { QuicksaveError } from '../model/errors.js';
import type { MemoryScope } from '../model/memory.js';
import { oneLine, shortId } from '../model/text.js';

export type Place = Pick<Item, 'namespace' | 'key'>;

const ITEM_TAG = 'langgraph';
const MAX_TAGS = 200;

/** An item under any other name could not be read back. */
export function requireText(names: readonly unknown[], what: string): void {
  if (Array.isArray(names) && names.every((name) => typeof name === 'string')) return;
  const hint = 'A key is a string, and a namespace is a list of strings. Give a number as String(n).';
  throw new QuicksaveError('bad-argument', `An item's ${what} must be text.`, hint);
}

/** The same on every machine, so that an item which is put on two of them merges as one memory. */
export function labelOf(scope: MemoryScope, { namespace, key }: Place): { id: string; title: string } {
  const id = idFrom(ITEM_TAG, scope, key, ...namespace);
  // Titles that differ only in case name one subject, and keys that do so are different keys.
  return { id, title: `${oneLine([...namespace, key].join('/'), 150)} (${shortId(id)})` };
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

export function fieldsFor(scope: MemoryScope, place: Place, value: unknown): Omit<Fields, 'source' | 'createdAt'> {
  const { namespace, key } = place;
  const part = unfaithfulPart(value, 'value', []);
  if (part !== undefined) {
    const message = `The item "${key}" cannot be stored exactly, since ${part} is not JSON.`;
    throw new QuicksaveError(
      'bad-argument',
      message,
      'Give plain objects, lists, strings and numbers: a Date as its ISO string.',
    );
  }
  const body = JSON.stringify({ namespace, key, value }, null, 2);
  // Search would take the `n` of an escaped line break for part of the next word.
  const hidden = new Set(Array.from(body.matchAll(/\\[nrt]([\p{L}\p{N}]{2,40})/gu), ([, word = '']) => word));
  const tags = [ITEM_TAG, ...[...hidden].slice(0, MAX_TAGS)];
  return { ...labelOf(scope, place), type: 'fact', scope, expires: 'never', files: [], tags, body };
}

/** Null for any other memory, and for an item whose file was edited into something else. */
export function itemIn({ body, createdAt, updatedAt }: Entry): Item | null {
  try {
    const { namespace, key, value } = fieldsOf(JSON.parse(body));
    const isItem = Array.isArray(namespace) && namespace.every((label) => typeof label === 'string');
    if (!isItem || typeof key !== 'string' || value === undefined) return null;
    return {
      namespace,
      key,
      value: value as Item['value'],
      createdAt: new Date(createdAt),
      updatedAt: new Date(updatedAt),
    };
  } catch {
    return null;
  }
}
