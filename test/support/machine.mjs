// A pretend computer: its own home and temporary folder, and nothing of the real environment.
import { spawnSync } from 'node:child_process';
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished, vi } from 'vitest';
import { canRunWarm, runWarm } from './warm.mjs';

export const CLI = fileURLToPath(new URL('../../dist/cli.cjs', import.meta.url));
const GIT_CONFIG =
  '[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[protocol "file"]\nallow = always\n';

export function scratch() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'quicksave-test-')));
  // A killed agent's hook may still write here, and `rmSync` does not look for new files when it tries again.
  onTestFinished(() => rm(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

class Folder {
  constructor(machine, path) {
    this.machine = machine;
    this.path = path;
    mkdirSync(path, { recursive: true });
  }

  at(...names) {
    return join(this.path, ...names);
  }

  inside(name) {
    return new Folder(this.machine, this.at(name));
  }

  /** Each value is text, bytes, `{ symlink }`, `{ text, mode }`, or null to delete. */
  write(files) {
    for (const [name, value] of Object.entries(files)) {
      const path = this.at(name);
      if (value === null || value.symlink || !lstatSync(path, { throwIfNoEntry: false })?.isFile())
        rmSync(path, { recursive: true, force: true });
      if (value === null) continue;
      mkdirSync(dirname(path), { recursive: true });
      if (value.symlink) symlinkSync(value.symlink, path);
      else writeFileSync(path, value.text ?? value);
      if (value.mode) chmodSync(path, value.mode);
    }
    return this;
  }

  read(name) {
    return lstatSync(this.at(name), { throwIfNoEntry: false }) ? readFileSync(this.at(name), 'utf8') : null;
  }

  run(program, args, options = {}) {
    const env = { ...this.machine.env, ...options.env };
    const { status, signal, stdout, stderr, error } = spawnSync(program, args, {
      cwd: this.path,
      encoding: 'utf8',
      maxBuffer: 2 ** 28,
      ...options,
      env,
    });
    if (error) throw error;
    return { code: status, signal, stdout, stderr };
  }

  git(...args) {
    const { code, stdout, stderr } = this.run('git', args);
    if (code !== 0) throw new Error(`git ${args.join(' ')}: ${stderr}${stdout}`);
    return stdout.trimEnd();
  }

  commit(files, message = 'work') {
    this.write(files);
    this.git('add', '--force', '--', ...Object.keys(files));
    this.git('commit', '--quiet', '--message', message);
    return this.git('rev-parse', 'HEAD');
  }

  /** Runs the command line as a person would. */
  cli(args, options) {
    return this.run(process.execPath, [CLI, ...args], options);
  }

  /** Runs a command with `--json`, in the warm process if it can. */
  warm(args) {
    const [all, { env }] = [[...args, '--json'], this.machine];
    return canRunWarm(all, env) ? runWarm(CLI, all, { cwd: this.path, env }) : this.cli(all);
  }

  /** Runs a command that must succeed, and gives its JSON. */
  quicksave(...args) {
    const { code, stdout, stderr } = this.warm(args);
    if (code !== 0) throw new Error(`quicksave ${args.join(' ')} exited ${code}: ${stderr}`);
    return JSON.parse(stdout);
  }

  /** Gives the exit code of a command that should fail, beside its error. */
  failure(...args) {
    const { code, stdout } = this.warm(args);
    return { exit: code, ...JSON.parse(stdout).error };
  }

  /** Exports to a file outside the project, and gives its path. */
  export(...args) {
    return this.quicksave(
      'export',
      '-o',
      join(mkdtempSync(join(dirname(this.machine.path), 'carried-')), 'task.qsave'),
      ...args,
    ).file;
  }

  /** Every file's mode and bytes, apart from git's folders and the store. */
  files({ emptyFolders = false } = {}) {
    const found = {};
    const walk = (folder) => {
      const names = readdirSync(this.at(folder)).filter((name) => name !== '.git' && name !== '.quicksave');
      if (emptyFolders && names.length === 0 && folder !== '') found[folder] = 'folder';
      for (const path of names.map((name) => join(folder, name))) {
        const stats = lstatSync(this.at(path));
        if (stats.isDirectory()) walk(path);
        else if (stats.isSymbolicLink()) found[path] = `link ${readlinkSync(this.at(path))}`;
        else if (stats.isFile())
          found[path] = `${(stats.mode & 0o777).toString(8)} ${readFileSync(this.at(path), 'latin1')}`;
      }
    };
    walk('');
    return found;
  }

  /** All that a load must bring back in a repository. */
  state() {
    const status = this.git('--no-optional-locks', 'status', '--porcelain=v2', '--branch', '--no-renames', '-uall');
    return {
      status: status.replace(/^# branch\.(upstream|ab).*\n?/gm, '').trimEnd(),
      index: this.git('ls-files', '--stage', '-v'),
      files: this.files(),
    };
  }
}

class Machine {
  constructor(root, name) {
    this.path = join(root, name);
    this.env = {
      // Node's own folder is left out, since it may hold agents that the person running the tests has installed.
      PATH: `${join(this.path, 'bin')}:/usr/bin:/bin`,
      HOME: join(this.path, `home-${name}`),
      TMPDIR: join(this.path, 'tmp'),
    };
    mkdirSync(this.env.TMPDIR, { recursive: true });
    const programs = ['node', 'npm', 'npx'].map((name) => [name, { symlink: join(dirname(process.execPath), name) }]);
    this.bin = new Folder(this, join(this.path, 'bin')).write(Object.fromEntries(programs));
    this.home = new Folder(this, this.env.HOME).write({ '.gitconfig': GIT_CONFIG });
    this.home.write({ '.config/quicksave/code-cache': { symlink: process.env.SHARED_CODE_CACHE } });
  }

  folder(name = 'project') {
    return new Folder(this, join(this.path, name));
  }

  /** A new repository, with one commit unless `files` is null. */
  repository(files = { 'README.md': 'hello\n' }, name = 'project') {
    const folder = this.folder(name);
    folder.git('init', '--quiet');
    if (files) folder.commit(files, `start ${folder.path}`);
    return folder;
  }

  clone(origin, name = 'project', ...options) {
    const folder = this.folder(name);
    folder.git('clone', '--quiet', ...options, `file://${origin.path}`, '.');
    return folder;
  }

  /** Makes this process pass for the machine, for tests that call the library. */
  enter() {
    for (const name of Object.keys(process.env).filter((key) => /^(CLAUDE|GIT_|XDG_|QUICKSAVE_MAX)/.test(key)))
      vi.stubEnv(name, undefined);
    vi.stubEnv('HOME', this.env.HOME);
  }

  destroy() {
    rmSync(this.path, { recursive: true });
  }
}

export function machines(root = scratch()) {
  return { a: new Machine(root, 'a'), b: new Machine(root, 'b'), server: new Machine(root, 'server') };
}

/** One project, cloned on two machines. */
export function twoClones(files = { 'README.md': 'hello\n' }) {
  const { a, b, server } = machines();
  const origin = server.repository(files);
  return { origin, here: a.clone(origin), there: b.clone(origin, 'other place') };
}

/** The processes that have this machine's home in their environment. */
export function processesOf({ machine }) {
  return readdirSync('/proc').filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, 'latin1').includes(`HOME=${machine.env.HOME}\0`);
    } catch {
      return false;
    }
  });
}
