// `npm test` takes a third of each costly table. Which third follows from the commit.
import { test } from 'vitest';
import { IS_THOROUGH } from './thorough.mjs';

const SEED = process.env.QUICKSAVE_SAMPLE;

/** Whether the case with this number is run, where one in `stride` is. */
export const isSampled = (number, stride) =>
  IS_THOROUGH || !SEED || (number + Number.parseInt(SEED, 16)) % stride === 0;

const strideFor = (count) => Math.min(count, 3);

/** At least one of the rows. */
export const sampleOf = (rows) => rows.filter((_, at) => isSampled(at, strideFor(rows.length)));

/** A `test` for a suite that each of `all` must pass. They take turns, so that every test is run on one at least.
 * The suite needs `stride` tests or more, or it may be left with none. */
export function testsOn(one, all, stride = strideFor(all.length)) {
  let turn = all.indexOf(one);
  return (...args) => isSampled(turn++, stride) && test(...args);
}
