import type { AgentAdapter } from '../../model/agent.js';
import type { TurnResult } from '../../model/headless.js';
import type { RunFailure } from '../../model/run.js';
import { describeTrouble, Ending, type Shift } from './shift.js';

const STRIKES = 3;
const PAUSE_AFTER_FAILURE_MS = 1000;

export type Setback = Pick<RunFailure, 'kind' | 'message'>;

/** Two failures are the same though their ids, times and counts differ. */
const gistOf = ({ kind, agent, item, message }: Omit<RunFailure, 'at'>): string =>
  JSON.stringify([kind, agent, item, message.replace(/[\w-]*\d[\w-]*/g, '')]);

export function setbackIn({ ending, message }: TurnResult): Setback | null {
  return ending === 'finished' ? null : { kind: ending === 'silent' ? 'watchdog' : 'agent', message };
}

/** The agent at work, and those that may take over from it, in order. */
export class Crew {
  private at = 0;
  private waitsInARow = 0;

  constructor(
    private readonly shift: Shift,
    private readonly agents: readonly [AgentAdapter, ...AgentAdapter[]],
  ) {}

  get agent(): AgentAdapter {
    return this.agents[this.at] ?? this.agents[0];
  }

  /** Gives whether the turn met a limit or an outage, once that has been waited out or another agent has taken over. */
  async hasWaitedOut(result: TurnResult): Promise<boolean> {
    const isLimit = result.ending === 'limit';
    this.waitsInARow = isLimit || result.ending === 'outage' ? this.waitsInARow + 1 : 0;
    if (this.waitsInARow === 0) return false;
    const trouble = describeTrouble(result);
    const isLasting = isLimit
      ? this.waitsInARow > 1 || !this.shift.outlasts(result.retryAtMs)
      : this.waitsInARow >= STRIKES;
    if (!(isLasting && this.handOver(`it ${trouble}`)))
      await this.shift.waitOut(`${this.agent.title} ${trouble}`, result, this.waitsInARow);
    return true;
  }

  /** Returns when it is time to try again. */
  async fail(setback: Setback, item: string | null): Promise<void> {
    const { run } = this.shift;
    const failure = { ...setback, message: run.redact(setback.message), agent: this.agent.name, item };
    run.noteFailure(failure);
    const times = run.records.inThisTry('failure').filter((earlier) => gistOf(earlier) === gistOf(failure)).length;
    if (times < STRIKES) return this.shift.wait(Math.min(PAUSE_AFTER_FAILURE_MS, this.shift.limits.retryWaitMs));
    if (!this.handOver(`it failed in the same way ${times} times`))
      throw new Ending('failed', `The same failure came ${times} times: ${setback.message}`);
  }

  /** False if nobody is left. */
  handOver(why: string): boolean {
    const next = this.agents[this.at + 1];
    if (!next) return false;
    this.shift.run.log('fallback', `${next.title} takes over from ${this.agent.title}, since ${why}`);
    [this.at, this.waitsInARow] = [this.at + 1, 0];
    return true;
  }
}
