import type { Command } from 'commander';
import { unknownCommand } from '../guiding-command.js';

/** Commander's own goes only one level down. */
export function addHelp(program: Command): void {
  program
    .command('help [command...]')
    .description("show a command's flags and examples")
    .action((names: string[]) => {
      let command = program;
      for (const name of names) {
        const inner = command.commands.find((one) => one.name() === name);
        if (!inner && command.commands.length > 0) throw unknownCommand(command, name);
        command = inner ?? command;
      }
      command.outputHelp();
    });
}
