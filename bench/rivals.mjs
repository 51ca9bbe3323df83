// The other ways to checkpoint work, and the floors under all of them. Each gives its time in milliseconds.
import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { program } from '../test/support/servers.mjs';
import { formatBytes, printRatio } from './report.mjs';
import { median, timed } from './timing.mjs';

const EXPORT_RUNS = 3;
const MAX_EXPORT_RATIO = 2;

/** `git add -A` and `git write-tree` with a git folder of its own, which is how several agents do it. */
export class ShadowGit {
  #lastTree = null;

  constructor(machine, name) {
    this.machine = machine;
    this.folder = join(machine.home, `shadow-${name}.git`);
    machine.git('init', '--quiet', '--bare', this.folder);
  }

  git(...args) {
    return this.machine.git('--git-dir', this.folder, '--work-tree', '.', ...args);
  }

  timeSnapshot() {
    const { ms, result: tree } = timed(() => {
      this.git('add', '-A', '--', '.', ':!.quicksave');
      return this.git('write-tree');
    });
    assert.notEqual(tree, this.#lastTree, 'shadow git saw the edits');
    this.#lastTree = tree;
    return ms;
  }
}

export class Restic {
  constructor(machine, name) {
    const env = { RESTIC_REPOSITORY: join(machine.home, `restic-${name}`), RESTIC_PASSWORD: 'dummy-passphrase' };
    this.run = (...args) => machine.runWith({ env }, program('restic'), '--quiet', ...args);
    this.run('init');
  }

  timeBackup() {
    return timed(() => this.run('backup', '--exclude', '.git', '--exclude', '.quicksave', '.')).ms;
  }
}

/** It holds no untracked file and no conversation. It rewrites the index, so it gets a copy, or each save would find a changed one. */
export function stashTimer(machine) {
  const env = { GIT_INDEX_FILE: machine.homeFile('stash-index') };
  machine.run('cp', '-p', '.git/index', env.GIT_INDEX_FILE);
  return () => {
    const { ms, result } = timed(() => machine.runWith({ env }, 'git', 'stash', 'create').stdout);
    assert.notEqual(result, '', 'the stash holds the edits');
    return ms;
  };
}

export const timeNode = (machine) => timed(() => machine.run(process.execPath, '-e', '0')).ms;

/** `paths` are the files that the save holds. */
export function raceExport(machine, save, paths) {
  const output = (name) => machine.homeFile('exports', name);
  const tar = ['tar', 'czf', output('task.tgz'), '--absolute-names', '--files-from', '-'];
  const rounds = Array.from({ length: EXPORT_RUNS }, () => [
    timed(() => machine.quicksave('export', save, '-o', output('task.qsave'))).ms,
    timed(() => machine.runWith({ input: paths.join('\n') }, ...tar)).ms,
  ]);
  const bytes = paths.reduce((sum, path) => sum + statSync(path).size, 0);
  const [ours, tars] = [0, 1].map((side) => median(rounds.map((round) => round[side])));
  printRatio(`export of ${formatBytes(bytes)}, against tar czf`, ours, tars, MAX_EXPORT_RATIO);
}
