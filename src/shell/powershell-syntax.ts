// Splits PowerShell into commands and their words. Its quoting, brackets and line breaks are not a POSIX shell's.
import { MAX_SYNTAX_DEPTH, newBudget, requireWithin } from './limits.js';

export interface Word {
  /** Without quotes, and with the variables filled in that the script itself has set. */
  value: string;
  /** Only such a word can name a command or a parameter. */
  isBare: boolean;
  /** For a hash table, by keys in lower case. */
  entries?: ReadonlyMap<string, Word>;
}

export interface Command {
  words: Word[];
  text: string;
  /** What comes before it in its pipeline. */
  piped: string;
  /** It is in the script's last statement, and in no block. */
  isLast: boolean;
}

const TOKEN = new RegExp(
  [
    /(?<space>[^\S\n]+|`\r?\n|<#[\s\S]*?(?:#>|$)|(?<![^\s;({|])#.*)/,
    /@(?<mark>['"])\r?\n(?<here>[\s\S]*?)(?:\r?\n\k<mark>@|$)/,
    /'(?<single>(?:[^']|'')*)'?/,
    /"(?<double>(?:[^"`]|`[\s\S]|"")*)"?/,
    /(?<open>[$@]?\(|@?\{)/,
    /(?<close>[)}])/,
    /(?<end>[;\n]|&&|\|\|)/,
    /(?<pipe>\|\s*)/,
    /\$\{[^}]*\}?|[$\w:]+|`?[\s\S]/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'y',
);

/** In the order in which they run. Throws if the script is past the limits. */
export function commandsOf(source: string): Command[] {
  const [commands, variables, spend] = [[] as Command[], new Map<string, Word>(), newBudget()];
  const filled = (text: string): string =>
    text.replace(/`([\s\S])|\$\{?(\w+)\}?/g, (whole, escaped?: string, name?: string) => {
      const value = escaped ?? variables.get(`$${name?.toLowerCase()}`)?.value ?? whole;
      spend('characters', value.length);
      return value;
    });
  const inBlocks = new Set<Command | undefined>();
  let at = 0;
  let last: Command[] = [];
  spend('characters', source.length);

  /** Reads up to the closing bracket, and gives what was between as text. What it assigns goes into `assigned`. */
  function readGroup(assigned: Map<string, Word>, depth: number, isInBlock: boolean): string {
    requireWithin(depth, MAX_SYNTAX_DEPTH);
    const statements: string[] = [];
    let [words, stages, target, isApart] = [[] as Word[], [] as Word[][], '', true];
    let [start, end, first] = [at, at, commands.length];
    const joined = (all: Word[][]): string => all.map((stage) => stage.map(({ value }) => value).join(' ')).join(' | ');
    const add = (word: Word, from: number): void => {
      if (words.length === 0) start = from;
      const before = isApart ? undefined : words.pop();
      words.push(before ? { value: before.value + word.value, isBare: before.isBare } : word);
      [isApart, end] = [false, at];
    };
    const endCommand = (): void => {
      if (words.length === 0) return;
      const piped = joined(stages);
      spend('commands', 1);
      spend('characters', piped.length);
      const splatted = words.flatMap((word) => {
        const isSplat = word.isBare && /^@\w+$/.test(word.value);
        const table = isSplat && variables.get(`$${word.value.slice(1).toLowerCase()}`)?.entries;
        if (!table) return word;
        return [...table].map(([key, { value, entries }]) => ({
          value: `-${key}:${value}`,
          isBare: true,
          entries,
        }));
      });
      commands.push({ words: splatted, text: source.slice(start, end), piped, isLast: false });
      if (isInBlock) inBlocks.add(commands.at(-1));
      stages.push(words);
      words = [];
    };
    const endStatement = (): void => {
      endCommand();
      if (stages.length === 0) return;
      const [value, all] = [joined(stages), stages.flat()];
      if (target)
        assigned.set(target, { value, isBare: false, entries: all.length === 1 ? all[0]?.entries : undefined });
      statements.push(target ? `${target}=${value}` : value);
      if (depth === 0) last = commands.slice(first);
      [stages, target, first] = [[], '', commands.length];
    };
    for (let written = ''; at < source.length; ) {
      const from = at;
      TOKEN.lastIndex = at;
      const { 0: token = '', groups = {} } = TOKEN.exec(source) ?? {};
      const { space, mark, here, single, double, open, close, end: ending, pipe } = groups;
      at += token.length;
      if (close && depth > 0) break;
      if (ending) endStatement();
      if (pipe) endCommand();
      if (space || ending || pipe || close) isApart = true;
      else if (token === '=' && words.length === 1 && stages.length === 0 && !target) {
        [target, words, isApart] = [written.replace(/^\[.*\]|['"]/g, '').toLowerCase(), [], true];
      } else if (open) {
        const entries = open === '@{' ? new Map<string, Word>() : undefined;
        const inner = readGroup(entries ?? variables, depth + 1, isInBlock || open === '{');
        add({ value: `(${inner})`, isBare: false, entries }, from);
      } else if (here !== undefined) add({ value: mark === '"' ? filled(here) : here, isBare: false }, from);
      else if (single !== undefined) add({ value: single.replaceAll("''", "'"), isBare: false }, from);
      else if (double !== undefined) add({ value: filled(double.replaceAll('""', '"')), isBare: false }, from);
      else add(variables.get(token.toLowerCase()) ?? { value: token, isBare: true }, from);
      written = words.length === 1 ? source.slice(start, end) : '';
    }
    endStatement();
    return statements.join('; ');
  }

  readGroup(variables, 0, false);
  for (const command of last) command.isLast = !inBlocks.has(command);
  return commands;
}
