import type { Command } from 'commander';
import { count, formatBytes, shortId } from '../../model/text.js';
import type { ReportResult } from '../../project/report/api.js';
import { addCommand, perform } from '../command.js';
import { reasons } from '../format.js';
import { styled, type Terminal } from '../terminal.js';

function print(out: Terminal, { file, bytes, save, run, withheld, redactions, warnings }: ReportResult): void {
  out.line(styled('green', 'Wrote '), `a report of ${run ?? shortId(save)} to ${file} (${formatBytes(bytes)})`);
  if (redactions > 0) out.line('  Redacted      ', `secrets in ${count(redactions, 'place')}`);
  out.list('Changes that are not shown', reasons(withheld));
  out.warnings(warnings);
}

export function addReport(program: Command): void {
  addCommand(program, 'report [save]', "write one HTML page of a save, or of a run's folder, without its secrets")
    .requiredOption('-o, --output <file>', 'the file to write, such as report.html')
    .action(async (name: string | undefined, { output }: { output: string }, command: Command) => {
      await perform(command, (project) => project.report({ of: name, output }), print);
    });
}
