// Claude Code rebuilds a conversation by following `parentUuid` from the end. A link to a record that is
// not there can cost it everything before that point, with no warning, so we look for such links.

export interface ChainState {
  recentIds: string[];
  messagesBeforeBreak: number;
}

const RECENT_IDS = 64;
const OVERLAP_BYTES = 256;

/** A small integer takes a fraction of an id's memory. A rare collision costs only a warning. */
function fingerprint(id: string): number {
  let hash = 0;
  for (let index = 0; index < id.length; index++) hash = Math.imul(hash ^ id.charCodeAt(index), 0x01000193);
  return hash >> 2;
}

export class Chain {
  private readonly seen: Set<number>;
  /** Parents not seen yet, with the number of messages before the last record that names each. */
  private readonly unresolved = new Map<string, number>();

  constructor(readonly state: ChainState) {
    this.seen = new Set(state.recentIds.map(fingerprint));
  }

  add(id: string, parent: string | null, messagesBefore: number): void {
    this.seen.add(fingerprint(id));
    this.unresolved.delete(id);
    if (parent !== null && !this.seen.has(fingerprint(parent))) this.unresolved.set(parent, messagesBefore);
    this.state.recentIds.push(id);
    if (this.state.recentIds.length > RECENT_IDS) this.state.recentIds.shift();
  }

  /** Looks for the missing parents in lines that an earlier reader took. Those not found there are breaks. */
  settle(earlierBytes: () => Iterable<Buffer>): void {
    let tail = '';
    for (const block of this.unresolved.size > 0 ? earlierBytes() : []) {
      const text = tail + block.toString('latin1');
      for (const [, id = ''] of text.matchAll(/"uuid": ?"([^"]{1,100})"/g)) this.unresolved.delete(id);
      if (this.unresolved.size === 0) break;
      tail = text.slice(-OVERLAP_BYTES);
    }
    for (const messages of this.unresolved.values())
      this.state.messagesBeforeBreak = Math.max(this.state.messagesBeforeBreak, messages);
    this.unresolved.clear();
  }
}
