import { randomBytes } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { machines, twoClones } from './support/machine.mjs';
import { fleet, folderRemote, loadAs } from './support/remotes.mjs';
import { storeFolder } from './support/store.mjs';

const BASES = '.git/quicksave/state/bases';
const ownRefs = (folder) => folder.git('for-each-ref', 'refs/quicksave');
const has = (folder, commit) => folder.run('git', ['cat-file', '-e', commit]).code === 0;

function prune(folder) {
  folder.write({ '.git/ORIG_HEAD': null, '.git/FETCH_HEAD': null });
  folder.git('reflog', 'expire', '--expire=now', '--all');
  folder.git('gc', '--quiet', '--prune=now');
}

/** What the kept commits take that the repository does not. */
function ownBytes(folder) {
  const bases = join(storeFolder(folder), 'bases');
  return readdirSync(bases, { recursive: true })
    .map((name) => statSync(join(bases, name)))
    .reduce((sum, stats) => sum + (stats.isFile() && stats.nlink === 1 ? stats.size : 0), 0);
}

const onOrigin = ({ origin, here }) => {
  origin.git('checkout', '--quiet', '-b', 'topic');
  const commit = origin.commit({ 'lib.js': 'saved' });
  origin.git('checkout', '--quiet', 'main');
  here.git('fetch', '--quiet');
  here.git('checkout', '--quiet', '--detach', 'origin/topic');
  return commit;
};
const local = ({ here }) => here.git('checkout', '--quiet', '-b', 'topic') || here.commit({ 'lib.js': 'saved' });

test.each([
  ['a reset', local, ({ here }) => here.git('reset', '--quiet', '--hard', 'main')],
  ['an amend', local, ({ here }) => here.write({ 'lib.js': 'other' }).git('commit', '-qa', '--amend', '-m', 'other')],
  [
    "the deletion of origin's branch",
    onOrigin,
    ({ origin, here }) => {
      origin.git('branch', '-D', 'topic');
      here.git('checkout', '--quiet', 'main');
      here.git('fetch', '--quiet', '--prune');
    },
  ],
])('a save outlives %s and `git gc`, with no ref in the repository', (_, make, drop) => {
  const world = twoClones();
  const { here, there } = world;
  const commit = make(world);
  here.write({ 'notes.txt': 'work' }).quicksave('save', 'one');
  drop(world);
  prune(here);
  expect([has(here, commit), ownRefs(here)]).toEqual([false, '']);
  here.quicksave('save', 'two');
  here.quicksave('gc');
  expect(here.quicksave('verify').problems).toEqual([]);
  for (const pair of [
    ['one', 'two'],
    ['two', 'one'],
  ])
    expect(here.cli(['diff', ...pair]).stdout).toContain('lib.js');
  there.quicksave('load', here.export('one'));
  expect([there.read('lib.js'), has(here, commit)]).toEqual(['saved', false]);
  here.quicksave('load', 'one');
  here.write({ '.git/quicksave': null }).git('fsck', '--full');
  expect([here.git('rev-parse', 'HEAD'), here.read('lib.js'), here.read('notes.txt')]).toEqual([
    commit,
    'saved',
    'work',
  ]);
});

test.each([
  ['shallow', (a, origin) => a.clone(origin, 'project', '--depth=1'), ['--depth=1']],
  ['partial', (a, origin) => a.clone(origin, 'project', '--filter=blob:none'), []],
  ['borrowing', (a, origin) => a.clone(origin, 'project', `--reference=${origin.path}`), []],
])('in a %s clone, a save outlives a forced push', (_, clone, depth) => {
  const { a, server } = machines();
  const origin = server.repository({ 'lib.js': 'first' });
  origin.git('config', 'uploadpack.allowFilter', 'true');
  origin.commit({ 'lib.js': 'second' });
  const commit = origin.commit({ 'lib.js': 'saved' });
  const here = clone(a, origin);
  here.quicksave('save', 'one');
  origin.write({ 'lib.js': 'other' }).git('commit', '-qa', '--amend', '-m', 'other');
  here.git('fetch', '--quiet', ...depth);
  here.git('reset', '--quiet', '--hard', 'origin/main');
  for (const folder of [origin, here]) prune(folder);
  here.quicksave('gc');
  here.quicksave('load', 'one');
  here.write({ '.git/quicksave': null }).git('fsck');
  expect([here.git('log', '--format=%H').split('\n')[0], here.read('lib.js')]).toEqual([commit, 'saved']);
});

test('the commits of a submodule and of a nested repository are kept, even when that is deleted', () => {
  const { a, server } = machines();
  const here = a.repository();
  here.git('submodule', '--quiet', 'add', server.repository().path, 'sub');
  here.git('commit', '--quiet', '--message', 'sub');
  const [sub, nested] = [here.inside('sub'), a.repository({ 'n.txt': 'first' }, 'project/nested')];
  const commits = [sub.commit({ 's.txt': 'saved' }), nested.commit({ 'n.txt': 'saved' })];
  here.quicksave('save', 'one');
  expect([ownRefs(sub), ownRefs(nested)]).toEqual(['', '']);
  sub.git('reset', '--quiet', '--hard', 'HEAD~1');
  sub.git('reflog', 'expire', '--expire=now', '--all');
  sub.git('gc', '--quiet', '--prune=now');
  here.write({ nested: null }).quicksave('gc');
  expect([has(sub, commits[0]), here.quicksave('verify').problems]).toEqual([false, []]);
  const elsewhere = a.folder('elsewhere');
  elsewhere.quicksave('load', here.export('one', '--full'));
  here.quicksave('load', 'one');
  for (const top of [here, elsewhere])
    expect(['sub', 'nested'].map((name) => top.inside(name).git('rev-parse', 'HEAD'))).toEqual(commits);
  expect([sub.read('s.txt'), nested.git('show', 'HEAD~1:n.txt')]).toEqual(['saved', 'first']);
});

test('history is not stored again, however often git repacks it, and gc lets go of what no save needs', () => {
  const here = machines().a.repository({ 'big.bin': randomBytes(1_000_000) });
  for (const round of ['1', '2', '3']) {
    here.commit({ round });
    prune(here);
    here.quicksave('save');
    expect(ownBytes(here)).toBeLessThan(10_000);
  }
  here.commit({ 'dropped.bin': randomBytes(500_000) });
  here.quicksave('save', 'dropped');
  here.git('reset', '--quiet', '--hard', 'HEAD~1');
  prune(here);
  here.quicksave('save');
  here.quicksave('gc');
  expect(Math.round(ownBytes(here) / 100_000)).toBe(5);
  here.quicksave('rm', 'dropped');
  here.quicksave('gc');
  expect([ownBytes(here) < 10_000, here.quicksave('verify').ok]).toEqual([true, true]);
});

test('a save file loads where only a save still has the commit that it builds on', () => {
  const world = twoClones();
  const { origin, here, there } = world;
  onOrigin(world);
  here.quicksave('save');
  there.git('fetch', '--quiet');
  there.git('checkout', '--quiet', '--detach', 'origin/topic');
  const commit = there.commit({ 'more.js': 'theirs' });
  const file = there.export();
  origin.git('branch', '-D', 'topic');
  here.git('checkout', '--quiet', 'main');
  here.git('fetch', '--quiet', '--prune');
  prune(here);
  here.quicksave('load', file);
  here.write({ '.git/quicksave': null }).git('fsck', '--full');
  expect([here.git('rev-parse', 'HEAD'), here.read('lib.js')]).toEqual([commit, 'saved']);
});

test("a save that was only pulled outlives the deletion of origin's branch", () => {
  const { origin, join } = fleet(folderRemote(), { flags: ['--no-encrypt'] });
  const [here, there] = [join('laptop'), join('desktop')];
  const commit = onOrigin({ origin, here });
  here.quicksave('push');
  there.git('fetch', '--quiet');
  const [{ load }] = there.quicksave('pull').saves;
  origin.git('branch', '-D', 'topic');
  there.git('fetch', '--quiet', '--prune');
  prune(there);
  there.quicksave('gc');
  loadAs(there, load);
  expect(there.git('rev-parse', 'HEAD')).toBe(commit);
});

test.each(['outer', 'inner'])(
  'old refs move into each store that relies on them, when the %s is used first',
  (first) => {
    const { a } = machines();
    const folders = { outer: a.repository(), inner: a.repository({ 'n.txt': 'first' }, 'project/nested') };
    const all = Object.values(folders);
    const commits = all.map((folder) => folder.commit({ 'lib.js': 'saved' }));
    for (const folder of all) folder.quicksave('save', 'one');
    for (const [index, folder] of all.entries()) {
      folder.write({ [BASES]: null }).git('update-ref', `refs/quicksave/bases/${commits[index]}`, 'HEAD');
      folder.git('reset', '--quiet', '--hard', 'HEAD~1');
      prune(folder);
    }
    folders[first].quicksave('list');
    expect(ownRefs(folders.inner)).toBe('');
    prune(folders.inner);
    folders.outer.quicksave('list');
    prune(folders.outer);
    expect(all.map((folder, index) => has(folder, commits[index]))).toEqual([false, false]);
    expect(folders.inner.quicksave('verify').problems).toEqual([]);
    folders.outer.quicksave('load', 'one');
    expect(all.map((folder) => folder.git('rev-parse', 'HEAD'))).toEqual(commits);
  },
);
