import { Command, Help, type HelpContext } from 'commander';
import { QuicksaveError } from '../model/errors.js';
import { examplesOf, examplesText } from './examples.js';

/** What other tools call our commands. Spelling alone would suggest `remote` for `restore`. */
const OTHER_NAMES: Record<string, string[]> = {
  load: ['restore', 'rewind', 'checkout', 'resume', 'switch', 'import'],
  list: ['log', 'ls', 'history'],
  save: ['commit', 'snapshot', 'checkpoint'],
  init: ['install', 'setup'],
  rm: ['remove', 'delete'],
  forget: ['remove', 'delete', 'rm'],
  undo: ['redo'],
  pull: ['fetch'],
};

function pathOf(command: Command): string[] {
  return command.parent ? [...pathOf(command.parent), command.name()] : [];
}

const fullName = (command: Command): string => ['quicksave', ...pathOf(command)].join(' ');

/** `guess` is the command whose spelling is nearest. */
export function unknownCommand(parent: Command, given: string, guess?: string): QuicksaveError {
  const names = parent
    .createHelp()
    .visibleCommands(parent)
    .map((command) => command.name());
  const meant = names.find((name) => OTHER_NAMES[name]?.includes(given)) ?? guess;
  const others = parent.parent
    ? `The commands of \`${fullName(parent)}\` are ${names.filter((name) => name !== 'help').join(', ')}.`
    : '`quicksave --help` lists the commands.';
  return new QuicksaveError(
    'bad-argument',
    `There is no command "${[...pathOf(parent), given].join(' ')}".`,
    meant ? `Did you mean \`${fullName(parent)} ${meant}\`? ${others}` : others,
  );
}

/** Every command takes options, so a list need not say so. The long list at the top leaves out arguments too. */
function listedName(command: Command): string {
  return command.parent?.parent ? new Help().subcommandTerm(command).replace(' [options]', '') : command.name();
}

/** A command whose help has examples, and whose usage errors read like our other errors. */
export class GuidingCommand extends Command {
  override createCommand(name?: string): Command {
    return new GuidingCommand(name);
  }

  override createHelp(): Help {
    return Object.assign(super.createHelp(), { subcommandTerm: listedName });
  }

  override helpInformation(context?: HelpContext): string {
    const examples = examplesText(pathOf(this));
    return `${super.helpInformation(context)}${examples && `\n${examples}\n`}`;
  }

  override error(text: string): never {
    const [, fault = '', guess] = /^(?:error: )?(.*?)\.?(?:\n\(Did you mean (.*)\?\))?$/s.exec(text) ?? [];
    const [first = '-'] = this.args;
    // Commander takes a mistyped subcommand for an argument, where the group has an action of its own.
    if (this.commands.length > 0 && !first.startsWith('-'))
      throw unknownCommand(this, first, guess?.replace(/^one of |,.*/g, ''));
    const [example] = (this.commands.length === 0 && examplesOf(pathOf(this))[0]) || [];
    const usage = example ? `For example: ${example}` : `Usage: ${fullName(this)} ${this.usage()}`;
    throw new QuicksaveError(
      'bad-argument',
      `${fault.charAt(0).toUpperCase()}${fault.slice(1)}.`,
      guess ? `Did you mean ${guess}?` : `${usage}  (--help says more)`,
    );
  }
}
