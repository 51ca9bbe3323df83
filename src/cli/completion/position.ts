import type { Argument, Command, Option } from 'commander';

/** Where some words leave off in the tree of commands. */
export interface Position {
  command: Command;
  /** The option whose value comes next. */
  option: Option | undefined;
  /** The argument that comes next. */
  argument: Argument | undefined;
  /** False after `--`. */
  takesOptions: boolean;
  /** The value of `-C`. */
  folder: string;
}

export function optionNamed(command: Command, flag: string): Option | undefined {
  return command.options.find(({ long, short }) => flag === long || flag === short);
}

export function positionAfter(program: Command, words: readonly string[]): Position {
  let [command, count, takesOptions, folder] = [program, 0, true, '.'];
  let option: Option | undefined;
  for (const word of words) {
    const inner = command.commands.find((one) => one.name() === word);
    if (option) {
      if (option.short === '-C') folder = word;
      option = undefined;
    } else if (takesOptions && word === '--') takesOptions = false;
    else if (takesOptions && /^-./.test(word)) {
      const named = optionNamed(command, word);
      option = named?.required ? named : undefined;
    } else if (!inner) count++;
    // What follows `help` is a command, as if it were not there.
    else if (word !== 'help') command = inner;
  }
  const all = command.registeredArguments;
  return { command, option, argument: all[count] ?? all.find(({ variadic }) => variadic), takesOptions, folder };
}
