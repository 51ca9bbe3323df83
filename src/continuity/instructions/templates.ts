/** A run of words is common from FEW sentences on, and marks a template beyond doubt at MANY. */
const FEW = 3;
const MANY = 30;
/** With this many common runs, the rest of the sentence no longer matters. */
const LONG_TEMPLATE = 12;

/**
 * For each sentence, given as word numbers, how far it follows a pattern that many others follow, from 0 to 1.
 * Runs of three words are counted, so a changing name or number inside a template does not hide it.
 */
export function templateLikeness(shapes: readonly (readonly number[])[]): number[] {
  // Counted by hash, in a table so much larger than the text that collisions do not add up to FEW.
  const words = shapes.reduce((sum, shape) => sum + shape.length, 0);
  const bits = Math.min(23, Math.ceil(Math.log2(words + 1)) + 4);
  const counts = new Uint8Array(2 ** bits);
  const runAt = (shape: readonly number[], index: number): number =>
    mix(mix(mix(1, index > 0 ? shape[index - 1] : -1), shape[index]), shape[index + 1]) >>> (32 - bits);
  for (const shape of shapes) {
    for (let index = 0; index < shape.length; index++) {
      const run = runAt(shape, index);
      counts[run] = Math.min(MANY, (counts[run] ?? 0) + 1);
    }
  }
  return shapes.map((shape) => {
    let common = 0;
    let total = 0;
    for (let index = 0; index < shape.length; index++) {
      const count = counts[runAt(shape, index)] ?? 0;
      if (count <= FEW) continue;
      common++;
      total += count;
    }
    if (common === 0) return 0;
    // A shared opening such as "from now on" is no template, and a template need not cover the whole sentence.
    const share = common / Math.min(shape.length, LONG_TEMPLATE);
    const coverage = Math.min(1, Math.max(0, (share - 0.2) / 0.3));
    return (coverage * Math.log(total / common / FEW)) / Math.log(MANY / FEW);
  });
}

function mix(hash: number, word = -1): number {
  return Math.imul(hash ^ (hash >>> 15) ^ word, 0x9e3779b1);
}
