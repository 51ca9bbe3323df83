// One machine at a time holds a run. No clock is compared with another: a lease has lapsed when its record
// has been watched for the whole of its length and has not changed, and its holder pauses after half of that.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { BEATS_A_LEASE, type SharedValue } from '../model/authority.js';
import { QuicksaveError } from '../model/errors.js';

export const leaseShape = z.object({
  machine: z.string(),
  /** Null once it has been given back. */
  leaseMs: z.number().positive().nullable(),
  /** How far the run has got. A holder that dies cannot say so afterwards, so it is kept up as the work goes. */
  save: z.string().nullable(),
  /** One for each time that it is taken. */
  term: z.string(),
});

export type LeaseRecord = z.infer<typeof leaseShape>;

const CLOCK_POLL_MS = 100;
const RETRY_MS = 1000;

export interface LeaseTerms {
  machine: string;
  leaseMs: number;
  /** The term that the caller last asked for. `keepTerm` hears of the next before the authority does. */
  lastTerm: string | null;
  keepTerm(term: string): void;
  /** Hears of the last holder, if that was another, just before the lease is taken. Gives the save to go on from, or throws. */
  check(last: LeaseRecord): string | null;
  /** The error for a holder that is alive. */
  busy(last: LeaseRecord): Error;
  onWait(last: LeaseRecord): void;
  signal?: AbortSignal;
}

export class Lease {
  private readonly lost = new AbortController();
  private lapsed = new AbortController();
  private readonly released = new AbortController();
  private readonly clock: NodeJS.Timeout;
  private readonly beating: Promise<void>;
  private writing: Promise<unknown> = Promise.resolve();
  /** Aborts when another has taken it. */
  readonly signal: AbortSignal = this.lost.signal;

  private constructor(
    private readonly value: SharedValue<LeaseRecord>,
    private record: LeaseRecord,
    private readonly leaseMs: number,
    private renewedAt: number,
  ) {
    this.clock = setInterval(() => this.isStale() && this.lapsed.abort(), CLOCK_POLL_MS);
    this.beating = (async () => {
      while (await sleep(leaseMs / BEATS_A_LEASE, true, { signal: this.released.signal }).catch(() => false))
        if (!this.signal.aborted) await this.rewrite();
    })();
  }

  /** Aborts when the holder must not act until it has been renewed, after which there is a new one. */
  get lapse(): AbortSignal {
    return this.lapsed.signal;
  }

  /** The caller holds the run's local lock, so a lease under its own last term is that of a dead process. */
  static async take(value: SharedValue<LeaseRecord>, terms: LeaseTerms): Promise<Lease> {
    const { lastTerm, machine, leaseMs, signal } = terms;
    for (let watched: { number: number; since: number } | null = null; ; ) {
      const top = await value.read();
      const isTheirs = top !== null && top.value.term !== lastTerm;
      if (isTheirs && top.value.leaseMs) {
        if (!watched) terms.onWait(top.value);
        watched ??= { number: top.number, since: performance.now() };
        if (top.number !== watched.number || signal?.aborted) throw terms.busy(top.value);
        if (performance.now() - watched.since < top.value.leaseMs) {
          await sleep(Math.min(top.value.leaseMs / BEATS_A_LEASE, 1000));
          continue;
        }
      }
      const save = isTheirs ? terms.check(top.value) : (top?.value.save ?? null);
      const [record, askedAt] = [{ machine, leaseMs, save, term: randomUUID() }, Date.now()];
      terms.keepTerm(record.term);
      if (await value.write((top?.number ?? 0) + 1, record)) return new Lease(value, record, leaseMs, askedAt);
    }
  }

  /** Returns once the authority knows of the save, or else when `signal` or the lease's own has aborted. */
  async advance(save: string, signal: AbortSignal): Promise<void> {
    this.record = { ...this.record, save };
    const stop = AbortSignal.any([this.signal, signal]);
    while (!stop.aborted && (!(await this.rewrite()) || this.isStale()))
      await sleep(RETRY_MS, null, { signal: stop }).catch(() => null);
  }

  /** If the authority is out of reach, the lease is left to lapse. */
  async release(save: string | null): Promise<void> {
    clearInterval(this.clock);
    this.released.abort();
    await this.beating;
    this.record = { ...this.record, leaseMs: null, save: save ?? this.record.save };
    await this.rewrite();
  }

  /** Whether the authority now has the record. One at a time, or two would race for the same number. */
  private rewrite(): Promise<boolean> {
    const written = this.writing.then(() => this.write(this.record)).catch(() => false);
    this.writing = written;
    return written;
  }

  private async write(record: LeaseRecord): Promise<boolean> {
    const [askedAt, top] = [Date.now(), await this.value.read()];
    if (top && top.value.term !== record.term) {
      this.lose(`This run has passed to ${top.value.machine}`);
      return false;
    }
    const isWritten = await this.value.write((top?.number ?? 0) + 1, record);
    if (isWritten) this.renewedAt = askedAt;
    if (this.lapse.aborted && !this.isStale()) this.lapsed = new AbortController();
    return isWritten;
  }

  /** By the wall clock, since a timer stands still while a laptop sleeps. */
  private isStale(): boolean {
    return Math.abs(Date.now() - this.renewedAt) > this.leaseMs / 2;
  }

  private lose(cause: string): void {
    const hint = 'To carry on here, run `quicksave pull` and load what that machine has done.';
    this.lost.abort(new QuicksaveError('lease-lost', `${cause}, so the work here was stopped.`, hint));
  }
}
