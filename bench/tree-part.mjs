// Quicksave against a shadow git repository, the usual way to checkpoint an agent's work, on a large tree.
import assert from 'node:assert/strict';
import { appendFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkOutLinux } from './linux-tree.mjs';
import { Machine } from './machine.mjs';
import { sentence } from './made-up-text.mjs';
import { Random } from './random.mjs';
import { formatBytes, formatMs, MB, printHeading, printTarget } from './report.mjs';
import { median, ROUNDS, race, timed } from './timing.mjs';
import { Transcript } from './transcript.mjs';

const FEW_EDITS = 3;
const FIRST_SAVE_RUNS = 5;
const MIN_FIRST_SAVE_SPEEDUP = 50;
const MAX_DISK_PERCENT = 2;
const MAX_NEXT_SAVE_RATIO = 1;
const SCENARIOS = [
  { changedFiles: 3, sessionBytes: 0 },
  { changedFiles: 250, sessionBytes: 5 * MB },
];

/** Work in progress on the tree, and the two ways to snapshot it. */
class Task {
  #random = new Random('edits');
  #lastShadowTree = null;

  constructor(machine, sourceFiles, { changedFiles, sessionBytes }) {
    this.machine = machine;
    this.shadow = join(machine.home, `shadow-${changedFiles}.git`);
    const stride = Math.floor(sourceFiles.length / changedFiles);
    this.files = Array.from({ length: changedFiles }, (_, index) => sourceFiles[index * stride]);
    this.transcript = sessionBytes > 0 ? new Transcript(machine, 'tree').growTo(sessionBytes) : null;
    machine.git('reset', '--quiet', '--hard');
    machine.git('init', '--quiet', '--bare', this.shadow);
    this.edit(changedFiles);
  }

  edit(count) {
    const first = this.#random.integer(0, this.files.length - count);
    for (const path of this.files.slice(first, first + count))
      appendFileSync(join(this.machine.project, path), `/* ${sentence(this.#random)} */\n`);
    this.transcript?.addTurn();
  }

  forgetSaves() {
    rmSync(this.machine.store, { recursive: true, force: true });
    const refs = this.machine.git('for-each-ref', '--format=%(refname)', 'refs/quicksave');
    for (const ref of refs.split('\n').filter(Boolean)) this.machine.git('update-ref', '-d', ref);
  }

  timeSave() {
    const { ms, result } = timed(() => this.machine.quicksave('save'));
    assert.equal(result.workspace.changedFiles, this.files.length, 'the save holds every changed file');
    assert.equal(result.session?.turns, this.transcript?.turns, 'the save holds every turn');
    return ms;
  }

  timeShadowSnapshot() {
    const git = (...args) => this.machine.git('--git-dir', this.shadow, '--work-tree', '.', ...args);
    const { ms, result: tree } = timed(() => {
      git('add', '-A');
      return git('write-tree');
    });
    assert.notEqual(tree, this.#lastShadowTree, 'shadow git saw the edits');
    this.#lastShadowTree = tree;
    return ms;
  }
}

function measureFirstSave(task) {
  const { machine } = task;
  machine.flushDisk();
  const shadowMs = task.timeShadowSnapshot();
  const times = Array.from({ length: FIRST_SAVE_RUNS }, () => {
    task.forgetSaves();
    machine.flushDisk();
    return task.timeSave();
  });
  const saveMs = median(times);
  printTarget({
    name: `first save, median of ${FIRST_SAVE_RUNS}`,
    measured: `${formatMs(saveMs)} against ${formatMs(shadowMs)}, ${(shadowMs / saveMs).toFixed(1)} times faster`,
    target: `at least ${MIN_FIRST_SAVE_SPEEDUP}`,
    met: shadowMs >= MIN_FIRST_SAVE_SPEEDUP * saveMs,
  });

  const [storeBytes, shadowBytes] = [machine.diskBytes(machine.store), machine.diskBytes(task.shadow)];
  const percent = (100 * storeBytes) / shadowBytes;
  printTarget({
    name: 'disk after the first save',
    measured: `${formatBytes(storeBytes)} against ${formatBytes(shadowBytes)}, ${percent.toFixed(2)}%`,
    target: `under ${MAX_DISK_PERCENT}%`,
    met: percent < MAX_DISK_PERCENT,
  });
}

async function measureNextSave(task, editCount) {
  const [saveMs, shadowMs] = await race(
    () => task.edit(editCount),
    [() => task.timeSave(), () => task.timeShadowSnapshot()],
  );
  printTarget({
    name: `next save after ${editCount} edits${task.transcript ? ' and a turn' : ''}, median of ${ROUNDS}`,
    measured: `${formatMs(saveMs)} against ${formatMs(shadowMs)}, ratio ${(saveMs / shadowMs).toFixed(2)}`,
    target: `at most ${MAX_NEXT_SAVE_RATIO}`,
    met: saveMs <= MAX_NEXT_SAVE_RATIO * shadowMs,
  });
}

/** Git rereads each file written in the same second as its index. A checkout in use is past that. */
async function settleIndex(machine) {
  await sleep(1100);
  machine.git('status');
}

export async function benchTree(root) {
  const machine = new Machine(root, 'tree');
  console.log('\nPreparing the Linux tree. This part takes several minutes.');
  checkOutLinux(machine);
  await settleIndex(machine);
  const tracked = machine.git('ls-files', '-z').split('\0').filter(Boolean);
  const sourceFiles = tracked.filter((path) => path.endsWith('.c'));

  for (const scenario of SCENARIOS) {
    const task = new Task(machine, sourceFiles, scenario);
    const session = task.transcript ? `a ${formatBytes(task.transcript.bytes)} session` : 'no session';
    printHeading(`${tracked.length} files, ${scenario.changedFiles} changed, ${session}; Quicksave against shadow git`);
    measureFirstSave(task);
    for (const editCount of new Set([FEW_EDITS, scenario.changedFiles])) await measureNextSave(task, editCount);
  }
}
