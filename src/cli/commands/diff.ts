import type { Command } from 'commander';
import { count, shortId } from '../../model/text.js';
import type { DiffResult } from '../../saves/inspect.js';
import { addCommand, perform } from '../command.js';
import { changeLine, sessionLine } from '../format.js';
import { type Piece, styled, type Terminal } from '../terminal.js';

function patchLine(line: string): Piece {
  if (/^(---|\+\+\+) /.test(line)) return styled('bold', line);
  const colour = ({ '+': 'green', '-': 'red', '@': 'cyan' } as const)[line[0] ?? ''];
  return colour ? styled(colour, line) : line;
}

function print(out: Terminal, { from, to, files, sessions }: DiffResult, statOnly: boolean): void {
  const span = `From ${shortId(from)} to ${to === null ? 'now' : shortId(to)}`;
  if (files.length === 0) out.line(`${span}: the files are the same, ignored ones aside.`);
  out.list(`${span}: ${count(files.length, 'file')}`, files.map(changeLine));
  const [before, after] = [sessionLine(sessions.from), sessionLine(sessions.to)];
  if (before !== after) out.line(`Conversation: from ${before} to ${after}`);
  for (const { path, patch } of statOnly ? [] : files) {
    out.line();
    if (patch === null) out.line(styled('bold', path), ': binary, or too large to show');
    for (const line of patch?.split('\n').slice(0, -1) ?? []) out.line(patchLine(line));
  }
}

export function addDiff(program: Command): void {
  addCommand(program, 'diff [save] [save]', 'compare a save with the present, or with another save')
    .option('--stat', 'list the files without their patches')
    .action(
      async (
        from: string | undefined,
        to: string | undefined,
        { stat = false }: { stat?: boolean },
        command: Command,
      ) => {
        await perform(
          command,
          (project) => project.diff(from, to),
          (out, result) => print(out, result, stat),
        );
      },
    );
}
