// A command line that is still being typed, so its last quote may be open. Nothing in it is expanded or run.

const WORD = /(?:\\.?|'[^']*'?|"(?:\\.?|[^"\\])*"?|[^\s\\'"])+/gs;
const QUOTED = /\\(.?)|'([^']*)'?|"((?:\\.?|[^"\\])*)"?/gs;

export function unquoted(word: string): string {
  return word.replace(
    QUOTED,
    (_, escaped?: string, single?: string, double = '') => escaped ?? single ?? double.replace(/\\([$`"\\])/g, '$1'),
  );
}

export interface Typed {
  /** The finished words, after the program's name. */
  before: string[];
  /** The word at the cursor, which may be empty. */
  current: string;
  isInQuotes: boolean;
}

export function readTyped(line: string): Typed {
  // One more letter makes a last word of the cursor, even after a space.
  const words = `${line}x`.match(WORD) ?? [];
  const last = words.at(-1) ?? '';
  return {
    before: words.slice(1, -1).map(unquoted),
    current: unquoted(last).slice(0, -1),
    isInQuotes: `${last} x`.match(WORD)?.length === 1,
  };
}
