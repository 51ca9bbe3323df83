// load(save(x)) is x, for random trees and git states.
import { lstatSync, mkdirSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { open } from '../dist/index.js';
import { machines, twoClones } from './support/machine.mjs';
import { IS_THOROUGH } from './support/thorough.mjs';

const SETTINGS = {
  seed: Number(process.env.QUICKSAVE_SEED ?? 7),
  numRuns: Number(process.env.QUICKSAVE_RUNS ?? (IS_THOROUGH ? 60 : 15)),
  endOnFailure: true,
};

// Few names, so that steps collide: a file where a folder was, a link where a file was.
const name = fc.constantFrom('a', 'b', 'b c', '-n', '[x]*', '说明.txt', 'q"\t\n');
const path = fc.array(name, { minLength: 1, maxLength: 3, size: 'xsmall' }).map((names) => names.join('/'));
const text = fc.oneof(
  fc.constantFrom('', 'one\n', 'one\r\ntwo\r\n', '\ufeffmark'),
  fc.uint8Array({ maxLength: 40 }).map((bytes) => Buffer.from(bytes)),
);
const content = fc.oneof(
  { weight: 5, arbitrary: fc.record({ text, mode: fc.constantFrom(0o644, 0o755) }) },
  fc.record({ symlink: fc.constantFrom('a', 'b/a', 'nowhere') }),
);
const write = fc.record({ write: path, content });
const onExisting = (...actions) => fc.record({ action: fc.constantFrom(...actions), pick: fc.nat(), content });

const fileStep = fc.oneof({ weight: 3, arbitrary: write }, onExisting('edit', 'delete'), fc.record({ folder: path }));
const gitStep = fc.oneof(
  { weight: 4, arbitrary: write },
  { weight: 3, arbitrary: onExisting('edit', 'delete') },
  {
    weight: 4,
    arbitrary: onExisting(
      ['add'],
      ['add', '-N'],
      ['rm', '--cached', '-f'],
      ['update-index', '--chmod=+x'],
      ['update-index', '--assume-unchanged'],
      ['update-index', '--skip-worktree'],
    ),
  },
  {
    weight: 3,
    arbitrary: fc.record({
      git: fc.constantFrom(
        ['add', '-A'],
        ['commit', '-m', 'step'],
        ['commit', '-am', 'all'],
        ['checkout', '-b', 'topic'],
        ['checkout', '--detach'],
      ),
    }),
  },
);
const steps = (step) => fc.array(step, { minLength: 2, maxLength: 14, size: 'max' });

function clearWay(folder, target) {
  const names = target.split('/');
  const parents = names.slice(1).map((_, end) => names.slice(0, end + 1).join('/'));
  const blocker = parents.find((parent) => !lstatSync(folder.at(parent), { throwIfNoEntry: false })?.isDirectory());
  if (blocker) folder.write({ [blocker]: null });
}

/** A git command that does not apply fails, and changes nothing. */
function play(folder, script) {
  for (const step of script) {
    const existing = Object.keys(folder.files()).sort();
    const target = step.write ?? step.folder ?? existing[step.pick % existing.length];
    if (step.git) folder.run('git', step.git);
    if (target === undefined) continue;
    clearWay(folder, target);
    if (step.folder) mkdirSync(folder.write({ [target]: null }).at(target), { recursive: true });
    else if (Array.isArray(step.action)) folder.run('git', ['--literal-pathspecs', ...step.action, '--', target]);
    else folder.write({ [target]: step.action === 'delete' ? null : step.content });
  }
}

async function inProject(folder, use) {
  folder.machine.enter();
  const project = await open(folder.path);
  try {
    return await use(project);
  } finally {
    project.close();
  }
}

/** A branch is never moved back, so a rewind may end on a new one. */
function apartFromBranch(folder) {
  const state = folder.state();
  return { ...state, status: state.status.replace(/^# branch\.head (?!\(detached\)).*/m, 'on a branch') };
}

test('in a repository, a load gives back the saved state and undo the later one', async () => {
  await fc.assert(
    fc.asyncProperty(steps(gitStep), steps(gitStep), async (before, after) => {
      const here = machines().a.repository(null);
      play(here, before);
      const saved = apartFromBranch(here);
      await inProject(here, async (project) => {
        const { id } = await project.save();
        expect(apartFromBranch(here)).toEqual(saved);
        play(here, after);
        const later = apartFromBranch(here);
        const { safety } = await project.load(id);
        expect(apartFromBranch(here)).toEqual(saved);
        if (safety !== null) await project.undo();
        expect(apartFromBranch(here)).toEqual(later);
      });
    }),
    SETTINGS,
  );
});

test('a save file gives a fresh clone, or with --full an empty folder, the saved state', async () => {
  await fc.assert(
    fc.asyncProperty(steps(gitStep), fc.boolean(), async (script, full) => {
      const { here, there } = twoClones({ a: 'one\n', 'b/a': 'two\n', 'b/-n': { symlink: 'a' } });
      play(here, script);
      const { file } = await inProject(here, (project) => project.export({ output: '../task.qsave', full }));
      const target = full ? there.machine.folder('empty') : there;
      await inProject(target, (project) => project.load(file));
      expect(target.state()).toEqual(here.state());
    }),
    SETTINGS,
  );
});

test('in a plain folder, a load, an undo and a move each give back the tree', async () => {
  const treeOf = (folder) => folder.files({ emptyFolders: true });
  await fc.assert(
    fc.asyncProperty(steps(fileStep), steps(fileStep), async (before, after) => {
      const { a, b } = machines();
      const [here, there] = [a.folder(), b.folder()];
      play(here, before);
      const saved = treeOf(here);
      const { file } = await inProject(here, async (project) => {
        const { id } = await project.save();
        play(here, after);
        const later = treeOf(here);
        const { safety } = await project.load(id);
        expect(treeOf(here)).toEqual(saved);
        if (safety !== null) await project.undo();
        expect(treeOf(here)).toEqual(later);
        return project.export({ save: id, output: '../task.qsave' });
      });
      await inProject(there, (project) => project.load(file));
      expect(treeOf(there)).toEqual(saved);
    }),
    SETTINGS,
  );
});
