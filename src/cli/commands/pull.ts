import type { Command } from 'commander';
import { filesLine, type Save } from '../../model/save.js';
import { ago, checkLine, count, formatBytes, oneLine, shellCommand, shortId } from '../../model/text.js';
import type { PulledSave, PullResult, SlotConflict } from '../../project/remotes/api.js';
import { addCommand, EXIT_CODES, perform } from '../command.js';
import { printProblems } from '../failure.js';
import { printContents, printSigner, SHORT_LIST, saveName } from '../format.js';
import { aligned, andMore, styled, type Terminal } from '../terminal.js';

const RELATIONS: Record<PulledSave['relation'], string> = {
  ahead: '',
  behind: '; the work here has it already, but not always its memories and effects',
  diverged: '; it and the work here have each moved on',
  unrelated: '; it shares no save with the work here',
};

function printSave(out: Terminal, { name, kind, save, signer, relation, load }: PulledSave): void {
  out.line(
    styled('bold', name),
    `  ${saveName(save)}, ${ago(save.createdAt)}${kind === 'head' ? RELATIONS[relation] : ''}`,
  );
  printSigner(out, signer, true);
  printContents(out, save);
  if (save.prompt) out.line('  Last prompt   ', oneLine(save.prompt, 100));
  out.line('  ', styled('bold', shellCommand(...load)));
}

function printConflict(out: Terminal, { slot, here, there, merge }: SlotConflict): void {
  const row = (label: string, cell: (save: Save) => string): string[] => [label, cell(here), cell(there)];
  out.line(styled('yellow', `The slot "${slot}" has moved both here and elsewhere.`), ' Both saves are kept.');
  const rows = [
    ['', 'HERE', 'THERE'],
    row('Save', ({ id }) => shortId(id)),
    row('Machine', ({ machine }) => oneLine(machine, 40)),
    row('Saved', ({ createdAt }) => `${createdAt.slice(0, 16).replace('T', ' ')} UTC`),
    row('Turns', ({ session }) => String(session?.turns ?? 0)),
    row('Files', ({ workspace }) => (workspace ? oneLine(filesLine(workspace), 40) : '-')),
    row('Last check', ({ check }) => (check ? checkLine(check) : '-')),
    row('Last prompt', ({ prompt, message }) => oneLine(prompt ?? message ?? '-', 40)),
  ];
  for (const line of aligned(rows)) out.line('  ', line);
  out.line('  To join theirs to the work here: ', styled('bold', shellCommand(...merge)));
}

function print(out: Terminal, { remote, saves, conflicts, problems, warnings, bytesReceived }: PullResult): void {
  const news = saves.filter(({ isNew }) => isNew);
  if (news.length > 0)
    out.line(
      styled('green', 'Pulled '),
      `${count(new Set(news.map(({ save }) => save.id)).size, 'save')} from ${remote} (${formatBytes(bytesReceived)}). Your files are untouched.`,
    );
  else if (problems.length === 0) out.line(`${warnings.length > 0 ? 'No new save' : 'Nothing new'} on ${remote}.`);
  const heads = saves.filter(({ kind, isNew, relation }) => kind === 'head' && (isNew || relation !== 'behind'));
  const isShown = ({ id }: Save): boolean =>
    [...heads.map(({ save }) => save), ...conflicts.map(({ there }) => there)].some((save) => save.id === id);
  const slots = news.filter(({ kind, save }) => kind === 'slot' && !isShown(save));
  const listed = [...heads.toSorted((a, b) => Number(b.isNew) - Number(a.isNew)), ...slots];
  for (const save of listed.slice(0, SHORT_LIST)) printSave(out, save);
  if (listed.length > SHORT_LIST) out.line(andMore(listed.length - SHORT_LIST));
  for (const conflict of conflicts) printConflict(out, conflict);
  out.warnings(warnings);
}

export function addPull(program: Command): void {
  addCommand(program, 'pull [remote]', "fetch other machines' saves, and show how to load them; no file is touched")
    .option('--remote <name>', 'the same as the argument (default: the first remote)')
    .action(async (name: string | undefined, { remote = name }: { remote?: string }, command: Command) => {
      const { problems } = await perform(command, (project) => project.pull({ remote }), print);
      printProblems(problems);
      if (problems.length > 0) process.exitCode = EXIT_CODES.damaged;
    });
}
