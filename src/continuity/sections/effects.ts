import type { Effect } from '../../model/effect.js';
import { shortId, tailOf, wordsOf } from '../../model/text.js';
import { inert, listOf } from '../layout.js';
import type { Provider } from '../situation.js';

export function effectLine({ id, command, state, result, kind, target }: Effect, resultLength = 80): string {
  const printed = result ? ` -> ${wordsOf(tailOf(result, resultLength), resultLength)}` : '';
  const where = kind === 'push' && !command.includes(target) ? ` (${wordsOf(target, 60)})` : '';
  return inert(
    `${state === 'in-doubt' ? `IN DOUBT (${shortId(id)})` : state}: ${wordsOf(command, 160)}${where}${printed}`,
  );
}

/** Newest first, and a run of the same thing once. */
function group(lead: string, effects: readonly Effect[]): string[] {
  const times = new Map<string, { effect: Effect; count: number }>();
  for (const effect of effects.toReversed()) {
    const seen = times.get(effect.fingerprint) ?? { effect, count: 0 };
    times.set(effect.fingerprint, { ...seen, count: seen.count + 1 });
  }
  return Array.from(
    times.values(),
    ({ effect, count }, index) =>
      `${index === 0 ? `${lead}\n` : ''}- ${effectLine(effect)}${count > 1 ? ` (${count} times)` : ''}`,
  );
}

export const effectsSection: Provider = ({ effects: { own, abandoned, inDoubt }, occasion, conversation }) => {
  const boundaries = conversation?.boundaries.length ?? 0;
  const told =
    occasion === 'resume' ? conversation?.briefings.filter(({ afterBoundary }) => afterBoundary === boundaries) : [];
  const isNews = (effect: Effect): boolean => !told?.some(({ text }) => text.includes(effectLine(effect)));
  const done = (effects: Effect[]): Effect[] => effects.filter((effect) => effect.state === 'done' && isNews(effect));
  const leftBehind = new Set(abandoned.map(({ id }) => id));
  const seesOwn = occasion === 'resume' || occasion === 'startup';
  return listOf([
    ...group('These may or may not have happened. Find out before you repeat one:', inDoubt.filter(isNews)),
    ...group('These were done after this point, before a load came back to it. They were NOT undone:', done(abandoned)),
    ...group(
      'These are done, so do not repeat them unasked:',
      seesOwn ? [] : done(own).filter(({ id }) => !leftBehind.has(id)),
    ),
  ]);
};
