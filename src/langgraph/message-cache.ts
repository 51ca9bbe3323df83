// Serialising a long chat at every step takes more time than all else that a graph does. Seeing that a message has not
// changed takes a fraction of that.
import { AIMessage, HumanMessage, SystemMessage, ToolMessage } from '@langchain/core/messages';
import type { SerializerProtocol } from '@langchain/langgraph-checkpoint';

/** Their JSON follows from their own fields, which cannot be said of a subclass. */
const MESSAGES = new Set<unknown>(
  [AIMessage, HumanMessage, SystemMessage, ToolMessage].map(({ prototype }) => prototype),
);
const MAX_DEPTH = 20;
const [OPEN, COMMA, CLOSE] = [Buffer.from('['), Buffer.from(','), Buffer.from(']')];

/** Lists every key and value in an object. False if it has anything but plain data, whose changes might not show. */
function listContents(object: object, into: unknown[], depth: number): boolean {
  const kind: unknown = Object.getPrototypeOf(object);
  const isPlain = depth === 0 ? MESSAGES.has(kind) : kind === Object.prototype || kind === Array.prototype;
  if (!isPlain || depth > MAX_DEPTH) return false;
  const keys = Object.keys(object);
  into.push(kind, keys.length, Array.isArray(object) && object.length);
  for (const key of keys) {
    const value: unknown = object[key as keyof object];
    into.push(key);
    if (typeof value === 'function' || typeof value === 'bigint') return false;
    if (typeof value !== 'object' || value === null) into.push(value);
    else if (!listContents(value, into, depth + 1)) return false;
  }
  return true;
}

/** Gives the bytes that LangGraph's own serialiser would for a list of messages. */
export class MessageCache {
  private readonly known = new WeakMap<object, { contents: unknown[]; json: Uint8Array }>();

  constructor(private readonly serde: SerializerProtocol) {}

  /** Null for any other value. All is read before it returns. */
  dump(value: unknown): Promise<Buffer> | null {
    if (!Array.isArray(value) || value.length === 0) return null;
    const parts: (Uint8Array | undefined)[] = [];
    const changed: { at: number; message: object; contents: unknown[] }[] = [];
    for (const message of value as unknown[]) {
      const contents: unknown[] = [];
      if (typeof message !== 'object' || message === null || !listContents(message, contents, 0)) return null;
      const before = this.known.get(message);
      const isSame =
        before?.contents.length === contents.length && before.contents.every((one, at) => one === contents[at]);
      parts.push(parts.length === 0 ? OPEN : COMMA);
      if (!isSame) changed.push({ at: parts.length, message, contents });
      parts.push(isSame ? before.json : undefined);
    }
    const dumps = changed.map(async ({ at, message, contents }) => {
      const [, json] = await this.serde.dumpsTyped(message);
      this.known.set(message, { contents, json });
      parts[at] = json;
    });
    return Promise.all(dumps).then(() => Buffer.concat([...(parts as Uint8Array[]), CLOSE]));
  }
}
