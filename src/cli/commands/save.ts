import type { Command } from 'commander';
import { shortId } from '../../model/text.js';
import type { SaveResult } from '../../saves/capture.js';
import { addCommand, perform } from '../command.js';
import { printContents, reasons, saveName } from '../format.js';
import { styled, type Terminal } from '../terminal.js';

const NAMED_SKIPS = 50;

function print(out: Terminal, save: SaveResult): void {
  out.line(styled('green', 'Saved '), styled('bold', saveName(save)));
  printContents(out, save, 'none found for this project (name one with --session)');
  out.list('Skipped', reasons(save.skipped), NAMED_SKIPS);
  out.warnings(save.warnings);
  out.line(
    styled(
      'dim',
      `Come back with \`quicksave load ${shortId(save.id)}\`, or take it along with \`quicksave export -o task.qsave\`.`,
    ),
  );
}

export function addSave(program: Command): void {
  addCommand(program, 'save [slot]', 'save the files, git state and conversation as they are now')
    .option('-m, --message <text>', 'a note to know the save by')
    .option('--session <id|file>', "save this session, not the project's most recent one")
    .action(
      async (
        slot: string | undefined,
        { message, session }: { message?: string; session?: string },
        command: Command,
      ) => {
        await perform(command, (project) => project.save({ slot, message, session }), print);
      },
    );
}
