import type { Command } from 'commander';
import { shortId } from '../../model/text.js';
import { addCommand, perform } from '../command.js';

export function addRm(program: Command): void {
  addCommand(program, 'rm <save>', 'remove a save; your files and later saves are not affected').action(
    async (name: string, _options: unknown, command: Command) => {
      await perform(
        command,
        (project) => project.rm(name),
        (out, { id }) => out.line(`Removed save ${shortId(id)}.`),
      );
    },
  );
}
