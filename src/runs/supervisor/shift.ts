// Runs an agent's turns inside the limits of one sitting.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AgentAdapter } from '../../model/agent.js';
import { messageOf, QuicksaveError } from '../../model/errors.js';
import type { Permissions, TurnProgress, TurnResult } from '../../model/headless.js';
import type { RunFailure, RunOutcome, RunSettings, Sitting, Wait } from '../../model/run.js';
import { describeWait } from '../../model/run.js';
import { formatBudget, formatSpend, type Spend, totalSpend } from '../../model/spend.js';
import { pricerFor } from '../../sessions/spend/prices.js';
import { usageIn } from '../../sessions/spend/requests.js';
import { onDeath } from '../agent/processes.js';
import { sessionRequests, takeTurn, traitsOf } from '../agent/turn.js';
import type { Run } from '../run.js';
import { formatDuration, type Limits } from './limits.js';

const LONGEST_WAIT_MS = { limit: 15 * 60_000, outage: 5 * 60_000 };
const CLOCK_POLL_MS = 250;
/** A longer gap between two ticks is sleep, which the clocks of some systems count and those of others do not. */
const LONGEST_TICK_MS = 1000;
const AUTHORITY_PATIENCE_MS = 3000;

/** Ends a sitting, from however deep. With a `kind`, it goes in the failure ledger. */
export class Ending extends Error {
  constructor(
    readonly outcome: RunOutcome,
    reason: string,
    readonly kind: RunFailure['kind'] | null = null,
  ) {
    super(reason);
  }
}

export const INTERRUPTED = 'The supervisor was told to stop.';

export const STOPPED = 'It was stopped with `quicksave run stop`.';

/** A supervisor's hold on its run. */
export interface Hold {
  /** Aborts when a signal tells it to stop, or another machine has taken the run. */
  signal?: AbortSignal;
  isAskedToStop(): boolean;
  lease?: {
    /** Aborts when the lease has gone unrenewed for too long for an agent to act. `advance` takes it again. */
    readonly lapse: AbortSignal;
    /** Tells the authority of a save that any other machine must have to carry on. */
    advance(save: string, signal: AbortSignal): Promise<void>;
  };
}

export interface Turn {
  agent: AgentAdapter;
  prompt: string;
  resume: string | null;
  /** Null for an evaluator. */
  item: string | null;
  onSession?(id: string): void;
}

export const describeTrouble = ({ ending, message }: Pick<TurnResult, 'ending' | 'message'>): string =>
  `${ending === 'limit' ? 'is at a limit' : 'cannot reach its model'}: ${message}`;

export function doerPermissions({ folder, workplace }: Run, { allowWrites, write, allowNetwork }: Limits): Permissions {
  const folders = [folder.path, ...write.map((path) => join(workplace.root, path))];
  return {
    writable: allowWrites ? 'project' : { folders },
    allowsNetwork: allowNetwork || folder.contract().allowedEffects.length > 0,
  };
}

export class Shift {
  private readonly stop = new AbortController();
  private readonly clock: NodeJS.Timeout;
  private readonly standDown: () => void;
  private leftMs: number;
  /** Aborts, with an `Ending` or an error as its reason, when the sitting must end. */
  readonly signal: AbortSignal = this.stop.signal;
  /** Its own, so that clearing up after its death stops nothing of the next. */
  readonly marker: string;

  constructor(
    readonly run: Run,
    readonly limits: Limits,
    private readonly settings: RunSettings,
    private readonly hold: Hold,
    private readonly note: (news: Pick<Sitting, 'waiting' | 'isConfined'>) => void = () => undefined,
  ) {
    this.leftMs = limits.timeBoxMs;
    this.marker = `${run.workplace.marker}.${randomBytes(6).toString('hex')}`;
    this.standDown = onDeath(run.workplace.stopCommand(this.marker));
    const timeUp = new Ending('partial', `The time box of ${formatDuration(limits.timeBoxMs)} is used up.`, 'time-box');
    let tickedAt = performance.now();
    this.clock = setInterval(() => {
      this.leftMs -= Math.min(performance.now() - tickedAt, LONGEST_TICK_MS);
      tickedAt = performance.now();
      this.heedHold();
      if (this.leftMs <= 0) this.abort(timeUp);
    }, CLOCK_POLL_MS);
  }

  abort(reason: unknown): void {
    this.stop.abort(reason);
  }

  close(): void {
    clearInterval(this.clock);
    this.standDown();
  }

  /** Throws if the sitting must end before the authority has heard of the save. */
  async advance(save: string): Promise<void> {
    const heard = this.hold.lease?.advance(save, this.signal);
    if (!heard) return;
    const isSlow = await Promise.race([heard, sleep(AUTHORITY_PATIENCE_MS, true, { ref: false })]);
    if (isSlow)
      this.beginWait({ cause: 'The authority cannot be reached, to renew the lease on this run.', until: null });
    await heard;
    this.heedHold();
    this.signal.throwIfAborted();
    if (isSlow) this.note({ waiting: null });
  }

  outlasts(atMs: number | null): boolean {
    return atMs === null || atMs - Date.now() < this.leftMs;
  }

  /** `times` is how many waits in a row this is. */
  async waitOut(
    cause: string,
    { ending, retryAtMs }: Pick<TurnResult, 'ending' | 'retryAtMs'>,
    times: number,
  ): Promise<void> {
    const { retryWaitMs } = this.limits;
    const longestMs = Math.max(LONGEST_WAIT_MS[ending === 'limit' ? 'limit' : 'outage'], retryWaitMs);
    const ms = Math.max(Math.min(retryWaitMs * 2 ** (times - 1), longestMs), (retryAtMs ?? 0) - Date.now());
    this.beginWait({ cause, until: new Date(Date.now() + ms).toISOString() });
    if (!this.outlasts(retryAtMs))
      throw new Ending('partial', 'The time box would end before the limit lifts.', 'time-box');
    await this.wait(ms);
    this.note({ waiting: null });
  }

  /** Waits at least once, since the remote may fail only for an agent's hook. */
  async waitForRemotes(): Promise<void> {
    let cause = (await this.run.workplace.tellRemotes()) ?? 'It was slow to answer.';
    for (let times = 1; cause !== ''; times++) {
      await this.waitOut(
        `An outside effect is held back until the remote can record it. ${cause}`,
        { ending: 'outage', retryAtMs: null },
        times,
      );
      cause = (await this.run.workplace.tellRemotes()) ?? '';
    }
  }

  async wait(ms: number): Promise<void> {
    for (const until = Date.now() + ms; Date.now() < until; await sleep(CLOCK_POLL_MS)) this.signal.throwIfAborted();
  }

  /** Throws if the sitting must end before another turn. */
  requireRoom(): void {
    this.signal.throwIfAborted();
    const spent = this.run.records.spend();
    if (this.isOverBudget(spent)) throw this.outOfBudget();
  }

  /** What it spends is on record as it goes, so that a kill loses none of it. */
  async takeTurn({ agent, item, onSession, ...request }: Turn): Promise<TurnResult> {
    const { run, limits, settings } = this;
    const permissions: Permissions =
      item === null ? { writable: 'nothing', allowsNetwork: false } : doerPermissions(run, limits);
    const allowedEffects = item === null ? [] : run.folder.contract().allowedEffects;
    const { cost, isConfined } = await traitsOf(agent, permissions);
    if (!isConfined) this.note({ isConfined });
    const earlier = run.records.spend();
    const price = await pricerFor(limits.price);
    const before = usageIn(request.resume === null ? [] : sessionRequests(agent, request.resume));
    const nothingYet = { ...totalSpend([]), session: request.resume, before };
    const id = run.records.add('spend', { at: new Date().toISOString(), agent: agent.name, ...nothingYet });
    const onProgress = ({ session, requests, reportedUsd }: TurnProgress): void => {
      const spend = { ...totalSpend(requests.map(price)), ...(reportedUsd && { usd: reportedUsd, isEstimate: false }) };
      run.records.update('spend', id, { ...spend, session: session ?? request.resume });
      if (session !== null) onSession?.(session);
      // An agent that holds itself to the money knows its prices better than our estimate does.
      const usd = earlier.usd + (cost === 'enforced' ? 0 : spend.usd);
      if (this.isOverBudget({ usd, tokens: earlier.tokens + spend.tokens })) overBudget.abort();
    };
    const overBudget = new AbortController();
    const budgetUsd = limits.budgetUsd && limits.budgetUsd - earlier.usd;
    const model = (agent.name === settings.agent && settings.model) || null;
    // An evaluator changes nothing, so it needs no lease.
    const lapse = (item !== null && this.hold.lease?.lapse) || [];
    const result = await takeTurn(
      agent,
      { ...request, ...permissions, root: run.workplace.root, budgetUsd, model },
      {
        marker: this.marker,
        env: run.variables(item, allowedEffects),
        signal: AbortSignal.any([this.signal, overBudget.signal, lapse].flat()),
        watchdogMs: limits.watchdogMs,
        onProgress,
        onRetrying: (trouble) =>
          trouble
            ? this.beginWait({ cause: `${agent.title} ${describeTrouble(trouble)}`, until: null })
            : this.note({ waiting: null }),
      },
    );
    // A sitting that ends now has ended while it waited.
    if (!this.signal.aborted) this.note({ waiting: null });
    onProgress(result);
    run.records.update('spend', id, { before: null });
    if (result.ending === 'budget' || (result.ending === 'aborted' && overBudget.signal.aborted))
      this.abort(this.outOfBudget());
    await run.workplace.learnSecrets();
    return result;
  }

  private beginWait(waiting: Wait): void {
    this.note({ waiting: { ...waiting, cause: this.run.redact(waiting.cause) } });
    this.run.log('wait', describeWait(waiting));
  }

  private heedHold(): void {
    const { signal } = this.hold;
    const isLeaseLost = signal?.reason instanceof QuicksaveError && signal.reason.code === 'lease-lost';
    if (isLeaseLost) this.abort(new Ending('partial', messageOf(signal.reason), 'lease'));
    else if (signal?.aborted) this.abort(new Ending('partial', INTERRUPTED));
    else if (this.hold.isAskedToStop()) this.abort(new Ending('partial', STOPPED));
  }

  private isOverBudget({ usd, tokens }: Pick<Spend, 'usd' | 'tokens'>): boolean {
    const { budgetUsd, budgetTokens } = this.limits;
    return (budgetUsd !== null && usd >= budgetUsd) || (budgetTokens !== null && tokens >= budgetTokens);
  }

  private outOfBudget(): Ending {
    const reason = `The budget of ${formatBudget(this.limits)} is used up: the run has spent ${formatSpend(this.run.records.spend())}.`;
    return new Ending('partial', reason, 'budget');
  }
}
