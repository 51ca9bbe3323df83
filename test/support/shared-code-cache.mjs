// Compiles the bundles once for all the pretend machines, where each `init` would otherwise take half a second over it.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export default function setup() {
  const home = mkdtempSync(join(tmpdir(), 'quicksave-cache-'));
  const env = { PATH: process.env.PATH, HOME: home, XDG_CONFIG_HOME: home };
  mkdirSync(join(home, 'project'));
  execFileSync(process.execPath, ['dist/cli.cjs', '-C', join(home, 'project'), 'init', '--agent', 'pi'], { env });
  process.env.SHARED_CODE_CACHE = join(home, 'quicksave', 'code-cache');
  return () => rmSync(home, { recursive: true });
}
