import { type Command, InvalidArgumentError } from 'commander';
import { count, formatBytes } from '../../model/text.js';
import type { GcResult } from '../../saves/gc.js';
import { addCommand, perform } from '../command.js';
import { styled, type Terminal } from '../terminal.js';

function parseSize(text: string): number {
  const [, amount, unit = ''] = /^\s*(\d+(?:\.\d+)?)\s*([kmgt])i?b?\s*$/i.exec(text) ?? [];
  if (amount === undefined) throw new InvalidArgumentError('Give a size with its unit, such as 500MB or 2GB.');
  return Number(amount) * 1024 ** ('kmgt'.indexOf(unit.toLowerCase()) + 1);
}

function print(out: Terminal, { removed, kept, freedBytes, bytes, warnings, dryRun }: GcResult): void {
  const saves = count(removed.length, 'old save');
  if (dryRun)
    out.line(
      styled('bold', 'Dry run: '),
      `this would remove ${saves} and keep ${kept}, leaving about ${formatBytes(bytes)}.`,
    );
  else
    out.line(
      `Removed ${saves} and kept ${kept}. That freed ${formatBytes(freedBytes)}, leaving ${formatBytes(bytes)}.`,
    );
  out.warnings(warnings);
}

export function addGc(program: Command): void {
  addCommand(program, 'gc', 'thin out old autosaves, and delete content that no save holds')
    .option('--max-size <size>', 'the disk cap, such as 500MB (default 2GB)', parseSize)
    .option('--dry-run', 'show what would go, and delete nothing')
    .action(async ({ maxSize, dryRun }: { maxSize?: number; dryRun?: boolean }, command: Command) => {
      await perform(command, (project) => project.gc({ maxBytes: maxSize, dryRun }), print);
    });
}
