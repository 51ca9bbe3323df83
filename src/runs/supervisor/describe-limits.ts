import type { AgentAdapter } from '../../model/agent.js';
import { DEFAULT_PRICE, formatBudget, formatSpend, type Price } from '../../model/spend.js';
import { wordsOf } from '../../model/text.js';
import { traitsOf } from '../agent/turn.js';
import type { Run } from '../run.js';
import { formatDuration, type Limits } from './limits.js';
import { doerPermissions } from './shift.js';

export interface Team {
  /** The first does the work, and each other takes over in turn. */
  doers: readonly [AgentAdapter, ...AgentAdapter[]];
  /** Null for whichever is doing the work. */
  evaluator: AgentAdapter | 'person' | null;
}

const inWords = ({ input, output }: Price): string => `$${input} a million tokens in and $${output} out`;

async function gapsOf(run: Run, agent: AgentAdapter, limits: Limits): Promise<string[]> {
  const { budgetUsd, price } = limits;
  const { cost, gaps } = await traitsOf(agent, doerPermissions(run, limits));
  const rate = price ? inWords(price) : `its model's list price, or else ${inWords(DEFAULT_PRICE)}`;
  const estimate = `${agent.title}'s cost is estimated at ${rate}${cost === 'reported' ? ', where it reports none' : ''}. --price changes that.`;
  return [...gaps, ...(budgetUsd !== null && cost !== 'enforced' ? [estimate] : [])];
}

/** In lines for people, who read them before they leave. */
export async function describeLimits(
  run: Run,
  limits: Limits,
  { doers, evaluator }: Team,
  model?: string,
): Promise<string[]> {
  const { allowedEffects, verify } = run.folder.contract();
  const reviewer =
    evaluator === 'person'
      ? 'you, with `quicksave run evaluate --score`'
      : `a new read-only session of ${evaluator?.title ?? 'the same agent'}`;
  const rows = [
    ['Agent', doers.map(({ title }, at) => (model && at === 0 ? `${title} (${model})` : title)).join(', then ')],
    ['Time box', `${formatDuration(limits.timeBoxMs)} awake, for this sitting`],
    ['Budget', `${formatBudget(limits) ?? 'no cap'}; spent so far: ${formatSpend(run.records.spend())}`],
    [
      'Writes',
      limits.allowWrites
        ? 'allowed in the whole project'
        : `only in ${[run.path, ...limits.write].join(' and ')}; --write PATH or --allow-writes opens more`,
    ],
    ['Outside effects', allowedEffects.join(', ') || 'none: no push, deploy, publish, message or POST'],
    ...(allowedEffects.length > 0 && !limits.allowWrites
      ? [['', 'with most agents, a command such as curl also needs --allow-writes']]
      : []),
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
