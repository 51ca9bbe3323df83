import type { AgentAdapter } from '../../model/agent.js';
import { DEFAULT_PRICE, formatBudget, formatSpend, type Price } from '../../model/spend.js';
import { wordsOf } from '../../model/text.js';
import { traitsOf } from '../agent/turn.js';
import type { Run } from '../run.js';
import { formatDuration, type Limits } from './limits.js';

export interface Team {
  /** The first does the work, and each other takes over in turn. */
  doers: readonly [AgentAdapter, ...AgentAdapter[]];
  /** Null for whichever is doing the work. */
  evaluator: AgentAdapter | 'person' | null;
}

const inWords = ({ input, output }: Price): string => `$${input} a million tokens in and $${output} out`;

async function gapsOf(run: Run, agent: AgentAdapter, { allowWrites, budgetUsd, price }: Limits): Promise<string[]> {
  const writable = allowWrites ? 'project' : { folder: run.folder.path };
  const { cost, gaps } = await traitsOf(agent, {
    writable,
    allowsEffects: run.folder.contract().allowedEffects.length > 0,
  });
  const rate = price ? inWords(price) : `its model's list price, or else ${inWords(DEFAULT_PRICE)}`;
  const estimate = `${agent.title}'s cost is estimated at ${rate}${cost === 'reported' ? ', where it reports none' : ''}. --price changes that.`;
  return [...gaps, ...(budgetUsd !== null && cost !== 'enforced' ? [estimate] : [])];
}

/** In lines for people, who read them before they leave. */
export async function describeLimits(run: Run, limits: Limits, { doers, evaluator }: Team): Promise<string[]> {
  const { allowedEffects, verify } = run.folder.contract();
  const reviewer =
    evaluator === 'person'
      ? 'you, with `quicksave run evaluate --score`'
      : `a new read-only session of ${evaluator?.title ?? 'the same agent'}`;
  const rows = [
    ['Agent', doers.map(({ title }) => title).join(', then ')],
    ['Time box', `${formatDuration(limits.timeBoxMs)} for this sitting`],
    ['Budget', `${formatBudget(limits) ?? 'no cap'}; spent so far: ${formatSpend(run.records.spend())}`],
    [
      'Writes',
      limits.allowWrites ? 'allowed in the whole project' : `read-only outside ${run.path}; --allow-writes lifts that`,
    ],
    ['Outside effects', allowedEffects.join(', ') || 'none: no push, deploy, publish, message or POST'],
    ['Watchdog', `stops an agent that is silent for ${formatDuration(limits.watchdogMs)}`],
    [
      'Verify',
      verify === null
        ? 'the contract has no commands'
        : wordsOf(
            verify
              .replace(/^\s*#.*/gm, '')
              .trim()
              .replace(/\n+/g, '; '),
            2000,
          ),
    ],
    ['Evaluator', `${reviewer}; a failing verdict goes back at most ${limits.maxReworks} times`],
    ...(await Promise.all(doers.map((agent) => gapsOf(run, agent, limits)))).flat().map((gap) => ['Not enforced', gap]),
  ];
  return rows.map(([name = '', text]) => `${name.padEnd(17)}${text}`);
}
