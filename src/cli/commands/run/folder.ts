// These print what the durable-state skill's tool prints, since scripts written for it read their lines.
import type { Command } from 'commander';
import { QuicksaveError } from '../../../model/errors.js';
import type { RunCheck, RunFolders, RunInitOptions } from '../../../project/runs/api.js';
import { addCommand, EXIT_CODES, invocationOf, perform } from '../../command.js';
import { Terminal } from '../../terminal.js';

const QUIET = ['--quiet', 'print nothing; the exit code tells'] as const;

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
    .requiredOption('--title <title>', 'what the run is called')
    .option('--owner <name>', 'whose run it is (default: me)')
    .option('--mode <mode>', 'such as manual (default: overnight)')
    .option('--run-id <id>', "its short name (default: the folder's)")
    .option('--force', 'in a folder that exists, make what is missing; nothing is overwritten')
    .option(...QUIET)
    .action((dir: string, { title, owner, mode, runId, force }: RunInitOptions, command: Command) =>
      onFolder(
        command,
        (runs) => runs.init(dir, { title, owner, mode, runId, force }),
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
