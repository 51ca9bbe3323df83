export function timed(work) {
  const start = performance.now();
  const result = work();
  return { ms: performance.now() - start, result };
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

const WARM_UP_ROUNDS = 2;
export const ROUNDS = 20;
export const ALL_ROUNDS = WARM_UP_ROUNDS + ROUNDS;

/**
 * The median time of each step of each contender, where a contender gives a list of times.
 * They take turns at going first, so that drift and warm caches favour none.
 */
export function raceSteps(beforeRound, contenders) {
  const entries = contenders.map((measure) => ({ measure, rounds: [] }));
  for (let round = 0; round < ALL_ROUNDS; round++) {
    beforeRound();
    for (const { measure, rounds } of round % 2 ? entries.toReversed() : entries) rounds.push(measure());
  }
  return entries.map(({ rounds }) =>
    rounds[0].map((_, step) => median(rounds.slice(WARM_UP_ROUNDS).map((times) => times[step]))),
  );
}

/** The median time of each contender. */
export function race(beforeRound, contenders) {
  return raceSteps(
    beforeRound,
    contenders.map((measure) => () => [measure()]),
  ).flat();
}
