// Runs the commands under the contract's "How To Verify".
import { once } from 'node:events';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { messageOf, QuicksaveError } from '../../model/errors.js';
import type { Verdict } from '../../model/run.js';
import { headOf, tailOf } from '../../model/text.js';
import { commandOnLine, failingFast, linesThatHideFailures, notingLine } from '../../shell/fail-fast.js';
import { withScratchFolder } from '../../store/scratch.js';
import { readIfPresent } from '../../workspace/git/folders.js';
import { ownEnvironment } from '../agent/environment.js';
import { startMarked, stopMarked } from '../agent/processes.js';
import type { Shift } from '../supervisor/shift.js';

/** Of the end of the output. */
const KEPT_CHARACTERS = 100_000;
const SHOWN = { lines: 20, characters: 2000 };

export interface Verified {
  result: NonNullable<Verdict['verify']>;
  printed: string;
}

/** Why no exit code of these commands could be trusted, if so. */
export function problemWith(commands: string): string | null {
  try {
    const [line] = linesThatHideFailures(commands);
    return line === undefined
      ? null
      : `cannot be judged: on line ${line}, a loop, group or function is tested by \`||\`, \`if\` or the like, where bash passes over all but its last command`;
  } catch (error) {
    return `cannot be read: ${messageOf(error)}`;
  }
}

export function requireJudgeable(commands: string): void {
  const problem = problemWith(commands);
  if (problem)
    throw new QuicksaveError(
      'bad-settings',
      `The commands under How To Verify in contract.md ${problem}.`,
      'Let each stand on its own line, or join them with &&, or move them to a script with `set -e` and call that.',
    );
}

async function runScript(shift: Shift, script: string): Promise<{ exitCode: number | null; printed: string }> {
  const { run, signal, marker } = shift;
  const child = startMarked(['bash', '--norc', '-eo', 'pipefail', '-c', script], {
    cwd: run.workplace.root,
    env: { ...ownEnvironment(), ...run.variables(null, run.folder.contract().allowedEffects) },
    marker,
  });
  let printed = '';
  child.stdin.end();
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text: string) => {
      printed = tailOf(printed + text, KEPT_CHARACTERS);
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
  await run.workplace.learnSecrets();
  return { exitCode, printed: run.redact(stripVTControlCharacters(printed)) };
}

export async function runVerifyCommands(shift: Shift): Promise<Verified | null> {
  const { run } = shift;
  const { verify } = run.folder.contract();
  if (verify === null) return null;
  run.log('verify', 'The verify commands are running.');
  return withScratchFolder(async (scratch) => {
    const lineFile = join(scratch, 'line');
    const { exitCode, printed } = await runScript(shift, notingLine(lineFile) + failingFast(verify));
    const log = `artifacts/reviews/verify-${run.records.all('verdict').length + 1}.txt`;
    run.write(log, `${verify}\n\n--- exit code ${exitCode ?? 'none'} ---\n${printed}`);
    const failure = exitCode !== 0 && {
      command: headOf(run.redact(commandOnLine(verify, Number(readIfPresent(lineFile)))), SHOWN.characters),
      output: tailOf(printed.trimEnd().split('\n').slice(-SHOWN.lines).join('\n'), SHOWN.characters),
    };
    return { result: { passed: exitCode === 0, exitCode, log, ...failure }, printed };
  });
}
