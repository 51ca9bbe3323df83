import { gistOf, methodAndHost } from '../effects/gist.js';
import { resultForAgent } from '../effects/keys.js';
import type { Effect } from '../model/effect.js';
import { shortId, wordsOf } from '../model/text.js';
import { inert } from './layout.js';

export const COMMAND_LENGTH = 160;
const RESULT_LENGTH = 80;
const PLACE_LENGTH = 100;

/** The command in a line, and where it went if that line does not say. */
export function commandLine({ command, kind, target }: Pick<Effect, 'command' | 'kind' | 'target'>): string {
  const shown = wordsOf(command, COMMAND_LENGTH);
  if (kind === 'push' && target !== '' && !command.includes(target)) return `${shown} (${wordsOf(target, 60)})`;
  const place = kind === 'http' && shown.endsWith('…') ? methodAndHost(target) : '';
  return shown.includes(place.split(' ').at(-1) ?? '') ? shown : `${shown} (${wordsOf(place, PLACE_LENGTH)})`;
}

export function effectLine(effect: Effect): string {
  const [{ id, state }, result] = [effect, resultForAgent(effect)];
  const printed = result ? ` -> ${wordsOf(gistOf(result, RESULT_LENGTH), RESULT_LENGTH)}` : '';
  return inert(`${state === 'in-doubt' ? `IN DOUBT (${shortId(id)})` : state}: ${commandLine(effect)}${printed}`);
}
