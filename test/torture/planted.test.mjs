import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { CLI, scratch } from '../support/machine.mjs';
import { Killer } from '../support/torture/killer.mjs';
import { killEach } from '../support/torture/kills.mjs';
import { IS_FULL_SIZE, World } from '../support/torture/world.mjs';

/** A copy of the build in which one statement is wrong. */
function withBug(right, wrong) {
  const dist = join(scratch(), 'dist');
  cpSync(dirname(CLI), dist, { recursive: true, filter: (path) => !path.endsWith('/types') });
  symlinkSync(join(CLI, '../../node_modules'), join(dist, '../node_modules'));
  const bundles = readdirSync(dist, { recursive: true }).filter((name) => name.endsWith('.cjs'));
  const texts = bundles.map((name) => [join(dist, name), readFileSync(join(dist, name), 'utf8')]);
  expect(texts.some(([, text]) => text.includes(right))).toBe(true);
  for (const [path, text] of texts) writeFileSync(path, text.replaceAll(right, wrong));
  return new Killer(join(dist, 'cli.cjs'));
}

const BUGS = [
  ['a load that keeps no plan', 'load', 'INSERT OR REPLACE INTO pending_loads VALUES (?, ?)', 'SELECT ?, ?'],
  ['a gc that deletes too much', 'gc', 'DELETE FROM chunks WHERE hash = ?', 'DELETE FROM chunks WHERE hash >= ?'],
  ['a migration outside a transaction', 'migration', 'this.exec(begin);', 'return work();'],
];

test.each(IS_FULL_SIZE ? BUGS : BUGS.slice(1, 2))(
  'the harness catches %s',
  async (name, kind, right, wrong) => {
    const [world, buggy] = [new World(name), withBug(right, wrong)];
    await expect(killEach(world, Array(60).fill(kind), buggy)).rejects.toMatchObject({ name: 'AssertionError' });
  },
  900_000,
);
