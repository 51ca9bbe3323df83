import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { machines, twoClones } from './support/machine.mjs';
import { fleet, folderRemote, loadAs } from './support/remotes.mjs';
import { sampleOf } from './support/sample.mjs';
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

test.each(
  sampleOf([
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
  ]),
)('a save outlives %s and `git gc`, with no ref in the repository', (_, make, drop) => {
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

test.each(
  sampleOf([
    ['shallow', (a, origin) => a.clone(origin, 'project', '--depth=1'), ['--depth=1']],
    ['partial', (a, origin) => a.clone(origin, 'project', '--filter=blob:none'), []],
    ['borrowing', (a, origin) => a.clone(origin, 'project', `--reference=${origin.path}`), []],
  ]),
)('in a %s clone, a save outlives a forced push', (_, clone, depth) => {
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

test('a save succeeds while git packs and deletes loose objects', async () => {
  const project = machines().a.repository(
    Object.fromEntries(Array.from({ length: 3000 }, (_, at) => [`f${at}`, `${at}\n`])),
  );
  project.git('repack', '--quiet');
  const script = `const { readdirSync, rmSync, existsSync } = require('fs');
    const files = readdirSync('.git/objects', { recursive: true }).filter((name) => /^\\w\\w\\/\\w{38}$/.test(name));
    console.log();
    while (!existsSync('${BASES}'));
    for (const name of files.sort()) {
      rmSync('.git/objects/' + name);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.5);
    }`;
  const pruning = spawn(process.execPath, ['-e', script], { cwd: project.path, timeout: 60_000 });
  const ended = once(pruning, 'exit');
  await once(pruning.stdout, 'data');
  project.quicksave('save');
  await ended;
  expect(project.quicksave('verify').ok).toBe(true);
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

describe('damage to the only copy of a base commit', () => {
  const filesIn = (folder, pattern) => {
    const bases = join(storeFolder(folder), 'bases');
    return readdirSync(bases, { recursive: true }).flatMap((name) => (pattern.test(name) ? join(bases, name) : []));
  };
  const change = (pattern, edit) => (folder) => {
    const [path] = filesIn(folder, pattern).sort((a, b) => statSync(b).size - statSync(a).size);
    const bytes = edit(readFileSync(path));
    rmSync(path);
    if (bytes) writeFileSync(path, bytes);
  };
  const flip = (bytes) => bytes.fill('X', bytes.length >> 1, (bytes.length >> 1) + 4);
  const PACK = /dropped.*\.pack$/;
  const damages = {
    'changed bytes in a pack': change(PACK, flip),
    'a pack that is cut short': change(PACK, (bytes) => bytes.subarray(0, bytes.length >> 1)),
    'a lost pack': change(PACK, () => null),
    'changed bytes in a loose object': change(/objects.\w\w.\w+$/, flip),
    'a lost folder': (folder) => folder.write({ [BASES]: null }),
  };

  /** The slot `lost` builds on a commit that only the store has, and `fine` on one of the repository's. */
  function dropped({ isPacked = true, before = () => undefined } = {}) {
    const remote = folderRemote();
    const { origin, join: joinFleet } = fleet(remote, { flags: ['--no-encrypt'] });
    const here = joinFleet('laptop');
    here.git('checkout', '--quiet', '-b', 'topic');
    const bytes = randomBytes(50_000);
    const commit = here.commit({ 'big.bin': bytes });
    const { id } = here.quicksave('save', 'lost');
    before(here);
    here.git('checkout', '--quiet', 'main');
    here.git('branch', '-D', 'topic');
    here.quicksave('save', 'fine');
    prune(here);
    if (isPacked) here.quicksave('gc');
    const expectMended = () => {
      expect(here.quicksave('verify', '--repair')).toMatchObject({
        ok: true,
        mended: expect.arrayContaining([id]),
        refetched: [],
      });
      expect(filesIn(here, /damaged|-from-/)).toEqual([]);
      here.quicksave('gc');
      here.quicksave('load', 'lost');
      here.write({ '.git/quicksave': null }).git('fsck', '--full');
      expect([here.git('rev-parse', 'HEAD'), readFileSync(here.at('big.bin')).equals(bytes)]).toEqual([commit, true]);
    };
    return { here, origin, remote, joinFleet, id, commit, expectMended };
  }
  const push = (here) => here.quicksave('push');
  const problemsOf = (here) => JSON.parse(here.cli(['verify', '--json']).stdout).problems;

  test.each(sampleOf(Object.keys(damages)))(
    '%s is named by verify and by a load, and mended from the remote',
    (damage) => {
      const { here, id, commit, expectMended } = dropped({ isPacked: !damage.includes('loose'), before: push });
      damages[damage](here);
      expect(problemsOf(here)).toEqual([{ save: id, message: expect.stringContaining(commit) }]);
      if (damage !== 'a lost folder')
        expect(here.failure('load', 'lost')).toMatchObject({ exit: 4, hint: expect.stringContaining('--repair') });
      expect(here.git('branch', '--show-current')).toBe('main');
      expectMended();
    },
  );

  test.each(
    sampleOf([
      ['a lost index', change(/dropped.*\.idx$/, () => null)],
      ['a wiped index', change(/dropped.*\.idx$/, (bytes) => bytes.fill(0))],
      ['a lost HEAD', change(/HEAD$/, () => null)],
    ]),
  )('%s is mended with no remote', (_, damage) => {
    const { here, expectMended } = dropped();
    damage(here);
    expectMended();
  });

  test("it is mended from a later save's history", () => {
    const { here, expectMended } = dropped({
      before: (here) => {
        here.commit({ 'more.js': 'more' });
        here.quicksave('save', 'later');
        here.quicksave('push', 'later');
      },
    });
    damages['a lost pack'](here);
    expectMended();
  });

  test.each([true, false])(
    'a `git fetch` mends it, and `rm` is not advised while a remote is away, packed: %s',
    (isPacked) => {
      const { here, origin, remote, commit } = dropped({
        isPacked,
        before: (here) => {
          here.git('push', '--quiet', 'origin', 'topic:refs/kept/topic');
          push(here);
        },
      });
      damages[`changed bytes in a ${isPacked ? 'pack' : 'loose object'}`](here);
      renameSync(remote.url, `${remote.url}-away`);
      const { code, stdout } = here.cli(['verify', '--repair']);
      expect([code, stdout.includes('git fetch'), stdout.includes('quicksave rm')]).toEqual([4, true, false]);
      here.git('fetch', '--quiet', origin.path, commit);
      here.quicksave('verify', '--repair');
      prune(here);
      expect(problemsOf(here)).toEqual([]);
      here.quicksave('load', 'lost');
    },
  );

  test("a push does not put it in the place of the remote's sound copy", () => {
    const { here, expectMended } = dropped({ before: push });
    damages['changed bytes in a pack'](here);
    expect(here.quicksave('push', '--resend').warnings).toEqual([expect.stringContaining('--repair')]);
    expectMended();
  });

  test('a pulled save still loads, and is mended, by the commits that came with it', () => {
    const { joinFleet, commit } = dropped({ before: push });
    const there = joinFleet('desktop');
    there.quicksave('pull');
    for (const mend of [
      ['load', 'lost'],
      ['verify', '--repair'],
    ]) {
      there.quicksave('load', 'lost');
      there.git('checkout', '--quiet', 'main');
      there.git('branch', '-D', 'topic');
      there.quicksave('save');
      prune(there);
      there.quicksave('gc');
      damages['changed bytes in a pack'](there);
      expect(problemsOf(there)[0].message).toContain(commit);
      there.quicksave(...mend);
      expect(problemsOf(there)).toEqual([]);
    }
  });

  test.each(['sha1', 'sha256'])('that of a deleted nested %s repository is found and mended', (format) => {
    const here = fleet(folderRemote(), { flags: ['--no-encrypt'] }).join('laptop');
    here.git('init', '--quiet', `--object-format=${format}`, 'nested');
    const nested = here.inside('nested');
    nested.commit({ 'old.bin': randomBytes(50_000) });
    const commit = nested.commit({ 'old.bin': null, 'n.txt': 'saved' });
    here.quicksave('save', 'lost');
    push(here);
    here.write({ nested: null }).quicksave('gc');
    damages['changed bytes in a pack'](here);
    expect(problemsOf(here)).toMatchObject([{ message: expect.stringContaining(`${commit} in nested`) }]);
    here.quicksave('verify', '--repair');
    here.quicksave('load', 'lost');
    nested.git('fsck', '--full');
    expect(nested.git('rev-parse', 'HEAD')).toBe(commit);
  });
});
