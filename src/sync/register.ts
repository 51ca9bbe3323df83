// A value that can be compared and swapped, made of put-if-absent: each version is a numbered key, and the highest counts.
import type { z } from 'zod';
import type { SharedValue, Version } from '../model/authority.js';
import type { Entry } from './backends/backend.js';
import { numbered, type Remote, RemoteDamage } from './remote.js';

/** Each version that has gone by the time that it is read has been followed by another. */
const MOST_READS = 20;

export const numberIn = (key: string): number => Number(key.slice(key.lastIndexOf('/') + 1));

export class Register<Value> implements SharedValue<Value> {
  constructor(
    private readonly remote: Remote,
    private readonly prefix: string,
    private readonly shape: z.ZodType<Value>,
    /** Set where many race to write, and a reader must never see what a loser wrote. */
    private readonly isContested = false,
  ) {}

  /** 0 while there is no version. */
  async top(): Promise<number> {
    return numberIn((await this.remote.list(this.prefix)).at(-1) ?? '0');
  }

  /** `listed` saves asking for the top, where a wider listing has just shown it. */
  async read(listed?: number): Promise<Version<Value> | null> {
    for (let reads = 0; reads < MOST_READS; reads++) {
      const number = (reads === 0 ? listed : undefined) ?? (await this.top());
      if (number === 0) return null;
      const key = this.prefix + numbered(number);
      const bytes = await this.remote.get(key);
      // A slow writer may have filled the number again, after a later version had cleared it away.
      if (bytes && (!this.isContested || (await this.top()) === number))
        return { number, value: this.remote.parse(this.shape, bytes, key) };
    }
    throw new RemoteDamage(this.remote.subject, `${this.prefix} lists what cannot be read`);
  }

  /** `along` is written in the same step, and is only for a backend that can `replace`. */
  async write(number: number, value: Value, along: readonly Entry[] = []): Promise<boolean> {
    const [key, body, { backend }] = [this.prefix + numbered(number), Buffer.from(JSON.stringify(value)), this.remote];
    if (backend.replace) return backend.replace(await this.remote.seal(key, body), along);
    if (!(await this.remote.put(key, body))) return false;
    // The number may have been free only because a later version had cleared it away.
    const keys = await this.remote.list(this.prefix);
    await this.remote.delete(keys.slice(0, -1));
    return keys.at(-1) === key;
  }
}
