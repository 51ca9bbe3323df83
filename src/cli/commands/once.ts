import type { Command } from 'commander';
import type { OnceOptions } from '../../effects/once.js';
import { QuicksaveError } from '../../model/errors.js';
import { addCommand, invocationOf, perform } from '../command.js';
import { Terminal } from '../terminal.js';

/** Without `--`, a `--json` or `-C` meant for the command is taken for ours, and the command would run without it. */
function requireWholeCommand(argv: readonly string[]): void {
  if (process.argv.slice(-argv.length).every((word, at) => word === argv[at])) return;
  const hint = 'Put `--` before the command, and any options of Quicksave before that. Nothing was run.';
  throw new QuicksaveError('bad-argument', 'It is unclear which options belong to the command.', hint);
}

export function addOnce(program: Command): void {
  addCommand(
    program,
    'once <key> <command...>',
    'run a command at most once; a repeat replays its output and exit code',
  )
    .usage('[options] <key> -- <command...>')
    .action(async (key: string, argv: string[], _options: unknown, command: Command) => {
      requireWholeCommand(argv);
      // A reader that leaves early must not cut the command short.
      process.stderr.on('error', () => undefined);
      const { json } = invocationOf(command);
      const onOutput: OnceOptions['onOutput'] = (stream, bytes) =>
        new Promise((written) => process[json ? 'stderr' : stream].write(bytes, written));
      const [result] = await perform(
        command,
        async (project) => [await project.effects.runOnce(key, argv, { onOutput })],
        () => undefined,
      );
      // Only for a person: to a program, a replay must look just like the first run.
      if (result?.replayed && process.stderr.isTTY)
        new Terminal(process.stderr).warnings([
          `That is a replay of the run at ${result.startedAt}. Nothing was run now.`,
        ]);
      process.exitCode = result?.exitCode;
    });
}
