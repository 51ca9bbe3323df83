import type { Command } from 'commander';
import { addCommand, perform } from '../command.js';
import { printLoad } from '../load-report.js';

export function addUndo(program: Command): void {
  addCommand(program, 'undo', 'go back to how things were before the last load')
    .option('--dry-run', 'show what would change, and change nothing')
    .action(async ({ dryRun }: { dryRun?: boolean }, command: Command) => {
      await perform(
        command,
        (project) => project.undo({ dryRun }),
        (out, result) => printLoad(out, result, 'undo'),
      );
    });
}
