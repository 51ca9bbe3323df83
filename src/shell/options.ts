import type { Call } from './call.js';

export interface Arguments {
  /** In the order given. A switch has the value null. */
  options: [name: string, value: string | null][];
  operands: string[];
}

const isOption = (word: string) => word.length > 1 && word.startsWith('-');

/**
 * Reads arguments the way getopt does, given the options that take a value.
 * With `stopAtOperand`, everything from the first operand on is left as it is.
 */
export function readArguments(
  args: string[],
  valued: ReadonlySet<string> = new Set(),
  stopAtOperand = false,
): Arguments {
  const options: Arguments['options'] = [];
  const operands: string[] = [];
  for (let at = 0; at < args.length; at++) {
    const word = args[at] ?? '';
    if (word === '--') return { options, operands: operands.concat(args.slice(at + 1)) };
    if (!isOption(word)) {
      if (stopAtOperand) return { options, operands: args.slice(at) };
      operands.push(word);
    } else if (word.startsWith('--') || valued.has(word)) {
      const [name, value] = splitAt(word, '=');
      options.push([name, value ?? (valued.has(name) ? (args[++at] ?? '') : null)]);
    } else {
      for (let letter = 1; letter < word.length; letter++) {
        const name = `-${word[letter]}`;
        options.push([name, valued.has(name) ? word.slice(letter + 1) || (args[++at] ?? '') : null]);
        if (valued.has(name)) break;
      }
    }
  }
  return { options, operands };
}

const COMMON_SWITCHES =
  /^(-[yqv]|--?(no-.*|yes|force|quiet|silent|verbose|debug|auto-approve|prod|install|wait|atomic|draft|squash|rebase|merge|admin|auto|delete-branch|recursive|delete|push|all|non-interactive))$/;

/** For programs whose options are not listed here: an option takes the next word unless it is a common switch. */
export function guessArguments(args: string[]): Arguments {
  const read: Arguments = { options: [], operands: [] };
  for (let at = 0; at < args.length; at++) {
    const word = args[at] ?? '';
    if (word === '--') continue;
    if (!isOption(word)) {
      read.operands.push(word);
      continue;
    }
    const [name, value] = splitAt(word, '=');
    const next = args[at + 1];
    const takesNext = value === null && next !== undefined && !isOption(next) && !COMMON_SWITCHES.test(name);
    read.options.push([name, takesNext ? next : value]);
    if (takesNext) at++;
  }
  return read;
}

export function splitAt(text: string, separator: string): [string, string | null] {
  const at = text.indexOf(separator);
  return at < 0 ? [text, null] : [text.slice(0, at), text.slice(at + separator.length)];
}

export const has = ({ options }: Arguments, ...names: string[]) => options.some(([name]) => names.includes(name));

export const valuesOf = ({ options }: Arguments, ...names: string[]) =>
  options.flatMap(([name, value]) => (names.includes(name) && value !== null ? [value] : []));

export const lastValue = (read: Arguments, ...names: string[]) => valuesOf(read, ...names).at(-1);

const REHEARSAL = /^(--?help|--dry-?run(=(?!none$|false$).*)?|--what-if|-whatif)$/i;

/** True where the program is asked to describe itself or its work, and to do nothing. */
export function onlyRehearses({ args }: Call): boolean {
  const asksVersion = args.length === 1 && args[0] === '--version';
  return asksVersion || args.at(-1) === '-h' || args.some((word) => REHEARSAL.test(word));
}
