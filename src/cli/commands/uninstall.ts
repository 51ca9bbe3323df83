import type { Command } from 'commander';
import type { UninstallResult } from '../../project/setup/uninstall.js';
import { addCommand, invocationOf, perform } from '../command.js';
import { isConfirmed } from '../confirm.js';
import { canAsk, styled, type Terminal } from '../terminal.js';

const PURGE_QUESTION =
  'Delete every save of this project, with its effects ledger and local memories? There is no undo.';

function print(out: Terminal, { changed, purged, warnings }: UninstallResult, wasPurge: boolean): void {
  if (changed.length === 0) out.line('Quicksave had no hooks in this folder.');
  out.list("Took Quicksave's entries out of", changed);
  out.warnings(warnings);
  if (purged !== null) out.line(`Deleted every save, in ${purged}.`);
  else if (!wasPurge) out.line(styled('dim', 'No save was deleted. `quicksave uninstall --purge` deletes them all.'));
}

export function addUninstall(program: Command): void {
  addCommand(program, 'uninstall', "take Quicksave's hooks out of this project")
    .option('--purge', 'also delete the store, with every save, and its refs')
    .action(async ({ purge = false }: { purge?: boolean }, command: Command) => {
      const mayAsk = purge && canAsk() && !invocationOf(command).json;
      await perform(
        command,
        async (project) => (mayAsk && !(await isConfirmed(PURGE_QUESTION)) ? null : project.uninstall({ purge })),
        (out, result) => (result ? print(out, result, purge) : out.line('Nothing was changed.')),
      );
    });
}
