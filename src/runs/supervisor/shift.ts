// Runs an agent's turns inside the limits of one sitting.
import { setTimeout as sleep } from 'node:timers/promises';
import type { AgentAdapter } from '../../model/agent.js';
import { messageOf, QuicksaveError } from '../../model/errors.js';
import type { Permissions, TurnProgress, TurnResult } from '../../model/headless.js';
import type { RunFailure, RunOutcome } from '../../model/run.js';
import { formatBudget, formatSpend, type Spend, totalSpend } from '../../model/spend.js';
import { pricerFor } from '../../sessions/spend/prices.js';
import { usageIn } from '../../sessions/spend/requests.js';
import { sessionRequests, takeTurn, traitsOf } from '../agent/turn.js';
import type { Run } from '../run.js';
import { formatDuration, type Limits } from './limits.js';

const LONGEST_WAIT_MS = 15 * 60_000;
const CLOCK_POLL_MS = 250;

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

/** A supervisor's hold on its run. */
export interface Hold {
  /** Aborts when it is told to stop, or loses its lease. */
  signal?: AbortSignal;
  /** Tells the authority, if there is one, of a save that any other machine must have to carry on. */
  advance?(save: string): Promise<void>;
}

export interface Turn extends Pick<Permissions, 'writable'> {
  agent: AgentAdapter;
  prompt: string;
  resume: string | null;
  allowedEffects: readonly string[];
  onSession?(id: string): void;
}

export class Shift {
  private readonly stop = new AbortController();
  private readonly deadline: number;
  private readonly clock: NodeJS.Timeout;
  /** Aborts, with an `Ending` or an error as its reason, when the sitting must end. */
  readonly signal: AbortSignal = this.stop.signal;

  constructor(
    readonly run: Run,
    readonly limits: Limits,
    private readonly hold: Hold,
  ) {
    this.deadline = Date.now() + limits.timeBoxMs;
    const timeUp = new Ending('partial', `The time box of ${formatDuration(limits.timeBoxMs)} is used up.`, 'time-box');
    // By the wall clock, since a timer stands still while a laptop sleeps.
    this.clock = setInterval(() => {
      this.heedHold();
      if (Date.now() >= this.deadline) this.abort(timeUp);
    }, CLOCK_POLL_MS);
  }

  abort(reason: unknown): void {
    this.stop.abort(reason);
  }

  close(): void {
    clearInterval(this.clock);
  }

  /** Throws if the sitting must end before the authority has heard of the save. */
  async advance(save: string): Promise<void> {
    if (!this.hold.advance) return;
    await this.hold.advance(save);
    this.heedHold();
    this.signal.throwIfAborted();
  }

  outlasts(atMs: number | null): boolean {
    return atMs === null || atMs < this.deadline;
  }

  /** `times` is how many limits in a row this is. */
  async waitOutLimit({ title }: AgentAdapter, { message, retryAtMs }: TurnResult, times: number): Promise<void> {
    const backOff = Math.min(
      this.limits.retryWaitMs * 2 ** (times - 1),
      Math.max(LONGEST_WAIT_MS, this.limits.retryWaitMs),
    );
    const ms = Math.max(backOff, (retryAtMs ?? 0) - Date.now());
    this.run.log('wait', `${title} has hit a limit, and is tried again in ${formatDuration(ms)}: ${message}`);
    await this.wait(ms);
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
  async takeTurn({ agent, allowedEffects, onSession, ...request }: Turn): Promise<TurnResult> {
    const { run, limits } = this;
    const permissions = { writable: request.writable, allowsEffects: allowedEffects.length > 0 };
    const { cost } = await traitsOf(agent, permissions);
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
    const result = await takeTurn(
      agent,
      { ...request, ...permissions, root: run.workplace.root, budgetUsd },
      {
        marker: run.workplace.marker,
        env: run.variables(request.writable === 'nothing' ? 'evaluator' : 'doer', allowedEffects),
        signal: AbortSignal.any([this.signal, overBudget.signal]),
        watchdogMs: limits.watchdogMs,
        onProgress,
      },
    );
    onProgress(result);
    run.records.update('spend', id, { before: null });
    if (result.ending === 'budget' || (result.ending === 'aborted' && overBudget.signal.aborted))
      this.abort(this.outOfBudget());
    return result;
  }

  private heedHold(): void {
    const { signal } = this.hold;
    const isLeaseLost = signal?.reason instanceof QuicksaveError && signal.reason.code === 'lease-lost';
    if (isLeaseLost) this.abort(new Ending('partial', messageOf(signal.reason), 'lease'));
    else if (signal?.aborted) this.abort(new Ending('partial', INTERRUPTED));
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
