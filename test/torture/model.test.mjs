// Random sequences of commands, beside a model that knows what each save holds and what `undo` should bring back.
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { IS_FULL_SIZE, SEED, stateOf, World } from '../support/torture/world.mjs';

const nth = (world, number) => [...world.promised.keys()].at(number % world.promised.size);
const hasSave = ({ saves }) => saves > 0;

function untouched(project, act) {
  const before = stateOf(project);
  const result = act();
  expect(stateOf(project)).toEqual(before);
  return result;
}

/** Each has `run(model, world, number)`, and may have `check(model)`. */
const STEPS = {
  edit: { run: (_, world) => world.edit() },
  talk: { run: (_, world) => world.talk() },
  git: { run: (_, world) => world.useGit() },
  save: {
    run(model, world, number) {
      untouched(world.here, () => world.save(...(number % 2 ? [`slot-${number % 3}`] : [])));
      model.saves++;
    },
  },
  load: {
    check: hasSave,
    run(model, world, number) {
      const before = stateOf(world.here);
      world.expectLoads(nth(world, number));
      model.displaced = isDeepStrictEqual(before, stateOf(world.here)) ? null : before;
    },
  },
  undo: {
    check: ({ displaced }) => displaced !== null,
    run(model, { here }) {
      const before = stateOf(here);
      here.quicksave('undo');
      expect(stateOf(here)).toEqual(model.displaced);
      model.displaced = isDeepStrictEqual(before, model.displaced) ? null : before;
    },
  },
  rm: {
    check: hasSave,
    run(model, world, number) {
      untouched(world.here, () => world.remove(nth(world, number)));
      model.saves--;
    },
  },
  gc: { run: (_, { here }) => untouched(here, () => here.quicksave('gc')) },
  export: {
    check: hasSave,
    run(_, world, number) {
      const id = nth(world, number);
      world.expectLoads(id, { project: world.there, name: untouched(world.here, () => world.here.export(id)) });
    },
  },
  sync: {
    check: hasSave,
    run(_, world, number) {
      const [id, { here, there }] = [nth(world, number), world];
      untouched(here, () => here.quicksave('push', id));
      if (number % 3 === 0) here.quicksave('remote', 'prune');
      untouched(there, () => there.quicksave('pull'));
      world.expectLoads(id, { project: there });
    },
  },
};

const commands = [...Object.keys(STEPS), 'edit', 'edit', 'git', 'save', 'load'].map((name) =>
  fc.nat(99).map((number) => ({
    check: STEPS[name].check ?? (() => true),
    run: (model, world) => void STEPS[name].run(model, world, number),
    toString: () => `${name} ${number}`,
  })),
);

test('after any sequence of edits, git, save, load, undo, gc, export and sync, every save loads as it was made', () => {
  const sequences = fc.commands(commands, { maxCommands: IS_FULL_SIZE ? 60 : 30, size: 'max' });
  fc.assert(
    fc.property(fc.nat(), sequences, (seed, sequence) => {
      const real = new World(`model ${seed}`);
      fc.modelRun(() => ({ model: { saves: 0, displaced: null }, real }), sequence);
      real.expectSound();
      real.expectSound(real.there);
      real.expectAllLoad();
    }),
    { seed: SEED, numRuns: Number(process.env.QUICKSAVE_RUNS ?? (IS_FULL_SIZE ? 40 : 2)), endOnFailure: true },
  );
}, 1_800_000);
