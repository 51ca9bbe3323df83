/** Whether to spend whatever time it takes. CONTRIBUTING.md says what changes. */
export const IS_THOROUGH = process.env.QUICKSAVE_THOROUGH === '1';
