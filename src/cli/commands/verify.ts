import type { Command } from 'commander';
import { count } from '../../model/text.js';
import type { VerifyResult } from '../../saves/verify.js';
import { addCommand, EXIT_CODES, perform } from '../command.js';
import { styled, type Terminal } from '../terminal.js';

function print(out: Terminal, { ok, problems, saves }: VerifyResult, file: string | undefined): void {
  if (ok)
    out.line(
      styled('green', 'OK: '),
      file
        ? `${file} is whole.`
        : saves === 0
          ? 'there are no saves yet.'
          : `every byte of ${count(saves, 'save')} reads back.`,
    );
  for (const { message } of problems) out.line(styled('red', 'Problem: '), message);
  if (ok) return;
  if (file) out.line('Copy the file again, or export it again where it was made.');
  else if (problems.every(({ save }) => save !== null))
    out.line(
      'The other saves are whole. Run `quicksave save` for a fresh one, and `quicksave rm SAVE` to drop a damaged one.',
    );
  else
    out.line(
      'Your files are untouched. Export any save that still loads, then move the store aside to start a new one.',
    );
}

export function addVerify(program: Command): void {
  addCommand(program, 'verify [file]', 'check every save in the store, or a .qsave file').action(
    async (file: string | undefined, _options: unknown, command: Command) => {
      const { ok } = await perform(
        command,
        (project) => project.verify(file),
        (out, result) => print(out, result, file),
      );
      if (!ok) process.exitCode = EXIT_CODES.damaged;
    },
  );
}
