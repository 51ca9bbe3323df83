import { basename } from 'node:path';
import type { Command } from 'commander';
import { LAYERS } from '../../model/layers.js';
import { count, formatBytes, shellCommand } from '../../model/text.js';
import type { ExportOptions, ExportResult } from '../../project/export.js';
import { addCommand, ownFlags, perform, repeatable } from '../command.js';
import { printContents, printWayOut, reasons, saveName } from '../format.js';
import { styled, type Terminal } from '../terminal.js';

type Flags = Omit<ExportOptions, 'save' | 'layers'> & { layers?: string; recipient?: string[] };

function print(
  out: Terminal,
  { file, bytes, save, commits, memories, redactions, withheld, ignored, warnings, dryRun }: ExportResult,
): void {
  if (dryRun) out.line(styled('bold', 'Dry run: '), 'nothing was written. The file would hold:');
  else out.line(styled('green', 'Exported '), styled('bold', saveName(save)), ` to ${file} (${formatBytes(bytes)})`);
  printContents(out, save);
  if (commits > 0) out.line('  Commits       ', String(commits));
  if (memories > 0) out.line('  Memories      ', String(memories));
  if (save.session)
    out.line(
      '  Redacted      ',
      redactions === 0
        ? 'nothing; no secret was found in the conversation'
        : `secrets in ${count(redactions, 'place')}`,
    );
  out.list('Left out (--include PATH carries a withheld file anyway)', reasons(withheld));
  if (dryRun) out.list('Never saved', reasons(ignored));
  printWayOut(out, redactions, withheld);
  out.warnings(warnings);
  if (!dryRun)
    out.line(
      styled('dim', `On the other machine, in the project: ${shellCommand('quicksave', 'load', basename(file ?? ''))}`),
    );
}

export function addExport(program: Command): void {
  addCommand(program, 'export [save]', 'write a save to one file, without its secrets; with no save named, the present')
    .option('-o, --output <file>', 'the file to write, such as task.qsave')
    .option('--full', 'carry the whole git history, so that the file loads into an empty folder')
    .option('--layers <list>', `carry only some of ${LAYERS.join(',')}`)
    .option('--include <path>', 'carry a file that would be withheld or ignored (repeatable)', repeatable)
    .option('--include-commits', 'carry commits that you have not pushed even if they hold secrets')
    .option('--not-secret <value>', 'from now on, do not take this value for a secret (repeatable)', repeatable)
    .option('--user-memory', 'also carry the memories that you have for all your projects')
    .option('--recipient <age>', 'encrypt the file to this age public key (repeatable)', repeatable)
    .option('--passphrase', 'encrypt the file with a passphrase, typed or in QUICKSAVE_PASSPHRASE')
    .option('--dry-run', 'show what would be carried and left out, and write nothing')
    .action(
      async (save: string | undefined, { layers, recipient: recipients, ...options }: Flags, command: Command) => {
        await perform(
          command,
          (project) => project.export({ ...ownFlags(options), save, recipients, layers: layers?.split(',') }),
          print,
        );
      },
    );
}
