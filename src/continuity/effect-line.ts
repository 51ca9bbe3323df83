import type { Effect } from '../model/effect.js';
import { shortId, tailOf, wordsOf } from '../model/text.js';
import { inert } from './layout.js';

export const COMMAND_LENGTH = 160;
const RESULT_LENGTH = 80;

export function effectLine({ id, command, state, result, kind, target }: Effect): string {
  const printed = result ? ` -> ${wordsOf(tailOf(result, RESULT_LENGTH), RESULT_LENGTH)}` : '';
  const where = kind === 'push' && !command.includes(target) ? ` (${wordsOf(target, 60)})` : '';
  return inert(
    `${state === 'in-doubt' ? `IN DOUBT (${shortId(id)})` : state}: ${wordsOf(command, COMMAND_LENGTH)}${where}${printed}`,
  );
}
