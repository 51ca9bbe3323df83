// One machine at a time holds a run. No clock is compared with another: a lease has lapsed when its record
// has been watched for the whole of its length and has not changed, and its holder gives up after half of that.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { BEATS_A_LEASE, type SharedValue } from '../model/authority.js';
import { QuicksaveError } from '../model/errors.js';

export const leaseShape = z.object({
  machine: z.string(),
  /** Null once it has been given back. */
  leaseMs: z.number().positive().nullable(),
  /** The save that its holder left the run at. */
  save: z.string().nullable(),
  /** One for each time that it is taken. */
  term: z.string(),
});

export type LeaseRecord = z.infer<typeof leaseShape>;

const CLOCK_POLL_MS = 100;

export interface LeaseTerms {
  machine: string;
  leaseMs: number;
  /** The term that the caller last asked for. `keepTerm` hears of the next before the authority does. */
  lastTerm: string | null;
  keepTerm(term: string): void;
  /** Hears of the last holder, if that was another, just before the lease is taken, and may throw. */
  check(last: LeaseRecord): void;
  onWait(last: LeaseRecord): void;
  signal?: AbortSignal;
}

export class Lease {
  private readonly lost = new AbortController();
  private readonly released = new AbortController();
  private readonly clock: NodeJS.Timeout;
  private readonly beating: Promise<void>;
  /** Aborts when the holder must stop. */
  readonly signal: AbortSignal = this.lost.signal;

  private constructor(
    private readonly value: SharedValue<LeaseRecord>,
    private readonly record: LeaseRecord,
    leaseMs: number,
    private renewedAt: number,
  ) {
    // By the wall clock, since a timer stands still while a laptop sleeps.
    this.clock = setInterval(() => {
      if (Math.abs(Date.now() - this.renewedAt) > leaseMs / 2)
        this.lose('The authority could not be reached to renew the lease on this run');
    }, CLOCK_POLL_MS);
    this.beating = (async () => {
      while (await sleep(leaseMs / BEATS_A_LEASE, true, { signal: this.released.signal }).catch(() => false))
        if (!this.signal.aborted) await this.rewrite(record).catch(() => undefined);
    })();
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
        if (top.number !== watched.number || signal?.aborted)
          throw new QuicksaveError(
            'busy',
            `A supervisor on ${top.value.machine} is at work on this run.`,
            'Stop it there, or wait for it to end.',
          );
        if (performance.now() - watched.since < top.value.leaseMs) {
          await sleep(Math.min(top.value.leaseMs / BEATS_A_LEASE, 1000));
          continue;
        }
      }
      if (isTheirs) terms.check(top.value);
      const [record, askedAt] = [{ machine, leaseMs, save: null, term: randomUUID() }, Date.now()];
      terms.keepTerm(record.term);
      if (await value.write((top?.number ?? 0) + 1, record)) return new Lease(value, record, leaseMs, askedAt);
    }
  }

  /** If the authority is out of reach, the lease is left to lapse. */
  async release(save: string | null): Promise<void> {
    clearInterval(this.clock);
    this.released.abort();
    await this.beating;
    await this.rewrite({ ...this.record, leaseMs: null, save }).catch(() => undefined);
  }

  private async rewrite(record: LeaseRecord): Promise<void> {
    const [askedAt, top] = [Date.now(), await this.value.read()];
    if (top?.value.term !== record.term) this.lose(`This run has passed to ${top?.value.machine ?? 'nobody'}`);
    else if (await this.value.write(top.number + 1, record)) this.renewedAt = askedAt;
  }

  private lose(cause: string): void {
    const hint = 'Run it again once the authority can be reached, after `quicksave pull`.';
    this.lost.abort(new QuicksaveError('lease-lost', `${cause}, so the work here was stopped.`, hint));
  }
}
