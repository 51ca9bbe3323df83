// What the doer is asked.
import { effectLine } from '../../continuity/effect-line.js';
import type { Effect } from '../../model/effect.js';
import type { Row } from '../queue/tables.js';
import type { Run } from '../run.js';
import type { Item } from './items.js';
import type { Grants } from './limits.js';
import { HOW_TO_END } from './outcome.js';

const MOST_EFFECTS = 30;
const OTHERS = 'These have reached the outside world already, whatever the files say, so do not repeat them:';

const linesFor = (effects: readonly Effect[]): string[] =>
  effects.slice(-MOST_EFFECTS).map((effect) => `- ${effectLine(effect)}`);

function earlierWork({ result }: Row, effects: readonly Effect[]): string[] {
  const done = linesFor(effects);
  return [
    'This item was started before, and part of it may be done. Look at what is there first, and do only the rest.',
    ...(result ? [`The last attempt ended like this: ${result}`] : []),
    ...(done.length > 0
      ? [
          `These have already reached the outside world. Do not repeat them, and find out about any in doubt:\n${done.join('\n')}`,
        ]
      : []),
    'What a script or another machine sent may not be on record, so find out what is out there before you send anything more.',
  ];
}

export function promptFor(
  run: Run,
  { row, status }: Item & { row: Row },
  { effects, others }: { effects: readonly Effect[] | null; others: readonly Effect[] },
  { allowWrites, write }: Grants,
): string {
  const { objective, allowedEffects } = run.folder.contract();
  const rules = [
    `Read contract.md, progress.md and state.json in ${run.place} first. Keep progress.md up to date, and put evidence in artifacts/ there.`,
    ...(allowWrites
      ? []
      : [
          `Change nothing outside ${[run.place, ...write].join(' and ')}. Your last message is kept as this item's result.`,
        ]),
    allowedEffects.length > 0
      ? `The contract allows outside effects of these kinds, and no others: ${allowedEffects.join(', ')}. Make each with a plain command or tool, and not from a script, so that it is on record.`
      : 'Do not push, deploy, publish, send messages, or make requests that change something on a server.',
    'Leave the contract, the rubric, the trace, effects.jsonl, evaluator.md and the status of other items alone. Someone else reviews your work.',
    HOW_TO_END,
  ];
  return [
    `Do this one item of an unattended run, then stop. Nobody is there to answer questions.\n\n${row.prompt}`,
    ...(effects || status === 'in-progress' ? [earlierWork(row, effects ?? []).join('\n')] : []),
    ...(others.length > 0 ? [[OTHERS, ...linesFor(others)].join('\n')] : []),
    ...(objective && objective !== row.prompt ? [`The objective of the whole run: ${objective}`] : []),
    rules.map((rule) => `- ${rule}`).join('\n'),
  ].join('\n\n');
}
