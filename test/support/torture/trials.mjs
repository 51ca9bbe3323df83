// What must hold after each command has been cut short. `disturb` runs a command, and says whether it was.
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { machines } from '../machine.mjs';
import { stateOf } from './world.mjs';

const FIXTURES = fileURLToPath(new URL('../../fixtures', import.meta.url));

/** The files are wholly as they were or wholly as asked, and `undo` brings the first back. */
async function moving(world, disturb, args, target) {
  const { here } = world;
  const before = stateOf(here);
  const wasCut = await disturb(here, args);
  world.expectSound();
  if (wasCut && isDeepStrictEqual(stateOf(here), before)) return;
  expect(stateOf(here)).toEqual(target);
  if (!isDeepStrictEqual(before, target)) here.quicksave('undo');
  expect(stateOf(here)).toEqual(before);
}

/** Runs a command that must leave the project's files alone. */
async function inPlace(world, disturb, args, project = world.here) {
  const before = stateOf(project);
  const wasCut = await disturb(project, args);
  world.expectSound(project);
  expect(stateOf(project)).toEqual(before);
  return wasCut;
}

const olderStores = new Map();

/** A clone with a frozen store in it, and what that store lists once it has been migrated in peace. */
function olderStore(version) {
  const { a, b } = machines();
  a.folder().quicksave('load', `${FIXTURES}/${version}/task.qsave`);
  const isRepository = existsSync(a.folder().at('.git'));
  const [project, state] = isRepository
    ? [b.clone(a.folder()), '.git/quicksave/state']
    : [b.folder(), '.quicksave/state'];
  const reset = () =>
    project.write({
      [state]: null,
      [`${state}/runtime.db`]: gunzipSync(readFileSync(`${FIXTURES}/${version}/runtime.db.gz`)),
    });
  if (!olderStores.has(version)) olderStores.set(version, reset().quicksave('list'));
  return { project: reset(), saves: olderStores.get(version) };
}

export const TRIALS = {
  async save(world, disturb) {
    const slot = `slot-${world.random.hex(4)}`;
    const wasCut = await inPlace(world, disturb, [...world.saveCommand, slot]);
    const made = world.here.quicksave('list').find((save) => save.slot === slot);
    if (made || !wasCut) world.promised.set(made.id, world.present());
  },

  load(world, disturb) {
    const id = world.anySave();
    world.edit();
    return moving(world, disturb, ['load', id], world.promised.get(id).state);
  },

  undo(world, disturb) {
    const id = world.anySave();
    world.here.write({ 'unsaved.txt': world.text(5) });
    const displaced = stateOf(world.here);
    world.expectLoads(id);
    world.edit();
    return moving(world, disturb, ['undo'], displaced);
  },

  async gc(world, disturb) {
    const doomed = world.save();
    world.work();
    world.save();
    world.remove(world.chance(50) ? doomed : world.anySave());
    await inPlace(world, disturb, ['gc']);
  },

  async export(world, disturb) {
    const [id, folder] = [world.save(), world.here.machine.folder('exports')];
    const file = folder.at('task.qsave');
    const wasCut = await inPlace(world, disturb, ['export', id, '-o', file]);
    if (!wasCut || existsSync(file)) world.expectLoads(id, { project: world.there, name: file });
    for (const name of readdirSync(folder.path)) rmSync(folder.at(name));
  },

  async push(world, disturb) {
    const id = world.save(`slot-${world.random.hex(4)}`);
    const wasCut = await inPlace(world, disturb, ['push', id]);
    expect(world.there.quicksave('pull').problems).toEqual([]);
    if (wasCut) {
      world.here.quicksave('push', id);
      world.there.quicksave('pull');
    }
    world.expectLoads(id, { project: world.there });
  },

  async pull(world, disturb) {
    const id = world.save(`slot-${world.random.hex(4)}`);
    world.here.quicksave('push', id);
    if (await inPlace(world, disturb, ['pull'], world.there)) world.there.quicksave('pull');
    world.expectLoads(id, { project: world.there });
  },

  async migration(world, disturb) {
    const { project, saves } = olderStore(world.random.pick(['v1', 'v2', 'v3', 'v4']));
    await disturb(project, ['list']);
    expect(JSON.parse(project.warm(['verify']).stdout)).toEqual({ ok: true, problems: [], saves: saves.length });
    expect(project.quicksave('list')).toEqual(saves);
    project.quicksave('load', saves[0].id, '--replace');
    project.machine.destroy();
  },
};
