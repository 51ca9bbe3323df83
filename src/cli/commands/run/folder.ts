// These print what the durable-state skill's tool prints, since scripts written for it read their lines.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { badArgument, messageOf, QuicksaveError } from '../../../model/errors.js';
import type { RunCheck, RunFolders, RunInitOptions } from '../../../project/runs/api.js';
import { decode } from '../../../store/decode.js';
import { addCommand, EXIT_CODES, invocationOf, ownFlags, perform, repeatable } from '../../command.js';
import { Terminal } from '../../terminal.js';

const QUIET = ['--quiet', 'print nothing; the exit code tells'] as const;

type InitFlags = Omit<RunInitOptions, 'items'> & { item?: string[]; items?: string; quiet?: boolean };

function listIn(command: Command, file: string | undefined): string | undefined {
  try {
    return file && decode(readFileSync(file === '-' ? 0 : resolve(invocationOf(command).folder, file)));
  } catch (error) {
    throw badArgument(
      `the list cannot be read: ${messageOf(error)}`,
      'Give --items a Markdown file, or --item a text.',
    );
  }
}

async function onFolder<Result extends object>(
  command: Command,
  call: (runs: RunFolders) => Promise<Result>,
  print: (out: Terminal, result: Result) => void,
): Promise<void> {
  try {
    const result = await perform(command, ({ runs }) => call(runs), command.opts().quiet ? () => undefined : print, {
      needsStore: false,
    });
    if ('ok' in result && !result.ok) process.exitCode = EXIT_CODES.failed;
  } catch (error) {
    if (!(error instanceof QuicksaveError) || invocationOf(command).json) throw error;
    const out = new Terminal(process.stderr);
    out.line('ERROR: ', error.message);
    out.line(error.hint);
    process.exitCode = EXIT_CODES[error.kind];
  }
}

function printCheck(out: Terminal, { dir, ok, warnings, failures }: RunCheck): void {
  for (const warning of warnings) out.line('WARN: ', warning);
  for (const failure of failures) out.line('FAIL: ', failure);
  if (ok)
    out.line(`PASS: run folder is valid and resumable at ${dir} (resume from: contract.md, progress.md, state.json)`);
}

function printFiles(out: Terminal, { files }: Awaited<ReturnType<RunFolders['resume']>>): void {
  const lines = files.flatMap(({ name, text }) => ['', `===== ${name} =====`, '', ...text.trimEnd().split(/\r\n?|\n/)]);
  for (const line of [...lines, '', '='.repeat(17)]) out.line(line);
  out.line('First add a `trace` entry, then carry on from the Current Step in progress.md.');
}

export function addFolderCommands(run: Command): void {
  addCommand(run, 'init <dir>', "make a run's folder, such as .planning/loops/my-run")
    .option('--objective <text>', 'the result that the run must leave')
    .option('--item <text...>', 'a piece of work (repeatable)')
    .option('--items <file>', 'a Markdown list of them, or - for standard input')
    .option('--verify <command>', 'a command that exits with 0 only when the objective is met (repeatable)', repeatable)
    .option('--effects <kinds>', 'the outside effects that it may have, such as http,push', (text: string) =>
      text.split(','),
    )
    .option('--title <title>', 'what the run is called (default: the start of the objective)')
    .option('--owner <name>', 'whose run it is (default: me)')
    .option('--mode <mode>', 'such as manual (default: overnight)')
    .option('--run-id <id>', "its short name (default: the folder's)")
    .option('--force', 'in a folder that exists, make what is missing; nothing is overwritten')
    .option(...QUIET)
    .action((dir: string, { item, items, quiet: _, ...flags }: InitFlags, command: Command) =>
      onFolder(
        command,
        (runs) => runs.init(dir, { ...ownFlags(flags), items: item, list: listIn(command, items) }),
        (out, result) => {
          out.line(`initialized run folder: ${result.dir}`);
          printCheck(out, result);
        },
      ),
    );

  addCommand(run, 'trace <dir>', "add an entry to the run's history")
    .requiredOption('--kind <kind>', 'such as step, verify, restart or note')
    .requiredOption('--summary <text>', 'what happened')
    .option('--actor <name>', 'who did it (default: agent)')
    .action((dir: string, entry: Parameters<RunFolders['trace']>[1], command: Command) =>
      onFolder(
        command,
        (runs) => runs.trace(dir, entry),
        (out, { file }) => out.line(`appended history entry: ${file}`),
      ),
    );

  addCommand(run, 'resume <dir>', 'print the three files that are enough to carry on from').action(
    (dir: string, _options: unknown, command: Command) => onFolder(command, (runs) => runs.resume(dir), printFiles),
  );

  addCommand(run, 'check <dir>', "check that a run's folder is whole and can be resumed")
    .option(...QUIET)
    .action((dir: string, _options: unknown, command: Command) =>
      onFolder(command, (runs) => runs.check(dir), printCheck),
    );

  addCommand(run, 'self-check', 'make and check a run in a temporary folder')
    .option(...QUIET)
    .action((_options: unknown, command: Command) =>
      onFolder(
        command,
        (runs) => runs.selfCheck(),
        (out, { ok, failures }) => {
          for (const failure of failures) out.line('FAIL: ', failure);
          if (ok) out.line('PASS: durable-state templates and validator self-check');
        },
      ),
    );
}
