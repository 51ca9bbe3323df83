import { CommanderError } from 'commander';
import { systemCode } from '../model/errors.js';
import { EXIT_CODES, printJson } from './command.js';
import { reportFailure } from './failure.js';
import { buildProgram } from './program.js';

/** Set by the build, from package.json. */
declare const QUICKSAVE_VERSION: string;

async function main(args: string[]): Promise<void> {
  // What follows `--` is another program's.
  const json = args.slice(0, args.includes('--') ? args.indexOf('--') : undefined).includes('--json');
  try {
    await buildProgram(QUICKSAVE_VERSION).parseAsync(args, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) process.exitCode = reportFailure(error, json);
    else if (error.exitCode !== 0) {
      // Commander has printed the help, for want of a command.
      process.exitCode = EXIT_CODES.usage;
      const [message, hint] = ['A command is missing.', 'Add --help to see the commands.'];
      if (json) printJson({ error: { code: 'bad-argument', message, hint, paths: [] } });
    }
  }
}

// A reader such as `head` may leave early, and that is no fault.
process.stdout.on('error', (error) => {
  if (systemCode(error) !== 'EPIPE') throw error;
});
void main(process.argv.slice(2));
