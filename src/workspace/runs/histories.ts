// Compares and joins two copies of a run's trace. Either may have had secrets taken out on its way here.
import { couldBeOriginal } from '../../model/secrets.js';
import { entryOf, LOAD_KIND, linesOf } from '../../model/trace.js';

const TIME_LENGTH = 19;

const mayBeSame = (a: string, b: string): boolean => couldBeOriginal(a, b) || couldBeOriginal(b, a);

function indexBy(
  lines: readonly string[],
  indexes: Iterable<number>,
  keyOf: (line: string) => string,
): Map<string, number[]> {
  const groups = new Map<string, number[]>();
  for (const index of indexes) {
    const key = keyOf(lines[index] ?? '');
    const group = groups.get(key) ?? [];
    group.push(index);
    groups.set(key, group);
  }
  return groups;
}

/** For each of `theirs`, its place in `ours`, if it has one. A line that is there once does not stand for two. */
function placesIn(ours: readonly string[], theirs: readonly string[]): (number | undefined)[] {
  const exact = indexBy(ours, ours.keys(), (line) => line);
  const places = theirs.map((line) => exact.get(line)?.shift());
  const timeOf = (line: string): string => line.slice(0, TIME_LENGTH);
  const left = indexBy(
    ours,
    [...exact.values()].flat().sort((a, b) => a - b),
    timeOf,
  );
  return theirs.map((line, index) => {
    const candidates = places[index] === undefined ? (left.get(timeOf(line)) ?? []) : [];
    const at = candidates.findIndex((place) => mayBeSame(ours[place] ?? '', line));
    return at === -1 ? places[index] : candidates.splice(at, 1)[0];
  });
}

/** Every line of both, once. Each side keeps its own order, whatever its clock did, and the times decide between them. */
export function joinHistories(ours: readonly string[], theirs: readonly string[]): string[] {
  const places = placesIn(ours, theirs);
  const shared = new Set(places);
  const timeOf = (line: string): number => Date.parse(entryOf(line)?.at ?? '');
  const joined: string[] = [];
  let next = 0;
  const takeOursWhile = (holds: () => boolean): void => {
    while (next < ours.length && holds()) joined.push(ours[next++] ?? '');
  };
  for (const [index, line] of theirs.entries()) {
    const place = places[index];
    if (place !== undefined) takeOursWhile(() => next <= place);
    else {
      takeOursWhile(() => !shared.has(next) && !(timeOf(ours[next] ?? '') > timeOf(line)));
      joined.push(line);
    }
  }
  takeOursWhile(() => true);
  return joined;
}

/** Whether entries of the earlier text are changed or gone, or have been moved with no load since to account for that. */
export function isRewritten(earlier: string, text: string): boolean {
  const [before = [], now = []] = [earlier, text].map((one) => linesOf(one).filter(entryOf));
  const places = placesIn(now, before);
  const known = new Set(places);
  const wasLoaded = now.some((line, index) => !known.has(index) && entryOf(line)?.kind === LOAD_KIND);
  return known.has(undefined) || (!wasLoaded && places.some((place, index) => place !== index));
}
