// Bytes of the store are flipped, wiped or cut off.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sql, storeFolder } from '../support/store.mjs';
import { IS_FULL_SIZE, stateOf, World } from '../support/torture/world.mjs';

const [WORLDS, DAMAGES] = IS_FULL_SIZE ? [8, 25] : [1, 3];
const PAGE = 4096;

/** Half of the damage falls where the saves are. Gives whether it did. */
function spoil(bytes, pages, random) {
  const holdsSaves = ({ name, pagetype }) =>
    name === 'links' || (/^(chunks|saves)$/.test(name) && pagetype !== 'internal');
  const isOfSaves = random.pick([true, false]);
  const page = random.pick(pages.filter((one) => holdsSaves(one) === isOfSaves && (one.ncell > 0 || one.payload > 0)));
  const start = (page.pageno - 1) * PAGE;
  const used = [...bytes.subarray(start, start + PAGE).entries()].filter(([, byte]) => byte !== 0);
  const kind = random.pick(['flip', 'flip', 'flip', 'flip', 'flip', 'wipe', 'wipe', 'cut']);
  const at = start + random.pick(used)[0];
  if (kind === 'flip') bytes[at] ^= 1 << random.integer(0, 7);
  if (kind === 'wipe') bytes.fill(0, start, start + PAGE);
  return {
    bytes: kind === 'cut' ? bytes.subarray(0, at) : bytes,
    mayCostSaves: isOfSaves || kind === 'cut',
    mayCostRows: kind === 'cut' || page.name === 'sqlite_schema',
    mayRaiseVersion: page.name === 'schema_versions' || (at >= 60 && at < 64),
    what: `${kind} at ${at}, in ${page.pagetype} page ${page.pageno} of ${page.name}`,
  };
}

function verdictOf(project, ...flags) {
  const { code, stdout, stderr } = project.warm(['verify', ...flags]);
  const verdict = JSON.parse(stdout);
  expect(code, stderr).toBe(verdict.ok ? 0 : 4);
  expect(verdict.problems, stderr).toBeDefined();
  return { ...verdict, named: new Set(verdict.problems.map(({ save }) => save)) };
}

function expectExact(world, named, ids) {
  for (const id of ids) {
    const { exit = 0 } = world.here.failure('load', id, '--dry-run', '--replace');
    expect(exit, `the load of ${id}`).toBe(named.has(id) ? 4 : 0);
  }
}

const sparedRows = (project) =>
  ['memory_entries', 'memory_revisions', 'effects', 'queue'].map((table) => sql(project, `SELECT * FROM ${table}`));

function checkDamage(world, { mayCostSaves, mayCostRows, mayRaiseVersion }, pushed, rows) {
  const { here, promised } = world;
  const before = stateOf(here);
  // A version number that has grown cannot be told from a newer build's, whose store must be left alone.
  if (mayRaiseVersion && here.failure('list').code === 'too-new') return true;
  const found = verdictOf(here);
  if (!found.named.has(null)) expectExact(world, found.named, promised.keys());

  const { named, incompleteTables } = verdictOf(here, '--repair');
  expect(stateOf(here)).toEqual(before);
  expect(named).not.toContain(null);
  if (!mayCostRows || incompleteTables.length === 0) expect(sparedRows(here)).toEqual(rows);
  const listed = here.quicksave('list').map(({ id }) => id);
  const lost = [...promised.keys()].filter((id) => !listed.includes(id) && !named.has(id));
  if (lost.length > 0) expect(incompleteTables).toContain('saves');
  if (!mayCostSaves) expect([...named, ...lost]).toEqual([]);
  if (!incompleteTables.includes('remotes')) expect([...named, ...lost]).not.toContain(pushed);
  expectExact(world, named, listed);
  for (const id of promised.keys()) if (!named.has(id) && !lost.includes(id)) world.expectLoads(id);
  const { id } = here.quicksave(...world.saveCommand);
  expect(verdictOf(here).named).not.toContain(id);
  return !found.ok;
}

test.each(Array.from({ length: WORLDS }, (_, number) => number))(
  `world %i names exactly what ${DAMAGES} kinds of damage cost, and repairs the rest`,
  (number) => {
    const world = new World(`flips ${number}`);
    const { here, random } = world;
    const saves = ['first', 'second', 'third'].map((slot) => {
      world.work();
      return world.save(slot);
    });
    here.quicksave('push', saves[1]);
    here.quicksave('memory', 'add', 'Tea is brewed for three minutes');
    here.quicksave('queue', 'add', 'Pick the quinces');
    here.cli(['once', 'order', '--', 'echo', 'sent']);
    world.expectLoads(saves[0]);
    const rows = sparedRows(here);
    const pages = sql(here, 'SELECT name, pageno, pagetype, ncell, payload FROM dbstat');
    const [path, template] = [here.machine.path, `${here.machine.path}-template`];
    here.run('cp', ['-a', path, template]);
    let noticed = 0;
    for (let round = 0; round < DAMAGES; round++) {
      const store = join(storeFolder(here), 'runtime.db');
      const damage = spoil(readFileSync(store), pages, random);
      writeFileSync(store, damage.bytes);
      try {
        noticed += Number(checkDamage(world, damage, saves[1], rows));
      } catch (error) {
        throw new Error(`After a ${damage.what}`, { cause: error });
      }
      here.run('sh', ['-c', 'rm -rf "$1" && cp -a "$2" "$1"', 'sh', path, template], { cwd: '/' });
    }
    expect(noticed).toBeGreaterThan(0);
  },
  900_000,
);
