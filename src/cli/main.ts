import { Command, CommanderError } from 'commander';
import { systemCode } from '../model/errors.js';
import { EXIT_CODES, printJson, withCommonOptions } from './command.js';
import { addBrief } from './commands/brief.js';
import { addDiff } from './commands/diff.js';
import { addDoctor } from './commands/doctor.js';
import { addEffects } from './commands/effects.js';
import { addExport } from './commands/export.js';
import { addGc } from './commands/gc.js';
import { addInit } from './commands/init.js';
import { addKey } from './commands/key.js';
import { addList } from './commands/list.js';
import { addLoad } from './commands/load.js';
import { addMcp } from './commands/mcp.js';
import { addMemory } from './commands/memory/memory.js';
import { addOnce } from './commands/once.js';
import { addPlan } from './commands/plan.js';
import { addPull } from './commands/pull.js';
import { addPush } from './commands/push.js';
import { addQueue } from './commands/queue.js';
import { addRelay } from './commands/relay.js';
import { addRemote } from './commands/remote.js';
import { addReport } from './commands/report.js';
import { addRm } from './commands/rm.js';
import { addRun } from './commands/run/run.js';
import { addSave } from './commands/save.js';
import { addSearch } from './commands/search.js';
import { addSessions } from './commands/sessions.js';
import { addShow } from './commands/show.js';
import { addStatus } from './commands/status.js';
import { addTrust } from './commands/trust.js';
import { addUi } from './commands/ui.js';
import { addUndo } from './commands/undo.js';
import { addUninstall } from './commands/uninstall.js';
import { addVerify } from './commands/verify.js';
import { reportFailure } from './failure.js';

/** Set by the build, from package.json. */
declare const QUICKSAVE_VERSION: string;

const COMMANDS = [
  ...[addInit, addStatus, addSave, addList, addShow, addDiff, addLoad, addUndo, addRm, addExport, addUi, addReport],
  ...[addRemote, addPush, addPull, addKey, addTrust],
  ...[addMemory, addPlan, addRun, addQueue, addMcp, addRelay],
  ...[addBrief, addSearch, addSessions, addEffects, addOnce, addGc, addVerify, addDoctor, addUninstall],
];

const EXAMPLES = `
Autosave every turn, and go back to one:
  quicksave init
  quicksave load                   (or, in your browser: quicksave ui)

Move a task to another machine:
  quicksave remote add cloud git+origin        (once, on each machine)
  quicksave push
  quicksave pull                   (there; it prints the load command)

Or carry it as a file:
  quicksave export -o task.qsave
  quicksave load task.qsave        (there, in a clone of the project)

Exit codes: 0 done, 1 failed, 2 usage, 3 conflict or refused, 4 damaged or untrusted, 5 a run is unfinished.`;

async function main(args: string[]): Promise<void> {
  const program = withCommonOptions(new Command('quicksave'))
    .description('Save states for coding agents: the files and the conversation, together.')
    .version(QUICKSAVE_VERSION)
    .enablePositionalOptions()
    .exitOverride()
    .showHelpAfterError('Add --help to see the usage.')
    .addHelpText('after', EXAMPLES);
  for (const add of COMMANDS) add(program);
  // What follows `--` is another program's.
  const json = args.slice(0, args.includes('--') ? args.indexOf('--') : undefined).includes('--json');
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
