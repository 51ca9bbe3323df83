// Runs the commands under the contract's "How To Verify".
import { once } from 'node:events';
import { messageOf, QuicksaveError } from '../../model/errors.js';
import type { Verdict } from '../../model/run.js';
import { tailOf } from '../../model/text.js';
import { failingFast, linesThatHideFailures } from '../../shell/fail-fast.js';
import { ownEnvironment } from '../agent/environment.js';
import { startMarked, stopMarked } from '../agent/processes.js';
import type { Shift } from '../supervisor/shift.js';

/** Of the end of the output. */
const KEPT_CHARACTERS = 100_000;

export type Verified = NonNullable<Verdict['verify']> & { output: string };

export function verifyScript(commands: string): string {
  try {
    return failingFast(commands);
  } catch (error) {
    throw new QuicksaveError(
      'bad-settings',
      `The commands under How To Verify in contract.md cannot be read: ${messageOf(error)}.`,
      'Correct them, or move them to a script and call that.',
    );
  }
}

export function warningsAbout(commands: string): string[] {
  try {
    return linesThatHideFailures(commands).map(
      (line) =>
        `contract.md has a loop, group or function before \`||\` on line ${line} of the verify commands, so only its last command counts; leave out the \`||\`, or write \`|| exit 1\``,
    );
  } catch (error) {
    return [`contract.md has verify commands that cannot be read: ${messageOf(error)}`];
  }
}

export async function runVerifyCommands({ run, signal }: Shift): Promise<Verified | null> {
  const { verify, allowedEffects } = run.folder.contract();
  if (verify === null) return null;
  const { root, marker } = run.workplace;
  run.log('verify', 'The verify commands are running.');
  const child = startMarked(['bash', '-eo', 'pipefail', '-c', verifyScript(verify)], {
    cwd: root,
    env: { ...ownEnvironment(), ...run.variables('evaluator', allowedEffects) },
    marker,
  });
  let output = '';
  child.stdin.end();
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text: string) => {
      output = tailOf(output + text, KEPT_CHARACTERS);
    });
  const closed = once(child, 'close').catch(() => undefined);
  // What it leaves running would hold its output open.
  const [exitCode] = (await once(child, 'exit', { signal })
    .catch((error: unknown) => {
      signal.throwIfAborted();
      throw new QuicksaveError(
        'not-found',
        `The verify commands could not be started: ${messageOf(error)}.`,
        'They need bash on the PATH.',
      );
    })
    .finally(() => stopMarked(marker, child.pid))) as [number | null];
  await closed;
  const log = `artifacts/reviews/verify-${run.records.all('verdict').length + 1}.txt`;
  run.folder.write(log, `${verify}\n\n--- exit code ${exitCode ?? 'none'} ---\n${output}`);
  return { passed: exitCode === 0, exitCode, log, output };
}
