import { type Command, Option } from 'commander';
import { DEFAULT_BUDGET_TOKENS } from '../../model/limits.js';
import type { LoadOptions } from '../../project/load.js';
import type { Project } from '../../project/project.js';
import type { LoadResult } from '../../saves/load.js';
import { addCommand, EXIT_CODES, invocationOf, ownFlags, perform, repeatable } from '../command.js';
import { printLoad } from '../load-report.js';
import { canAsk } from '../terminal.js';
import { printList } from './list.js';

type Flags = Omit<LoadOptions, 'paths'> & { path?: string[]; launch?: boolean };

/** Each agent marks the shell that it runs commands in. */
const isInAgent = (): boolean =>
  ['CLAUDECODE', 'CODEX_THREAD_ID', 'GEMINI_CLI', 'PI_SESSION_FILE', 'QUICKSAVE_OPENCODE_SESSION'].some(
    (name) => name in process.env,
  );

/** There it has no terminal for the picker, and someone who types it means to choose. */
async function listInstead(command: Command): Promise<void> {
  await perform(
    command,
    async (project) => ({ entries: await project.timeline(), root: project.root }),
    (out, { entries, root }) => {
      printList(out, entries, false, root);
      if (entries.length > 0) out.line('Nothing was loaded. Choose a save, and run: quicksave load SAVE');
    },
  );
}

export function addLoad(program: Command): void {
  addCommand(program, 'load [save|file]', 'go back to a save (pick one, if none is named), or load a .qsave file')
    .addOption(new Option('--only <part>', 'load one half of the save').choices(['files', 'conversation']))
    .option('--path <path>', 'restore only this file or folder (repeatable)', repeatable)
    .option('--agent <name>', 'carry the conversation on in this agent (with no save named, from the present)')
    .option('--convert', 'rewrite the conversation from its neutral form, even for its own agent')
    .option(
      '--budget-tokens <n>',
      `the most that a rewritten conversation may take (default ${DEFAULT_BUDGET_TOKENS})`,
      Number,
    )
    .option('--fresh', "start a clean session from the save's brief, in place of its conversation")
    .option('--as-sent', "keep the sender's permission mode, scheduled prompts and running goal")
    .option('--keep-head', 'restore the files over the commit that you are on')
    .option('--merge', 'join the save with the work here')
    .option('--replace', 'take the save even where it displaces uncommitted work, or other sessions are open')
    .option('--worktree <dir>', 'load into a new worktree, and leave this folder alone')
    .option('--dry-run', 'show what would change, and change nothing')
    .addOption(new Option('--launch', 'start the agent on the conversation afterwards').conflicts('dryRun'))
    .action(async (name: string | undefined, { path, launch, ...options }: Flags, command: Command) => {
      const isBare =
        name === undefined && !path && !launch && Object.values(ownFlags(options)).every((value) => !value);
      if (isBare && !canAsk() && !invocationOf(command).json && isInAgent()) return listInstead(command);
      const mayAsk = name === undefined && options.agent === undefined && canAsk() && !invocationOf(command).json;
      const load = async (project: Project): Promise<LoadResult | null> => {
        const timeline = mayAsk ? await project.timeline() : [];
        const chosen = timeline.length > 0 ? await (await import('../picker.js')).pickSave(timeline) : name;
        return chosen === null ? null : project.load(chosen, { ...ownFlags(options), paths: path });
      };
      const result = await perform(command, load, (out, loaded) =>
        loaded ? printLoad(out, loaded, options.fresh ? 'load fresh' : 'load') : out.line('Nothing was loaded.'),
      );
      if (!result) return;
      if (result.conflicts.length > 0) process.exitCode = EXIT_CODES.refused;
      else if (launch)
        process.exitCode = await (await import('../launch.js')).launchAgent(result, invocationOf(command).json);
    });
}
