export function timed(work) {
  const start = performance.now();
  const result = work();
  return { ms: performance.now() - start, result };
}

export async function timedWait(work) {
  const start = performance.now();
  const result = await work();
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
export async function raceSteps(beforeRound, contenders) {
  const entries = contenders.map((measure) => ({ measure, rounds: [] }));
  for (let round = 0; round < ALL_ROUNDS; round++) {
    beforeRound();
    for (const { measure, rounds } of round % 2 ? entries.toReversed() : entries) rounds.push(await measure());
  }
  return entries.map(({ rounds }) =>
    rounds[0].map((_, step) => median(rounds.slice(WARM_UP_ROUNDS).map((times) => times[step]))),
  );
}

/** The median time of each contender. */
export async function race(beforeRound, contenders) {
  const inOneStep = contenders.map((measure) => () => [measure()]);
  return (await raceSteps(beforeRound, inOneStep)).flat();
}
