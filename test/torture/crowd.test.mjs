import { expect, test } from 'vitest';
import { launch } from '../support/remotes.mjs';
import { IS_FULL_SIZE, stateOf, World } from '../support/torture/world.mjs';

const [WRITERS, ROUNDS] = IS_FULL_SIZE ? [16, 10] : [4, 2];

async function succeed(project, ...args) {
  const { code, stdout, stderr } = await launch(project, [...args, '--json']);
  expect(code, `${args.join(' ')}: ${stderr}`).toBe(0);
  return JSON.parse(stdout);
}

test(`${WRITERS} writers, beside gc and a load, lose nothing`, async () => {
  const world = new World('crowd');
  const { here, random } = world;
  const saves = [1, 2].map(() => {
    world.work();
    return world.save();
  });
  const worktrees = Array.from({ length: WRITERS + 1 }, (_, number) => {
    const worktree = here.machine.folder(`worktree-${number}`);
    here.git('worktree', 'add', '--quiet', '--detach', worktree.path);
    return worktree;
  });
  // They share a few contents, so that a save often counts on what `gc` is about to take.
  const shared = [1, 2, 3].map(() => world.text(3000));
  const kept = [];
  const write = async (worktree) => {
    for (let round = 0; round < ROUNDS; round++) {
      worktree.write({ 'own.txt': world.text(50), 'shared.txt': random.pick(shared) + round });
      const state = stateOf(worktree);
      const { id } = await succeed(worktree, 'save');
      if (round % 2 === 0) await succeed(worktree, 'rm', id);
      else kept.push({ worktree, id, state });
    }
  };

  let isWriting = true;
  const meanwhile = async (act) => {
    do await act();
    while (isWriting);
  };
  const load = async () => {
    const id = random.pick(saves);
    await succeed(here, 'load', id);
    expect(stateOf(here)).toEqual(world.promised.get(id).state);
  };
  const writing = Promise.all(worktrees.slice(1).map(write)).finally(() => {
    isWriting = false;
  });
  await Promise.all([writing, meanwhile(() => succeed(worktrees[0], 'gc')), meanwhile(load)]);

  world.expectSound();
  expect(kept).toHaveLength((WRITERS * ROUNDS) / 2);
  for (const { worktree, id, state } of kept) {
    worktree.quicksave('load', id);
    expect(stateOf(worktree)).toEqual(state);
  }
}, 900_000);
