// Saves and loads beside their rivals: in a small repository, in Linux's, and in a large folder that is none.
import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkOutLinux } from './linux-tree.mjs';
import { Machine } from './machine.mjs';
import { sentence, sourceLine } from './made-up-text.mjs';
import { Random } from './random.mjs';
import { formatBytes, formatMs, MB, printFigure, printHeading, printRatio, printTarget } from './report.mjs';
import { Restic, raceExport, ShadowGit, stashTimer, timeNode } from './rivals.mjs';
import { median, race, timed } from './timing.mjs';
import { Transcript } from './transcript.mjs';

const FEW_EDITS = 3;
/** For what takes seconds. */
const SLOW_RUNS = 3;
const LINUX_TARGETS = { firstSpeedup: 100, diskPercent: 2, nextRatio: 0.7, loadRatio: 3 };

/** Work in progress on a tree. */
class Task {
  #random = new Random('edits');

  constructor({ machine, files, isRepository }, { changedFiles, sessionBytes = 0 }) {
    Object.assign(this, { machine, isRepository });
    this.store = isRepository ? machine.store : join(machine.project, '.quicksave');
    this.shadow = new ShadowGit(machine, changedFiles);
    const stride = Math.floor(files.length / changedFiles);
    this.files = Array.from({ length: changedFiles }, (_, index) => files[index * stride]);
    this.savedFiles = isRepository ? this.files : files;
    this.transcript = sessionBytes > 0 ? new Transcript(machine, 'tree').growTo(sessionBytes) : null;
    if (isRepository) machine.git('reset', '--quiet', '--hard');
    this.edit(changedFiles);
  }

  edit(count) {
    const first = this.#random.integer(0, this.files.length - count);
    for (const path of this.files.slice(first, first + count))
      appendFileSync(join(this.machine.project, path), `/* ${sentence(this.#random)} */\n`);
    this.transcript?.addTurn();
  }

  forgetSaves() {
    rmSync(this.store, { recursive: true, force: true });
  }

  timeSave() {
    const { ms, result } = timed(() => this.machine.quicksave('save'));
    assert.equal(result.workspace.changedFiles, this.savedFiles.length, 'the save holds every changed file');
    assert.equal(result.session?.turns, this.transcript?.turns, 'the save holds every turn');
    return ms;
  }

  /** In a plain folder, the shadow repository's. */
  timeStatus() {
    return timed(() => (this.isRepository ? this.machine : this.shadow).git('status', '--porcelain')).ms;
  }
}

const medianOfSlow = (measure) => median(Array.from({ length: SLOW_RUNS }, measure));

function printAgainst(target, line) {
  if (target === undefined) printFigure(line.name, line.measured);
  else printTarget(line);
}

function measureFirstSave(task, restic, { firstSpeedup, diskPercent }) {
  const { machine, shadow } = task;
  const settled = (measure) => {
    machine.flushDisk();
    return measure();
  };
  const [shadowMs, resticMs] = [() => shadow.timeSnapshot(), () => restic?.timeBackup()].map(settled);
  const saveMs = medianOfSlow(() => {
    task.forgetSaves();
    return settled(() => task.timeSave());
  });
  printAgainst(firstSpeedup, {
    name: 'first save, against shadow git',
    measured: `${formatMs(saveMs)} against ${formatMs(shadowMs)}, ${(shadowMs / saveMs).toFixed(2)} times as fast`,
    target: `at least ${firstSpeedup}`,
    met: shadowMs >= firstSpeedup * saveMs,
  });
  if (restic) printRatio('first save, against restic', saveMs, resticMs);

  const storeBytes = machine.diskBytes(task.store, task.isRepository ? [join(machine.project, '.git/objects')] : []);
  const shadowBytes = machine.diskBytes(shadow.folder);
  const percent = (100 * storeBytes) / shadowBytes;
  printAgainst(diskPercent, {
    name: 'disk after the first save',
    measured: `${formatBytes(storeBytes)} against ${formatBytes(shadowBytes)}, ${percent.toFixed(2)}%`,
    target: `under ${diskPercent}%`,
    met: percent < diskPercent,
  });
}

async function measureNextSave(task, editCount, restic, { nextRatio }) {
  const rivals = [
    ['shadow git', () => task.shadow.timeSnapshot(), nextRatio],
    ...(task.isRepository ? [['git stash create', stashTimer(task.machine)]] : []),
    ['git status', () => task.timeStatus()],
    ['node -e 0', () => timeNode(task.machine)],
  ];
  const contenders = [() => task.timeSave(), ...rivals.map(([, measure]) => measure)];
  const [saveMs, ...times] = await race(() => task.edit(editCount), contenders);
  const what = `next save after ${editCount} edits${task.transcript ? ' and a turn' : ''}`;
  for (const [at, [name, , most]] of rivals.entries()) printRatio(`${what}, against ${name}`, saveMs, times[at], most);
  const timeRestic = () => {
    task.edit(editCount);
    return restic.timeBackup();
  };
  if (restic) printRatio(`${what}, against restic`, saveMs, medianOfSlow(timeRestic));
}

async function measureLoad(task, { loadRatio }) {
  const { id } = task.machine.quicksave('save');
  const timeLoad = () => {
    const { ms, result } = timed(() => task.machine.quicksave('load', id));
    assert.equal(result.changes.length, FEW_EDITS, 'the load put the edits back');
    return ms;
  };
  const [loadMs, statusMs] = await race(() => task.edit(FEW_EDITS), [timeLoad, () => task.timeStatus()]);
  printRatio(`load of ${FEW_EDITS} changed files, against git status`, loadMs, statusMs, loadRatio);
}

async function measureTree(name, tree, scenarios, targets = {}) {
  const { machine, files, isRepository } = tree;
  // `init` fills the code cache, which every user has. It is run beside the project, to leave that as it is.
  machine.quicksave('-C', dirname(machine.homeFile('wired', 'x')), 'init', '--agent', 'claude-code');
  // Git rereads each file written in the same second as its index, and Quicksave those of the last 2.5 s. A folder in use is past that.
  await sleep(2600);
  if (isRepository) machine.git('status');
  for (const scenario of scenarios) {
    const task = new Task(tree, scenario);
    const session = task.transcript ? `a ${formatBytes(task.transcript.bytes)} session` : 'no session';
    printHeading(`${name}, ${scenario.changedFiles} files changed, ${session}`);
    const restic = scenario === scenarios[0] ? new Restic(machine, 'tree') : null;
    measureFirstSave(task, restic, targets);
    for (const count of new Set([FEW_EDITS, scenario.changedFiles]))
      await measureNextSave(task, count, restic, targets);
    await measureLoad(task, targets);
    const saved = [
      ...task.savedFiles.map((path) => join(machine.project, path)),
      ...(task.transcript ? [task.transcript.path] : []),
    ];
    // On a few kilobytes, it would only time Node's start.
    if (task.transcript || files.length === task.savedFiles.length)
      raceExport(machine, machine.quicksave('save').id, saved);
  }
}

function madeUpTree(root, name, count, isRepository) {
  const [machine, random] = [new Machine(root, name), new Random(name)];
  const files = Array.from({ length: count }, (_, index) => `part-${index % 20}/unit-${index % 1000}/file-${index}.ts`);
  for (const path of files.map((file) => join(machine.project, file))) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, random.many(10, 60, () => `${sourceLine(random)}\n`).join(''));
  }
  if (isRepository) machine.commitEverything();
  return { machine, files, isRepository };
}

export function benchSmall(root) {
  return measureTree('A repository of 200 files', madeUpTree(root, 'small', 200, true), [{ changedFiles: FEW_EDITS }]);
}

export function benchPlain(root) {
  const tree = madeUpTree(root, 'plain', 50_000, false);
  return measureTree('A plain folder of 50,000 files', tree, [{ changedFiles: FEW_EDITS }]);
}

export function benchTree(root) {
  const machine = new Machine(root, 'tree');
  console.log('\nPreparing the Linux tree. This part takes several minutes.');
  checkOutLinux(machine);
  const tracked = machine.git('ls-files', '-z').split('\0').filter(Boolean);
  const tree = { machine, files: tracked.filter((path) => path.endsWith('.c')), isRepository: true };
  const scenarios = [{ changedFiles: FEW_EDITS }, { changedFiles: 250, sessionBytes: 5 * MB }];
  return measureTree(`Linux, ${tracked.length} files`, tree, scenarios, LINUX_TARGETS);
}
