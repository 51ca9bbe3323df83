// A `once` key that an authority decides. Its record there is the latest effect under that key.
// Silence never frees a key: only a known failure does, or a person's word.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { BEATS_A_LEASE, type SharedValue, type Version } from '../model/authority.js';
import type { Redactor } from '../model/secrets.js';
import { stopIfAborted } from '../store/call.js';
import { withDraft } from '../store/store-draft.js';
import { commitOutput, type InlineEffect, inlineEffect } from './inline.js';
import { isUse } from './keys.js';
import type { Ledger } from './ledger.js';
import { type Entry, entriesWhere, type PortableEffect, upsert } from './tables.js';

export interface KeyRecord extends InlineEffect {
  allowed: boolean;
  /** The ids of the effects that had the key before, and gave it up. */
  earlier: string[];
  /** Set by a process that will keep rewriting the record until its command ends. */
  leaseMs: number | null;
  /** So that no two writers write the same bytes. */
  nonce: string;
}

const MOST_EARLIER = 100;

/** One that came in a save while it ran was given its start for an end. */
function mayBeRunning({ state, startedAt, endedAt, result }: PortableEffect): boolean {
  return endedAt === null || (state === 'in-doubt' && endedAt === startedAt && result === null);
}

/** How much is known of the outcome. */
function rankOf(effect: PortableEffect): number {
  const { state, exitCode } = effect;
  if (state === 'in-doubt') return mayBeRunning(effect) ? 0 : 1;
  return exitCode !== null ? 4 : state === 'done' ? 3 : 2;
}

export class SharedKey {
  private top: Version<KeyRecord> | null = null;

  constructor(
    private readonly value: SharedValue<KeyRecord>,
    private readonly ledger: Ledger,
    private readonly intent: string,
    /** Asked at each write, since the command itself may have made one. */
    private readonly secrets: () => Promise<Redactor>,
    private readonly leaseMs: number,
  ) {}

  /** Rises with each claim of the key, so that whatever the command acts on can turn an older claim away. */
  get fence(): number {
    return this.top?.number ?? 0;
  }

  /** Leaves the ledger and the authority each knowing what the other did. */
  async settle(): Promise<void> {
    for (;;) {
      this.top = await this.value.read();
      const record = this.top?.value;
      if (record) await this.adopt(record);
      const same = this.entries().find(({ id }) => id === record?.effect.id);
      const hasNews = same && record && (rankOf(same) > rankOf(record.effect) || (same.allowed && !record.allowed));
      // A record that was restored from a backup may be of an attempt that another has followed.
      const news = (same && isUse(same) ? null : this.entries().findLast(isUse)) ?? (hasNews ? same : null);
      if (!news || (await this.write(news, null))) return;
    }
  }

  /** Whether the authority would let the key be used again, or lacks its outcome. It changes nothing. */
  async isBehind(): Promise<boolean> {
    const uses = this.entries().filter(isUse);
    this.top = await this.value.read();
    if (!this.top) return uses.length > 0;
    const { effect, allowed, earlier } = this.top.value;
    const isTaken = isUse({ ...effect, allowed }) && this.entries().every((one) => one.id !== effect.id || isUse(one));
    return uses.some((use) =>
      use.id === effect.id ? !allowed && rankOf(use) > rankOf(effect) : !isTaken && !earlier.includes(use.id),
    );
  }

  /** Follows a version that cannot be read with what is known here. The key is never free in between. */
  async replaceVersion(number: number): Promise<void> {
    const use = this.entries().findLast(isUse);
    if (use) await this.write(use, null, number + 1);
  }

  /** Settles once the command is running nowhere. The caller holds the key's lock, so it is not running here. */
  async settleWhenStill(): Promise<void> {
    for (let [number, since, waitMs] = [0, 0, 50]; ; waitMs = Math.min(waitMs * 1.5, 2000)) {
      stopIfAborted();
      await this.settle();
      const entry = this.entries().find(({ id }) => id === this.top?.value.effect.id);
      const leaseMs = this.top?.value.leaseMs;
      if (!entry || !leaseMs || !mayBeRunning(entry) || entry.allowed) return;
      if (this.fence !== number) [number, since] = [this.fence, performance.now()];
      if (entry.worktree === null && performance.now() - since < leaseMs) await sleep(waitMs);
      else this.ledger.end(entry, { state: 'in-doubt', result: 'The process that ran it stopped answering.' });
    }
  }

  /** Call after `settle` has shown the key to be free. */
  take(entry: Entry, { willRun = false } = {}): Promise<boolean> {
    return this.write(entry, willRun ? this.leaseMs : null);
  }

  /** Shows other machines that the command is alive, so that they wait for it. */
  async during<Result>(work: () => Promise<Result>): Promise<Result> {
    const id = this.top?.value.effect.id;
    const ended = new AbortController();
    const beat = async (): Promise<void> => {
      const top = await this.value.read();
      if (top?.value.leaseMs && top.value.effect.id === id)
        await this.value.write(top.number + 1, { ...top.value, nonce: randomUUID() });
    };
    const beating = (async () => {
      while (await sleep(this.leaseMs / BEATS_A_LEASE, true, { signal: ended.signal }).catch(() => false))
        await beat().catch(() => undefined);
    })();
    return work().finally(() => {
      ended.abort();
      return beating;
    });
  }

  private entries(): Entry[] {
    return entriesWhere(this.ledger.store, 'intent = ?', this.intent);
  }

  private async adopt({ effect, allowed, earlier, output }: KeyRecord): Promise<void> {
    const { ledger } = this;
    const here = this.entries().find(({ id }) => id === effect.id);
    if (!here || rankOf(effect) > rankOf(here))
      await commitOutput(ledger.store, { output }, (streams) => {
        const { state, result, exitCode, ran } = effect;
        if (here) ledger.end(here, { state, result, exitCode, ran, ...streams });
        else
          ledger.store.run(
            ...upsert({ ...effect, ...streams, intent: this.intent, worktree: null, callId: null, action: null }),
          );
      });
    const freed = [...earlier, ...(allowed ? [effect.id] : [])];
    ledger.waive(this.entries().filter((entry) => !entry.allowed && freed.includes(entry.id)));
  }

  private async write(entry: Entry, leaseMs: number | null, number = this.fence + 1): Promise<boolean> {
    const before = this.top?.value;
    const earlier = [...(before?.earlier ?? []), before?.effect.id ?? []].flat().filter((id) => id !== entry.id);
    const secrets = await this.secrets();
    const record: KeyRecord = {
      ...(await withDraft(this.ledger.store, async ({ objects }) => inlineEffect(entry, objects, secrets))),
      allowed: entry.allowed,
      earlier: earlier.slice(-MOST_EARLIER),
      leaseMs,
      nonce: randomUUID(),
    };
    if (!(await this.value.write(number, record))) return false;
    this.top = { number, value: record };
    return true;
  }
}
