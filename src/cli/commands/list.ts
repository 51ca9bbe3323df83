import type { Command } from 'commander';
import type { TimelineEntry } from '../../project/history.js';
import { addCommand, invocationOf, perform } from '../command.js';
import { styled, type Terminal } from '../terminal.js';
import { cellsOf, drawTree, TREE_HEADINGS } from '../tree.js';

const NEWEST_SHOWN = 40;

export function printList(out: Terminal, entries: TimelineEntry[], showsAll: boolean, root: string): void {
  const tree = drawTree(entries);
  const rows = entries.flatMap(({ save, isHead }, index) =>
    showsAll || index < NEWEST_SHOWN || isHead || save.kind === 'manual' ? [[tree[index] ?? '', ...cellsOf(save)]] : [],
  );
  if (rows.length === 0) {
    out.line(`No saves yet in ${root}.`);
    out.line('If that is your project, run `quicksave init` to autosave, or `quicksave save` to save once.');
  } else out.table([['', ...TREE_HEADINGS], ...rows]);
  if (rows.length < entries.length)
    out.line(styled('dim', `and ${entries.length - rows.length} older autosaves (--all lists them)`));
}

export function addList(program: Command): void {
  addCommand(program, 'list', 'draw the tree of saves, newest first; * marks where this folder is')
    .option('--all', 'list every autosave, however old')
    .action(async ({ all = false }: { all?: boolean }, command: Command) => {
      if (invocationOf(command).json)
        await perform(
          command,
          (project) => project.list(),
          () => undefined,
        );
      else
        await perform(
          command,
          async (project) => ({ entries: await project.timeline(), root: project.root }),
          (out, { entries, root }) => printList(out, entries, all, root),
        );
    });
}
