const LIMITS = {
  /** Counts the script, each script within it and each use of a variable, so `a=$a$a` cannot grow for ever. */
  characters: 4_000_000,
  commands: 5_000,
};
const MAX_SCRIPT_LENGTH = 1_000_000;
const MAX_OPEN_SUBSTITUTIONS = 16;
const MAX_HEREDOCS = 5_000;
export const MAX_URLS = 100;
export const MAX_SHELL_DEPTH = 8;
export const MAX_SYNTAX_DEPTH = 200;
export const MAX_WRAPPERS = 16;
export const MAX_FOLDER_LENGTH = 4096;

export function requireWithin(amount: number, limit: number): void {
  if (amount > limit) throw new RangeError('The command is too large to read.');
}

/** The parser takes more than linear time over nested substitutions and heredocs, so they are counted roughly first. */
export function requireParsable(source: string): void {
  requireWithin(source.length, MAX_SCRIPT_LENGTH);
  let open = 0;
  let heredocs = 0;
  for (const [mark] of source.matchAll(/[$<>]\(|\$\{|[)}]|<</g)) {
    if (mark === '<<') heredocs++;
    else open = mark.length === 1 ? Math.max(open - 1, 0) : open + 1;
    requireWithin(open, MAX_OPEN_SUBSTITUTIONS);
  }
  requireWithin(heredocs, MAX_HEREDOCS);
}

export type Spend = (what: keyof typeof LIMITS, amount: number) => void;

/** Keeps count of the work done on one command, and throws once that is too much. */
export function newBudget(): Spend {
  const spent = { characters: 0, commands: 0 };
  return (what, amount) => {
    spent[what] += amount;
    requireWithin(spent[what], LIMITS[what]);
  };
}
