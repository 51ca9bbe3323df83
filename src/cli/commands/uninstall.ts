import type { Command } from 'commander';
import type { UninstallResult } from '../../project/setup/uninstall.js';
import { addCommand, perform } from '../command.js';
import { styled, type Terminal } from '../terminal.js';

function print(out: Terminal, { changed, purged, warnings }: UninstallResult, wasPurge: boolean): void {
  if (changed.length === 0) out.line('Quicksave had no hooks in this folder.');
  out.list("Took Quicksave's entries out of", changed);
  out.warnings(warnings);
  if (purged !== null) out.line(`Deleted every save, in ${purged}, and their refs under refs/quicksave/.`);
  else if (!wasPurge) out.line(styled('dim', 'No save was deleted. `quicksave uninstall --purge` deletes them all.'));
}

export function addUninstall(program: Command): void {
  addCommand(program, 'uninstall', "take Quicksave's hooks out of this project")
    .option('--purge', 'also delete the store, with every save, and its refs')
    .action(async ({ purge = false }: { purge?: boolean }, command: Command) => {
      await perform(
        command,
        (project) => project.uninstall({ purge }),
        (out, result) => print(out, result, purge),
      );
    });
}
