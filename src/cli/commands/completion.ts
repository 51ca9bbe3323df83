import { Argument, type Command } from 'commander';
import { addCommand, invocationOf, printJson } from '../command.js';
import type { ShellName } from '../completion/shells.js';

const SHELL_NAMES: ShellName[] = ['bash', 'zsh', 'fish'];

const shellArgument = (): Argument => new Argument('<shell>', 'the shell that you use').choices(SHELL_NAMES);

export function addCompletion(program: Command): void {
  addCommand(program, 'completion', 'print the script that makes Tab complete commands and slots')
    .addArgument(shellArgument())
    .action(async (shell: ShellName, _options: unknown, command: Command) => {
      const { script } = (await import('../completion/shells.js')).SHELLS[shell];
      if (invocationOf(command).json) printJson({ shell, script });
      else process.stdout.write(script);
    });
  // The scripts call this at each Tab, so they know nothing that an upgrade could put out of date.
  program
    .command('tab', { hidden: true })
    .addArgument(shellArgument())
    .arguments('<line> [replaced]')
    .action(async (shell: ShellName, line: string, replaced = '') => {
      process.stdout.write((await import('../completion/answer.js')).answerTab(program, shell, line, replaced));
    });
}
