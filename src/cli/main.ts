import { Command, CommanderError } from 'commander';
import { systemCode } from '../model/errors.js';
import { EXIT_CODES, printJson, withCommonOptions } from './command.js';
import { addDiff } from './commands/diff.js';
import { addExport } from './commands/export.js';
import { addList } from './commands/list.js';
import { addLoad } from './commands/load.js';
import { addRm } from './commands/rm.js';
import { addSave } from './commands/save.js';
import { addSessions } from './commands/sessions.js';
import { addShow } from './commands/show.js';
import { addUndo } from './commands/undo.js';
import { addVerify } from './commands/verify.js';
import { reportFailure } from './failure.js';

/** Set by the build, from package.json. */
declare const QUICKSAVE_VERSION: string;

const EXAMPLES = `
Move a task to another machine:
  quicksave save
  quicksave export -o task.qsave
  quicksave load task.qsave        (there, in a clone of the project)

Exit codes: 0 done, 1 failed, 2 usage, 3 conflict or refused, 4 damaged or untrusted.`;

async function main(args: string[]): Promise<void> {
  const program = withCommonOptions(new Command('quicksave'))
    .description('Save states for coding agents: the files and the conversation, together.')
    .version(QUICKSAVE_VERSION)
    .enablePositionalOptions()
    .exitOverride()
    .showHelpAfterError('Add --help to see the usage.')
    .addHelpText('after', EXAMPLES);
  for (const add of [addSave, addList, addShow, addDiff, addLoad, addUndo, addRm, addExport, addVerify, addSessions])
    add(program);
  const json = args.includes('--json');
  try {
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) process.exitCode = reportFailure(error, json);
    else if (error.exitCode !== 0) {
      process.exitCode = EXIT_CODES.usage;
      if (json)
        printJson({
          error: { code: 'bad-argument', message: error.message, hint: 'Add --help to see the usage.', paths: [] },
        });
    }
  }
}

// A reader such as `head` may leave early, and that is no fault.
process.stdout.on('error', (error) => {
  if (systemCode(error) !== 'EPIPE') throw error;
});
void main(process.argv.slice(2));
