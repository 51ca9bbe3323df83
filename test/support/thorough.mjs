/** Whether to spend whatever time it takes. CONTRIBUTING.md says what changes. */
export const IS_THOROUGH = process.env.QUICKSAVE_THOROUGH === '1';

const SEED = Number(process.env.QUICKSAVE_SEED ?? 1);

/** Whether the case with this number is run, where one in `stride` is. Another seed takes other cases. */
export const isSampled = (number, stride) => IS_THOROUGH || (number + SEED) % stride === 0;
