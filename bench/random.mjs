import { createHash } from 'node:crypto';

const POOL_BYTES = 65_536;

/** The same seed gives the same values on every machine. */
export class Random {
  #pool = Buffer.alloc(0);
  #refills = 0;

  constructor(seed) {
    this.seed = seed;
  }

  #bytes(count) {
    if (this.#pool.length < count)
      this.#pool = createHash('shake256', { outputLength: POOL_BYTES })
        .update(`${this.seed}/${this.#refills++}`)
        .digest();
    const taken = this.#pool.subarray(0, count);
    this.#pool = this.#pool.subarray(count);
    return taken;
  }

  /** From `low` to `high`, both included. */
  integer(low, high) {
    return low + (this.#bytes(4).readUInt32LE() % (high - low + 1));
  }

  pick(items) {
    return items[this.integer(0, items.length - 1)];
  }

  many(low, high, make) {
    return Array.from({ length: this.integer(low, high) }, make);
  }

  hex(byteCount) {
    return this.#bytes(byteCount).toString('hex');
  }

  uuid() {
    return this.hex(16).replace(/^(.{8})(.{4}).(.{3}).(.{3})/, '$1-$2-4$3-8$4-');
  }
}
