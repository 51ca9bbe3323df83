// A remote that has been opened: whatever is put is sealed to its key, and whatever is got is checked.
import { createHash, createHmac } from 'node:crypto';
import type { Decrypter, Encrypter } from 'age-encryption';
import type { z } from 'zod';
import { QuicksaveError } from '../model/errors.js';
import type { Backend, Entry } from './backends/backend.js';

export const REMOTE_VERSION = 1;
const SUM_BYTES = 32;
const REQUESTS_AT_ONCE = 16;

export interface Cipher {
  identity: string;
  encrypter: Encrypter;
  decrypter: Decrypter;
}

/** Damage that is the remote's, and not this machine's. */
export class RemoteDamage extends QuicksaveError {
  constructor(
    subject: string,
    readonly flaw: string,
    hint = 'Nothing here was changed. Run `quicksave push --resend` on the machine that pushed it.',
  ) {
    super('damaged', `The content of ${subject} is damaged or was altered: ${flaw}.`, hint);
  }
}

/** Yields the results in order, with a few requests under way at a time. */
export async function* inBatches<Item, Result>(
  items: readonly Item[],
  request: (item: Item) => Promise<Result>,
): AsyncGenerator<Result> {
  for (let start = 0; start < items.length; start += REQUESTS_AT_ONCE) {
    for (const outcome of await Promise.allSettled(items.slice(start, start + REQUESTS_AT_ONCE).map(request))) {
      if (outcome.status === 'rejected') throw outcome.reason;
      yield outcome.value;
    }
  }
}

export const numbered = (number: number): string => String(number).padStart(10, '0');

/** Over the key too, so that one object cannot be passed off as another. */
function sumOf(key: string, body: Uint8Array): Buffer {
  return createHash('sha256').update(`${key}\n`).update(body).digest();
}

export class Remote {
  /** The stored length of each pack that has been put, or got whole. */
  readonly packSizes = new Map<string, number>();

  constructor(
    readonly id: string,
    readonly subject: string,
    readonly backend: Backend,
    readonly cipher: Cipher | null,
  ) {}

  async get(key: string): Promise<Buffer | null> {
    const stored = await this.backend.get(key);
    if (stored === null) return null;
    const sealed = Buffer.from((await this.cipher?.decrypter.decrypt(stored).catch(() => [])) ?? stored);
    const body = sealed.subarray(0, -SUM_BYTES);
    if (!sumOf(key, body).equals(sealed.subarray(-SUM_BYTES)))
      throw new RemoteDamage(this.subject, `${key} does not match its checksum`);
    this.noteSize([key, stored]);
    return body;
  }

  async seal(key: string, body: Buffer): Promise<Entry> {
    const sealed = Buffer.concat([body, sumOf(key, body)]);
    return [key, this.cipher ? Buffer.from(await this.cipher.encrypter.encrypt(sealed)) : sealed];
  }

  async put(key: string, body: Buffer): Promise<boolean> {
    const entry = await this.seal(key, body);
    const isPut = await this.backend.putIfAbsent(...entry);
    if (isPut) this.noteSize(entry);
    return isPut;
  }

  /** Null for each length, where the storage does not tell it. */
  async sizes(prefix: string): Promise<Map<string, number | null>> {
    return (await this.backend.sizes?.(prefix)) ?? new Map((await this.backend.list(prefix)).map((key) => [key, null]));
  }

  /** Sorted, and without what a sync program or a person has left there. */
  async list(prefix: string): Promise<string[]> {
    return (await this.backend.list(prefix)).filter((key) => /^[a-z0-9/-]+\/\d{10}$/.test(key)).sort();
  }

  async delete(keys: readonly string[]): Promise<void> {
    for await (const _ of inBatches(keys, (key) => this.backend.delete(key)));
  }

  /** The value is given as it was written, with any keys that this build does not know. */
  parse<Value>(shape: z.ZodType<Value>, bytes: Buffer, what: string): Value {
    try {
      const value: unknown = JSON.parse(bytes.toString());
      shape.parse(value);
      return value as Value;
    } catch {
      throw new RemoteDamage(this.subject, `${what} is malformed`);
    }
  }

  /** A key for a name, from which the name cannot be guessed. */
  hide(name: string): string {
    return createHmac('sha256', this.cipher?.identity ?? this.id)
      .update(name)
      .digest('hex')
      .slice(0, 32);
  }

  private noteSize([key, stored]: Entry): void {
    if (key.startsWith('packs/')) this.packSizes.set(key, stored.length);
  }
}
