// Splits PowerShell into commands and their words. Its quoting, brackets and line breaks are not a POSIX shell's.
import { MAX_SYNTAX_DEPTH, requireWithin, type Spend } from './limits.js';

export interface Word {
  /** Without quotes, and with the variables filled in that the script itself has set. */
  value: string;
  /** Only such a word can name a command or a parameter. */
  isBare: boolean;
  /** A hash table's entries, or the properties that the script has set on an object, by names in lower case. */
  entries?: ReadonlyMap<string, Word>;
  /** Its commands have been read already. */
  isBlock?: boolean;
}

export interface MethodCall {
  on: Word;
  /** In lower case. */
  name: string;
  args: Word[];
}

export interface Command {
  words: Word[];
  text: string;
  /** What comes before it in its pipeline. */
  piped: string;
  /** What joins it to the command before. */
  joint: string;
  /** Set for a call of a method, which has no words. */
  method?: MethodCall;
  /** It may run many times, or never. */
  isInBlock: boolean;
  /** It is in the script's last statement, and in no block. */
  isLast: boolean;
}

const LONGEST_NAME = 100;
/** Each piece of a word takes about as long as this many characters. */
const WORD_COST = 50;
const SUBEXPRESSION = /(?<!`)\$\(((?:[^()]|\([^()]*\))*)\)/g;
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

/** The method that a word ends in, as `$client.PostAsync` does. */
function methodOf(word: Word | undefined): MethodCall | undefined {
  const name = word && /(?:\.|::)(\w+)$/.exec(word.value.slice(-LONGEST_NAME))?.[1];
  if (!word || !name) return undefined;
  return { on: { ...word, value: word.value.replace(/^\[void\]/i, '') }, name: name.toLowerCase(), args: [] };
}

/** In the order in which they run. Throws if the script is past the limits. */
export function commandsOf(source: string, spend: Spend): Command[] {
  const [commands, variables] = [[] as Command[], new Map<string, Word>()];
  const filled = (text: string): string =>
    text.replace(/`([\s\S])|\$\{?(\w+)\}?/g, (whole, escaped?: string, name?: string) => {
      const value = escaped ?? variables.get(`$${name?.toLowerCase()}`)?.value ?? whole;
      spend('characters', value.length);
      return value;
    });
  let joint = ';';
  let at = 0;
  let last: Command[] = [];
  spend('characters', source.length);

  const push = (command: Omit<Command, 'joint' | 'isLast'>): void => {
    spend('commands', 1);
    commands.push({ ...command, joint, isLast: false });
    joint = ';';
  };

  function assign(assigned: Map<string, Word>, target: string, word: Word): void {
    assigned.set(target, word);
    const [, name = '', property = ''] = /^(\$\w+)[.[](\w+)\]?$/.exec(target) ?? [];
    const owner = variables.get(name) ?? { value: name, isBare: false };
    if (!property) return;
    spend('characters', owner.entries?.size ?? 0);
    variables.set(name, { ...owner, entries: new Map(owner.entries).set(property, word) });
  }

  /**
   * Reads up to the closing bracket, and gives what was between as text. What it assigns goes into `assigned`,
   * and a method's arguments go into `args`.
   */
  function readGroup(assigned: Map<string, Word>, depth: number, isInBlock: boolean, args?: Word[]): string {
    requireWithin(depth, MAX_SYNTAX_DEPTH);
    const statements: string[] = [];
    let [words, stages, target, isApart] = [[] as Word[], [] as Word[][], '', true];
    let [start, end, first] = [at, at, commands.length];
    const joined = (all: Word[][]): string => all.map((stage) => stage.map(({ value }) => value).join(' ')).join(' | ');
    const add = (word: Word, from: number): void => {
      spend('characters', WORD_COST + word.value.length);
      if (words.length === 0) start = from;
      const before = isApart ? undefined : words.pop();
      words.push(before ? { ...before, value: before.value + word.value } : word);
      [isApart, end] = [false, at];
    };
    const endCommand = (): void => {
      if (words.length === 0) return;
      const piped = joined(stages);
      spend('characters', piped.length);
      const splatted = words.flatMap((word): Word | Word[] => {
        const isSplat = word.isBare && /^@\w+$/.test(word.value);
        const table = isSplat && variables.get(`$${word.value.slice(1).toLowerCase()}`)?.entries;
        if (!table) return word;
        for (const { value } of table.values()) spend('characters', WORD_COST + value.length);
        return [...table].map(([key, { value, entries }]) => ({
          value: `-${key}:${value}`,
          isBare: true,
          entries,
        }));
      });
      if (stages.length > 0) joint = '|';
      push({ words: splatted, text: source.slice(start, end), piped, isInBlock });
      stages.push(words);
      words = [];
    };
    const endStatement = (): void => {
      endCommand();
      if (stages.length === 0) return;
      const [value, all] = [joined(stages), stages.flat()];
      const word = { value, isBare: false, entries: all.length === 1 ? all[0]?.entries : undefined };
      if (target) assign(assigned, target, word);
      args?.push(word);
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
      for (const [, inner = ''] of (double ?? (mark === '"' ? here : ''))?.matchAll(SUBEXPRESSION) ?? [])
        for (const command of commandsOf(inner, spend)) push({ ...command, isInBlock: isInBlock || command.isInBlock });
      const isComma = args !== undefined && token === ',';
      if (ending || isComma) endStatement();
      if (ending === '&&' || ending === '||') joint = ending;
      if (pipe) endCommand();
      if (space || ending || pipe || close || isComma) isApart = true;
      else if (token === '=' && words.length === 1 && stages.length === 0 && !target) {
        [target, words, isApart] = [written.replace(/^\[.*\]|['"]/g, '').toLowerCase(), [], true];
      } else if (open) {
        const entries = open === '@{' ? new Map<string, Word>() : undefined;
        const method = open === '(' && !isApart ? methodOf(words.at(-1)) : undefined;
        const inner = readGroup(entries ?? variables, depth + 1, isInBlock || open === '{', method?.args);
        if (method) push({ words: [], method, text: source.slice(start, at), piped: '', isInBlock });
        add({ value: `(${inner})`, isBare: false, entries, isBlock: open === '{' }, from);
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
  for (const command of last) command.isLast = !command.isInBlock;
  return commands;
}
