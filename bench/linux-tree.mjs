// Gets the large tree. QUICKSAVE_BENCH_TREE may name a source tarball, or a git repository that has the tree committed.
import { execFileSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join, resolve } from 'node:path';

const PACKAGE = 'linux-source-6.1';
const CACHE = join(tmpdir(), `quicksave-bench-cache-${userInfo().username}`);

function downloadTarball() {
  const tarball = join(CACHE, `${PACKAGE}.tar.xz`);
  if (existsSync(tarball)) return tarball;
  mkdirSync(CACHE, { recursive: true, mode: 0o700 });
  const cwd = mkdtempSync(join(CACHE, 'download-'));
  try {
    execFileSync('apt-get', ['download', PACKAGE], { cwd, stdio: 'inherit' });
    execFileSync('dpkg-deb', ['--extract', readdirSync(cwd)[0], 'files'], { cwd, stdio: 'inherit' });
    renameSync(join(cwd, 'files/usr/src', `${PACKAGE}.tar.xz`), tarball);
    return tarball;
  } catch (cause) {
    throw new Error(
      `Could not get ${PACKAGE}. On Debian 12, run \`apt-get update\` first. Elsewhere, set QUICKSAVE_BENCH_TREE ` +
        'to a Linux 6.1 source tarball, or to a git repository that has the tree committed.',
      { cause },
    );
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

function commitTarball(machine, tarball) {
  machine.run('tar', '--extract', '--no-same-owner', '--strip-components=1', '--file', tarball);
  // Debian's packaging ignores the whole tree.
  const ignoreFile = join(machine.project, '.gitignore');
  writeFileSync(ignoreFile, readFileSync(ignoreFile, 'utf8').replace(/^\/\*\n/m, ''));
  machine.commitEverything();
  // Packed, as a clone would be. Searching for deltas would only take time.
  machine.git('repack', '-a', '-d', '--quiet', '--window=0');
  // With no remote that has the commit, an export would carry all of Linux, where `tar` is given only the changes.
  machine.git('remote', 'add', 'origin', machine.project);
  machine.git('update-ref', 'refs/remotes/origin/main', 'HEAD');
}

/** Fills the machine's project with a committed copy of the tree. The source is only read. */
export function checkOutLinux(machine) {
  const source = resolve(process.env.QUICKSAVE_BENCH_TREE || downloadTarball());
  if (statSync(source).isDirectory()) machine.git('clone', '--quiet', '--no-hardlinks', source, '.');
  else commitTarball(machine, source);
}
