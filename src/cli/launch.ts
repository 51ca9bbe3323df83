import { spawnSync } from 'node:child_process';
import { QuicksaveError } from '../model/errors.js';
import { count, shellCommand } from '../model/text.js';
import type { LoadResult } from '../saves/load.js';
import { isConfirmed } from './confirm.js';
import { RESUME_IN_PROGRAM } from './format.js';
import { canAsk } from './terminal.js';

/** Hooks and MCP servers run as soon as the agent starts, so a person must agree to those that a file brought. */
async function isApproved({ foreign, policyChanges }: LoadResult): Promise<boolean> {
  if (!foreign || policyChanges.length === 0) return true;
  if (!canAsk()) return false;
  const message = `The save changed ${count(policyChanges.length, 'hook, MCP or policy file')}. Start the agent on them?`;
  return isConfirmed(message);
}

/** Starts the agent on the loaded conversation, and gives its exit code. */
export async function launchAgent(result: LoadResult, json: boolean): Promise<number> {
  const [program, ...args] = result.resume;
  if (program === undefined)
    throw new QuicksaveError(
      'not-found',
      `The save is loaded, but there is no ${result.session ? 'command that resumes its conversation' : 'conversation to start the agent on'}.`,
      result.session ? RESUME_IN_PROGRAM : 'Start your agent as usual.',
    );
  const byHand = `\`${shellCommand(...result.resume)}\``;
  if (!(await isApproved(result))) {
    const message =
      'The save is loaded, but the agent was not started: the save changed files that instruct it or run commands.';
    throw new QuicksaveError('not-approved', message, `Read them, then run ${byHand}.`, result.policyChanges);
  }
  const { status, error } = spawnSync(program, args, {
    cwd: result.resumeIn ?? undefined,
    stdio: ['inherit', json ? process.stderr : 'inherit', 'inherit'],
  });
  if (error)
    throw new QuicksaveError(
      'not-found',
      `The save is loaded, but ${program} could not be started: ${error.message}.`,
      `Install it, then run ${byHand}.`,
    );
  return status ?? 1;
}
