import type { Command } from 'commander';
import { addCommand, perform } from '../command.js';

export function addBrief(program: Command): void {
  addCommand(program, 'brief [save]', 'print what an agent needs to carry on from a save').action(
    async (name: string | undefined, _options: unknown, command: Command) => {
      await perform(
        command,
        (project) => project.brief(name),
        (out, { text }) => {
          for (const line of (text || 'There is nothing to carry on from yet.').split(/\r?\n/)) out.line(line);
        },
      );
    },
  );
}
