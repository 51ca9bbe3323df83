import { z } from 'zod';
import { resultForAgent } from '../../effects/keys.js';
import type { Effect } from '../../model/effect.js';
import { shortId, wordsOf } from '../../model/text.js';
import { tool } from '../tool.js';

const key = z.string().describe('Names this one action, the same on every attempt, such as invoice-42');

function lineOf(effect: Effect): string {
  const { id, state, startedAt, key: name, command, result } = summaryOf(effect);
  return `${shortId(id)} ${state} ${startedAt} ${name === null ? '' : `[${name}] `}${command}${result ? ` -> ${wordsOf(result, 300)}` : ''}`;
}

function summaryOf(effect: Effect) {
  const { id, state, key: name, command, startedAt } = effect;
  return { id, state, key: name, command: wordsOf(command, 300), result: resultForAgent(effect), startedAt };
}

export const EFFECT_TOOLS = [
  tool({
    name: 'claim_effect',
    title: 'Claim an outside action',
    description:
      'Call this before an action that must not happen twice, such as sending a message or charging a card. Act only if it is granted, then call report_effect. The claim outlives crashes and rewinds.',
    input: z.object({ key, description: z.string().max(2000).default('').describe('What you are about to do') }),
    writes: true,
    async run(project, input) {
      const { claimed, effect } = await project.effects.claim(input.key, input.description);
      const refusal =
        effect.state === 'in-doubt'
          ? 'Do not act: it was begun before, and may have taken effect. Find out, then call report_effect.'
          : 'Do not act: it has been carried out before.';
      const advice = claimed ? 'Granted. Act now, then call report_effect with this key.' : refusal;
      return [claimed ? advice : `${advice}\n${lineOf(effect)}`, { claimed, advice, effect: summaryOf(effect) }];
    },
  }),
  tool({
    name: 'report_effect',
    title: 'Report an outside action',
    description:
      'Say how a claimed action came out. Report failed only if it surely had no effect, since that frees its key.',
    input: z.object({
      key,
      state: z.enum(['done', 'failed']),
      result: z.string().optional().describe('What came back, such as an id or an error'),
    }),
    writes: true,
    async run(project, input) {
      const effect = await project.effects.report(input.key, input.state, input.result);
      return [lineOf(effect), summaryOf(effect)];
    },
  }),
  tool({
    name: 'find_effects',
    title: 'Look up outside actions',
    description:
      'Look up what has been done to the outside world from this project, newest first: pushes, deploys, requests, messages and claimed actions. One that is in doubt may or may not have taken effect.',
    input: z.object({
      query: z.string().default('').describe('A key, an id, or words of the command. By default, all.'),
      limit: z.int().min(1).max(100).default(20),
    }),
    writes: false,
    async run(project, { query, limit }) {
      const words = query.toLowerCase().split(/\s+/);
      const matches = ({ id, key: name, command, target, state }: Effect): boolean =>
        words.every((word) => `${id} ${name ?? ''} ${command} ${target} ${state}`.toLowerCase().includes(word));
      const effects = (await project.effects.list()).filter(matches).slice(0, limit);
      return [effects.map(lineOf).join('\n') || 'No such effect is on record.', { effects: effects.map(summaryOf) }];
    },
  }),
];
