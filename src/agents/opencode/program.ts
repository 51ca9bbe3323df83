import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { messageOf } from '../../model/errors.js';
import { oneLine } from '../../model/text.js';
import { isProgram, placesOf } from '../../store/programs.js';

const PATIENCE_MS = 300_000;

/** Never one in the project, whose files may have come in a save. */
export function findProgram(): string | null {
  return placesOf('opencode', homedir()).find(isProgram) ?? null;
}

/** Without plugins or the project's settings, so that it runs nothing that a save brought, and writes no package files. */
export function runOpencode(
  program: string,
  folder: string,
  ...args: string[]
): { stdout: string; fault: string | null } {
  const quiet = { OPENCODE_PURE: '1', OPENCODE_DISABLE_PROJECT_CONFIG: '1', NO_COLOR: '1' };
  // A short command may exit holding a lock in there, and the user's next start would wait a minute for it.
  const state = mkdtempSync(join(tmpdir(), 'quicksave-opencode-'));
  const { error, status, signal, stdout, stderr } = spawnSync(program, args, {
    cwd: folder,
    env: { ...process.env, ...quiet, PWD: folder, XDG_STATE_HOME: state },
    stdio: ['ignore', 'pipe', 'pipe'],
    encoding: 'utf8',
    timeout: PATIENCE_MS,
  });
  rmSync(state, { recursive: true, force: true, maxRetries: 3 });
  if (status === 0) return { stdout, fault: null };
  const said = error ? messageOf(error) : stderr || stdout || `it ended with ${signal ?? `exit code ${status}`}`;
  return { stdout: '', fault: oneLine(stripVTControlCharacters(said), 300) };
}
