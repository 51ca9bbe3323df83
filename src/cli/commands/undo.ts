import type { Command } from 'commander';
import { addCommand, perform } from '../command.js';
import { printLoad } from '../load-report.js';

export function addUndo(program: Command): void {
  addCommand(program, 'undo', 'go back to how things were before the last load')
    .option('--dry-run', 'show what would change, and change nothing')
    .option('--replace', 'go ahead even where several sessions are open in this folder')
    .action(async ({ dryRun, replace }: { dryRun?: boolean; replace?: boolean }, command: Command) => {
      await perform(
        command,
        (project) => project.undo({ dryRun, replace }),
        (out, result) => printLoad(out, result, 'undo'),
      );
    });
}
