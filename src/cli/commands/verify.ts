import type { Command } from 'commander';
import { QuicksaveError } from '../../model/errors.js';
import { count, shortId } from '../../model/text.js';
import type { RepairResult } from '../../project/repair/repair.js';
import type { VerifyResult } from '../../saves/verify.js';
import { addCommand, EXIT_CODES, perform } from '../command.js';
import { SHORT_LIST } from '../format.js';
import { styled, type Terminal } from '../terminal.js';

function printVerdict(out: Terminal, { ok, problems, saves }: VerifyResult, nextStep: string, file?: string): void {
  const ofStore = saves === 0 ? 'there are no saves yet.' : `every byte of ${count(saves, 'save')} reads back.`;
  if (ok) out.line(styled('green', 'OK: '), file ? `${file} is whole.` : ofStore);
  for (const { message } of problems) out.line(styled('red', 'Problem: '), message);
  if (!ok) out.line(nextStep);
}

function printRepair(out: Terminal, result: RepairResult): void {
  const { mended, refetched, rescued, incompleteTables, copy, userCopy, warnings } = result;
  out.line(copy ? `Rebuilt the store. What it was is kept in ${copy}.` : 'Rebuilt the indexes.');
  if (userCopy) out.line(`Rebuilt the store of your user memories. What it was is kept in ${userCopy}.`);
  out.list('Mended, exactly as they were:', mended.map(shortId), SHORT_LIST);
  out.list('Taken from a remote, and so without their secrets and ignored files:', refetched.map(shortId), SHORT_LIST);
  out.list('The files that those copies lack, as far as they could be read, are in:', rescued, rescued.length);
  out.list('Some rows of these tables could not be read:', incompleteTables, SHORT_LIST);
  out.warnings(warnings);
  const steps = [
    'Those could not be mended. The other saves are whole.',
    result.problems.some(({ message }) => message.includes('its base commit')) &&
      'If a git remote or another clone has such a commit, `git fetch` it from there by its id, and repair again. `git fsck` tells whether the repository itself is damaged.',
    // What is out of reach today may still have it.
    warnings.length > 0
      ? 'Put right what the warnings say, and repair again.'
      : '`load --only` may still get half of a damaged one, and `quicksave rm SAVE` drops it.',
  ];
  printVerdict(out, result, steps.filter(Boolean).join(' '));
}

export function addVerify(program: Command): void {
  addCommand(program, 'verify [file]', 'check every save in the store, or a .qsave file')
    .option(
      '--repair',
      'salvage a damaged store, mend saves from the files here and from remotes, and rebuild the indexes',
    )
    .action(async (file: string | undefined, { repair }: { repair?: boolean }, command: Command) => {
      const copyAgain = 'Copy the file again, or export it again where it was made.';
      if (repair && file !== undefined)
        throw new QuicksaveError('bad-argument', '--repair mends the store, and cannot mend a file.', copyAgain);
      const nextStep = file ? copyAgain : 'Your files are untouched. Run `quicksave verify --repair`.';
      const { ok } = repair
        ? await perform(command, (project) => project.repair(), printRepair)
        : await perform(
            command,
            (project) => project.verify(file),
            (out, result) => printVerdict(out, result, nextStep, file),
          );
      if (!ok) process.exitCode = EXIT_CODES.damaged;
    });
}
