import type { Command } from 'commander';
import type { Save } from '../../model/save.js';
import { oneLine, shortId } from '../../model/text.js';
import { addCommand, perform } from '../command.js';
import { ago } from '../format.js';
import type { Terminal } from '../terminal.js';

function row(
  { id, slot, kind, imported, createdAt, workspace, session, message, prompt }: Save,
  head: string | null,
): string[] {
  const counts = [workspace?.changedFiles, session?.turns].map((amount) => String(amount ?? '-'));
  const name = `${id === head ? '*' : ' '} ${shortId(id)}`;
  return [
    name,
    slot ?? '',
    imported ? 'from file' : kind,
    ago(createdAt),
    workspace?.branch ?? '-',
    ...counts,
    oneLine(message ?? prompt ?? '', 50),
  ];
}

function print(out: Terminal, saves: Save[], head: string | null): void {
  if (saves.length === 0) out.line('No saves yet. Run `quicksave save` to make one.');
  else
    out.table([
      ['  SAVE', 'SLOT', 'KIND', 'WHEN', 'BRANCH', 'FILES', 'TURNS', 'ABOUT'],
      ...saves.map((save) => row(save, head)),
    ]);
}

export function addList(program: Command): void {
  addCommand(program, 'list', 'list the saves, newest first; * marks where this folder is').action(
    async (_options: unknown, command: Command) => {
      let head: string | null = null;
      await perform(
        command,
        async (project) => {
          head = await project.head();
          return project.list();
        },
        (out, saves) => print(out, saves, head),
      );
    },
  );
}
