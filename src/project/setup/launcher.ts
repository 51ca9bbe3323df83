import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import TEMPLATE from '../../../plugin/bin/quicksave';
import { shellCommand } from '../../model/text.js';
import { replaceFile } from '../../store/replace-file.js';
import { readIfPresent } from '../../workspace/git/folders.js';
import { launcherFolder } from '../location.js';
import { programFolder } from './program.js';

export function launcherPath(): string {
  return join(launcherFolder(), 'quicksave');
}

function launcherText(): string {
  const program = join(programFolder(), 'cli.cjs');
  // Git Bash eats backslashes.
  const quoted = (path: string): string =>
    shellCommand(process.platform === 'win32' ? path.replaceAll('\\', '/') : path);
  return TEMPLATE.replace(/^node=\nprogram=$/m, () => `node=${quoted(process.execPath)}\nprogram=${quoted(program)}`);
}

export function isLauncherCurrent(): boolean {
  return readIfPresent(launcherPath()) === launcherText();
}

/** Points this machine's one launcher at the Node and Quicksave that are running now. */
export function writeLauncher(): string {
  const path = launcherPath();
  if (isLauncherCurrent()) return path;
  mkdirSync(launcherFolder(), { recursive: true, mode: 0o700 });
  writeFileSync(join(launcherFolder(), '.quicksave-launcher'), '');
  replaceFile(path, launcherText(), { mode: 0o755, flush: true });
  return path;
}
