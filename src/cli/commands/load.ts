import { type Command, Option } from 'commander';
import type { LoadOptions } from '../../project/load.js';
import { addCommand, EXIT_CODES, invocationOf, perform, repeatable } from '../command.js';
import { printLoad } from '../load-report.js';

type Flags = Omit<LoadOptions, 'paths'> & { path?: string[]; launch?: boolean };

export function addLoad(program: Command): void {
  addCommand(program, 'load [save|file]', 'go back to a save, or load a .qsave file; `undo` reverses it')
    .addOption(new Option('--only <part>', 'load one half of the save').choices(['files', 'conversation']))
    .option('--path <path>', 'restore only this file or folder (repeatable)', repeatable)
    .option('--keep-head', 'restore the files over the commit that you are on')
    .option('--merge', 'join the save with the work here')
    .option('--replace', 'take the save even where it displaces uncommitted work')
    .option('--worktree <dir>', 'load into a new worktree, and leave this folder alone')
    .option('--dry-run', 'show what would change, and change nothing')
    .addOption(new Option('--launch', 'start the agent on the conversation afterwards').conflicts('dryRun'))
    .action(async (name: string | undefined, { path, launch, ...options }: Flags, command: Command) => {
      const result = await perform(
        command,
        (project) => project.load(name, { ...options, paths: path }),
        (out, loaded) => printLoad(out, loaded, 'load'),
      );
      if (result.conflicts.length > 0) process.exitCode = EXIT_CODES.refused;
      else if (launch)
        process.exitCode = await (await import('../launch.js')).launchAgent(result, invocationOf(command).json);
    });
}
