// What the doer is asked.
import { effectLine } from '../../continuity/effect-line.js';
import type { Effect } from '../../model/effect.js';
import type { Row } from '../queue/tables.js';
import type { Run } from '../run.js';

const MOST_EFFECTS = 30;

/** The reason that the doer gave for not finishing, if it gave one. */
export function blockerIn(reply: string): string | null {
  return /^[*_ ]*BLOCKED[*_]*:[*_ ]*(.*)/.exec(reply.trim().split('\n').at(-1) ?? '')?.[1] ?? null;
}

function earlierWork({ result }: Row, effects: readonly Effect[]): string[] {
  const done = effects.slice(-MOST_EFFECTS).map((effect) => `- ${effectLine(effect)}`);
  return [
    'This item was started before, and part of it may be done. Look at what is there first, and do only the rest.',
    ...(result ? [`The last attempt ended like this: ${result}`] : []),
    done.length > 0
      ? `These have already reached the outside world. Do not repeat them, and find out about any in doubt:\n${done.join('\n')}`
      : 'Nothing is on record as having reached the outside world.',
  ];
}

export function promptFor(run: Run, row: Row, effects: readonly Effect[], allowWrites: boolean): string {
  const { objective, allowedEffects } = run.folder.contract();
  const rules = [
    `Read contract.md, progress.md and state.json in ${run.place} first. Keep progress.md up to date, and put evidence in artifacts/ there.`,
    ...(allowWrites ? [] : [`Change nothing outside ${run.place}. Your last message is kept as this item's result.`]),
    allowedEffects.length > 0
      ? `The contract allows outside effects of these kinds, and no others: ${allowedEffects.join(', ')}.`
      : 'Do not push, deploy, publish, send messages, or make requests that change something on a server.',
    'Leave the contract, the rubric, the trace, evaluator.md and the status of other items alone. Someone else reviews your work.',
    'If you cannot finish, make your last line "BLOCKED: " and the reason. Otherwise the item is marked as done when you stop.',
  ];
  return [
    `Do this one item of an unattended run, then stop. Nobody is there to answer questions.\n\n${row.prompt}`,
    ...(row.attempts > 0 ? [earlierWork(row, effects).join('\n')] : []),
    ...(objective && objective !== row.prompt ? [`The objective of the whole run: ${objective}`] : []),
    rules.map((rule) => `- ${rule}`).join('\n'),
  ].join('\n\n');
}
