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

/** The median time of each contender. They take turns at going first, so that drift and warm caches favour none. */
export function race(beforeRound, contenders) {
  const entries = contenders.map((measure) => ({ measure, times: [] }));
  for (let round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
    beforeRound();
    for (const { measure, times } of round % 2 ? entries.toReversed() : entries) times.push(measure());
  }
  return entries.map(({ times }) => median(times.slice(WARM_UP_ROUNDS)));
}
