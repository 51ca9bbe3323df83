import type { Command } from 'commander';
import { inert } from '../terminal.js';
import { offersFor } from './offers.js';
import { SHELLS, type ShellName } from './shells.js';
import { readTyped } from './typed.js';

/** The line `files`, for the shell to complete a path; or else the line `words`, and a line for each. */
export function answerTab(program: Command, shell: ShellName, line: string, replaced: string): string {
  const typed = readTyped(line);
  const { offers, takesPath } = offersFor(program, typed);
  const lines = offers
    .filter(({ word }) => word === inert(word))
    .flatMap((offer) => SHELLS[shell].lineOf(offer, typed, replaced) ?? []);
  return `${[lines.length === 0 && takesPath ? 'files' : 'words', ...lines].join('\n')}\n`;
}
