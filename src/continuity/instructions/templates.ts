const TABLE_BITS = 20;
const FEW = 3;
const MANY = 12;

/**
 * For each sentence, given as word numbers, how far it follows a pattern that many others follow, from 0 to 1.
 * Runs of three words are counted, so a changing name or number inside a template does not hide it.
 */
export function templateLikeness(shapes: readonly (readonly number[])[]): number[] {
  const counts = new Uint32Array(2 ** TABLE_BITS);
  const runs = shapes.map(runsOfThree);
  for (const ofSentence of runs) for (const run of ofSentence) counts[run] = (counts[run] ?? 0) + 1;
  return runs.map((ofSentence) => {
    let total = 0;
    for (const run of ofSentence) total += Math.min(1, Math.max(0, (counts[run] ?? 0) - FEW) / (MANY - FEW));
    // A shared opening such as "from now on" is no template, and a template need not cover the whole sentence.
    const share = Math.max(total / Math.max(ofSentence.length, 1), total / 12);
    return Math.min(1, Math.max(0, (share - 0.2) / 0.4));
  });
}

function runsOfThree(shape: readonly number[]): number[] {
  const runs: number[] = [];
  const mix = (hash: number, word = -1): number => Math.imul(hash ^ (hash >>> 15) ^ word, 0x9e3779b1);
  for (let index = 0; index < shape.length; index++)
    runs.push(mix(mix(mix(1, shape[index - 1]), shape[index]), shape[index + 1]) >>> (32 - TABLE_BITS));
  return runs;
}
