import type { Command } from 'commander';
import { ago, count, formatBytes, shortId } from '../../model/text.js';
import type { ShowResult } from '../../saves/inspect.js';
import { addCommand, perform } from '../command.js';
import { printContents, printSigner, reasons, saveName } from '../format.js';
import { styled, type Terminal } from '../terminal.js';

function print(out: Terminal, save: ShowResult): void {
  out.line('Save ', styled('bold', saveName(save)), `: ${save.kind}, made ${ago(save.createdAt)} on ${save.machine}`);
  if (save.message) out.line('  Message       ', save.message);
  printContents(out, save);
  if (save.prompt) out.line('  Last prompt   ', save.prompt);
  if (save.parents.length > 0) out.line('  Follows       ', save.parents.map(shortId).join(' and '));
  printSigner(out, save.signer, save.imported);
  if (save.travel) out.line('  Exported with ', count(save.travel.redactions, 'redaction'));
  out.list(
    'Files',
    save.files.map(({ path, change, staged }) => `${change.padEnd(9)}  ${path}${staged ? '  (staged)' : ''}`),
  );
  out.list(
    'Conversation files',
    save.sessionFiles.map(({ name, size }) => `${name}  ${formatBytes(size)}`),
  );
  out.list('Skipped', reasons(save.skipped));
  out.list('Did not travel', reasons(save.missing));
  out.warnings(save.warnings);
}

export function addShow(program: Command): void {
  addCommand(program, 'show [save|file]', 'show what a save or a .qsave file holds').action(
    async (name: string | undefined, _options: unknown, command: Command) => {
      await perform(command, (project) => project.show(name), print);
    },
  );
}
