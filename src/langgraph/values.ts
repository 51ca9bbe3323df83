// Turns a graph's values into pieces, and back.
import { load as revive } from '@langchain/core/load';
import type { SerializerProtocol } from '@langchain/langgraph-checkpoint';
import { QuicksaveError } from '../model/errors.js';
import { formatBytes } from '../model/text.js';
import { itemsOf, join, kindOf, MAX_VALUE_BYTES, type Piece, textPiece } from '../threads/pieces.js';
import type { Value } from '../threads/records.js';
import { Splitter } from '../threads/split.js';
import { MessageCache } from './message-cache.js';

const MESSAGE_OPENING = '{"lc":1,"type":"constructor","id":["langchain_core","messages","';

/** LangGraph's serialiser would walk all of such a message, change nothing, and hand the same text to LangChain. */
function isPlainMessage(json: string): boolean {
  return json.startsWith(MESSAGE_OPENING) && !json.includes('"lc":', 2) && !json.includes('"__proto__":');
}

export class Values {
  private readonly splitter = new Splitter();
  private readonly stock: SerializerProtocol | null;
  private readonly messages: MessageCache;

  constructor(
    private readonly saver: { serde: SerializerProtocol },
    hasOwnSerde: boolean,
  ) {
    this.stock = hasOwnSerde ? null : saver.serde;
    this.messages = new MessageCache(saver.serde);
  }

  /** The value is serialised before the first `await`, so that a graph which runs on cannot change it. */
  async dump(value: unknown, like?: string): Promise<Value<Piece>> {
    const { serde } = this.saver;
    const chat = serde === this.stock ? this.messages.dump(value) : null;
    const [type, data] = chat ? ['json', await chat] : await serde.dumpsTyped(value);
    if (data.length > MAX_VALUE_BYTES) {
      const message = `A value in a graph's state can have at most ${formatBytes(MAX_VALUE_BYTES)}, and one has ${formatBytes(data.length)}.`;
      throw new QuicksaveError('too-large', message, 'Put it in a file, and keep its path in the state.');
    }
    if (type !== 'json') return [type, textPiece(Buffer.from(data))];
    // Another serialiser may use its buffer again.
    const json = serde === this.stock ? Buffer.from(data.buffer, data.byteOffset, data.length) : Buffer.from(data);
    return [type, this.splitter.split(json, like)];
  }

  async load<Result>([type, piece]: Value<Piece>): Promise<Result> {
    const { serde } = this.saver;
    if (serde !== this.stock || type !== 'json' || kindOf(piece.id) !== 'l')
      return serde.loadsTyped(type, new Uint8Array(join(piece)));
    // Given a whole list, LangGraph's serialiser works on all its items at once, which is slower than one by one.
    const items: unknown[] = [];
    for (const part of itemsOf(piece)) {
      const json = (kindOf(part.id) === 't' ? part.data : join(part)).toString();
      if (isPlainMessage(json)) items.push(await revive(json));
      else for (const item of await serde.loadsTyped(type, `[${json}]`)) items.push(item);
    }
    return items as Result;
  }
}
