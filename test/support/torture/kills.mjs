import { expect, test } from 'vitest';
import { Killer } from './killer.mjs';
import { TRIALS } from './trials.mjs';
import { IS_FULL_SIZE, World } from './world.mjs';

/** 25 worlds, of five kills for each of eight commands, make 1,000. */
const [WORLDS, KILLS_OF_A_KIND] = IS_FULL_SIZE ? [25, 5] : [1, 1];

/** Kills a command of each kind in the list, in random order. One that finishes first does not count. */
export async function killEach(world, kinds, killer) {
  const left = [...kinds];
  while (left.length > 0) {
    const [at, before] = [world.random.integer(0, left.length - 1), killer.kills];
    world.work();
    await TRIALS[left[at]](world, (project, args) => killer.run(project, args, world.random));
    if (killer.kills > before) left.splice(at, 1);
  }
  world.expectAllLoad();
}

export function testKills(commands) {
  const [killer, kinds] = [new Killer(), commands.flatMap((kind) => Array(KILLS_OF_A_KIND).fill(kind))];
  test.each(Array.from({ length: WORLDS }, (_, number) => number))(
    `world %i loses nothing to ${kinds.length} kills`,
    async (number) => {
      const before = killer.kills;
      await killEach(new World(`${commands} ${number}`), kinds, killer);
      expect(killer.kills - before).toBe(kinds.length);
    },
    900_000,
  );
}
