import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { CLI, machines, twoClones } from './support/machine.mjs';
import { sql } from './support/store.mjs';
import { Transcript } from './support/transcript.mjs';

const projects = [
  ['a repository', (files) => machines().a.repository(files)],
  ['a plain folder', (files) => machines().a.folder().write(files)],
];

describe.each(projects)('in %s, a load destroys no work', (_, projectWith) => {
  test('that is ignored now, though the save brings older rules back', () => {
    const here = projectWith({ '.gitignore': '*.log\n' });
    here.quicksave('save');
    here.write({ '.gitignore': '*.log\ndata/\n', 'data/x.csv': 'rows\n' }).quicksave('load');
    expect([here.read('.gitignore'), here.read('data/x.csv')]).toEqual(['*.log\n', 'rows\n']);
    here.quicksave('undo');
    expect([here.read('.gitignore'), here.read('data/x.csv')]).toEqual(['*.log\ndata/\n', 'rows\n']);
  });

  test('that was ignored then', () => {
    const here = projectWith({ 'sub/.gitignore': '\ufeff# results\r\nout/\r\n' }).write({ 'sub/out/x.csv': 'rows\n' });
    here.quicksave('save');
    here.write({ 'sub/.gitignore': '' }).quicksave('load');
    expect(here.read('sub/out/x.csv')).toBe('rows\n');
  });

  test('that a script wrote: it is previewed, and undo brings it back', () => {
    const here = projectWith({ 'a.txt': 'a\n' });
    here.quicksave('save');
    here.write({ 'out/result.jsonl': '{}\n' });
    expect(here.quicksave('load', '--dry-run').changes).toEqual([{ path: 'out/result.jsonl', change: 'deleted' }]);
    expect([here.read('out/result.jsonl'), here.quicksave('list').length]).toEqual(['{}\n', 1]);
    here.quicksave('load');
    expect(existsSync(here.at('out'))).toBe(false);
    here.quicksave('undo');
    expect(here.read('out/result.jsonl')).toBe('{}\n');
  });

  test('in an ignored file that it overwrites', () => {
    const here = projectWith({ 'a.txt': 'a\n' }).write({ 'notes.txt': 'saved\n' });
    here.quicksave('save');
    here.write({ '.gitignore': 'notes.txt\n', 'notes.txt': 'since\n' }).quicksave('load');
    expect(here.read('notes.txt')).toBe('saved\n');
    here.quicksave('undo');
    expect(here.read('notes.txt')).toBe('since\n');
  });

  test('in an ignored file inside a folder that must become a file', () => {
    const here = projectWith({ '.gitignore': '*.log\n', build: 'a script\n' });
    here.quicksave('save');
    const files = here.write({ build: null, 'build/run.log': 'log\n', 'new.txt': '' }).files();
    expect(here.failure('load')).toMatchObject({ exit: 3, paths: ['build/run.log'] });
    expect(here.files()).toEqual(files);
  });

  test('in files too large to save', () => {
    const here = projectWith({ 'a.txt': 'small\n' }).write({ 'a.txt': 'edited\n' });
    const env = { QUICKSAVE_MAX_FILE_MB: '0.01' };
    here.quicksave('save');
    const large = 'x'.repeat(20_000);
    expect(here.write({ 'a.txt': large, 'large.bin': large }).cli(['load'], { env }).stdout).toContain(
      'large.bin was left as it is',
    );
    expect([here.read('a.txt'), here.read('large.bin')]).toEqual(['edited\n', large]);
    here.cli(['undo'], { env });
    expect(here.read('a.txt')).toBe(large);
  });

  test('when stored content is gone, and a fresh save does not build on the loss', () => {
    const here = projectWith({ 'a.txt': 'a\n' }).write({ 'a.txt': 'saved\n' });
    const { id } = here.quicksave('save');
    sql(here, "UPDATE chunks SET data = x'00' WHERE size = 6");
    here.write({ 'a.txt': 'edited\n', 'b.txt': 'b\n' });
    expect(here.failure('load')).toMatchObject({ exit: 4, message: expect.stringContaining(id.slice(0, 8)) });
    expect(here.files()).toEqual({ 'a.txt': '644 edited\n', 'b.txt': '644 b\n' });

    here.write({ 'a.txt': 'saved\n' }).quicksave('save');
    expect(here.quicksave('verify').ok).toBe(true);
  });
});

test('edits by another session are pointed out', () => {
  const here = machines().a.repository();
  new Transcript(here).turn('Work on the front end');
  const { id } = here.quicksave('save');
  const other = new Transcript(here)
    .user('Work on the back end')
    .call('Write', { file_path: here.at('backend/api.js') }, 'ok');
  here.write({ 'backend/api.js': 'theirs\n', 'frontend/page.js': 'mine\n' });
  expect(here.quicksave('load', id, '--dry-run').warnings).toEqual([
    `This load also takes back edits by another session (${other.id.slice(0, 8)}): backend/api.js.`,
  ]);

  expect(here.inside('frontend').quicksave('load', id, '--path', '.')).toMatchObject({
    changes: [{ path: 'frontend/page.js' }],
    session: null,
  });
  expect([here.read('backend/api.js'), here.read('frontend/page.js')]).toEqual(['theirs\n', null]);
  expect(here.failure('load', '--path', 'typo.js')).toMatchObject({
    exit: 1,
    message: expect.stringContaining('typo.js'),
  });
  expect(here.failure('load', '--path', '../outside').exit).toBe(2);
});

test('--only loads one half', () => {
  const { here, there } = twoClones();
  const { id } = new Transcript(here).turn('Hello');
  const file = here.write({ 'new.txt': 'new\n' }).export();
  expect(there.quicksave('load', file, '--only', 'conversation').session.id).toBe(id);
  expect(there.read('new.txt')).toBe(null);
  there.machine.home.write({ '.claude': null });
  expect(there.quicksave('load', file, '--only', 'files')).toMatchObject({ session: null, resume: [] });
  expect([there.read('new.txt'), existsSync(there.machine.home.at('.claude'))]).toEqual(['new\n', false]);
});

test('files stay put if the conversation cannot be written', () => {
  const { here, there } = twoClones();
  new Transcript(here).turn('Hello');
  there.machine.home.write({ '.claude/projects': 'not a folder' });
  expect(there.failure('load', here.write({ 'new.txt': 'new\n' }).export()).exit).toBe(1);
  expect(Object.keys(there.files())).toEqual(['README.md']);
});

test('files are put back if one of them cannot be written', () => {
  const here = machines()
    .a.repository()
    .write({ 'a.txt': 'saved\n', 'z.bin': Buffer.alloc(3 * 2 ** 20) });
  here.quicksave('save');
  const files = here.write({ 'a.txt': 'later\n', 'b.txt': 'later\n', 'z.bin': null }).files();
  // The shell's limit on file size stands in for a full disk.
  const { code, stderr } = here.run('bash', [
    '-c',
    `trap '' XFSZ; ulimit -f 1024; exec "$@"`,
    'bash',
    process.execPath,
    CLI,
    'load',
  ]);
  expect([code, stderr]).toEqual([1, expect.stringContaining('Your files are as they were')]);
  expect(here.files()).toEqual(files);
});

test('exact modes come back, and a file from a commit keeps the permissions that it has', () => {
  const here = machines()
    .a.repository({ 'a.txt': 'a\n' })
    .write({ 'private.txt': { text: 'p', mode: 0o600 } });
  here.quicksave('save');
  here.write({ 'private.txt': null, 'a.txt': { text: 'edited', mode: 0o640 } }).quicksave('load');
  expect(here.files()).toEqual({ 'a.txt': '640 a\n', 'private.txt': '600 p' });
});

describe('a save from elsewhere', () => {
  function diverged() {
    const { here, there } = twoClones({ 'both.txt': '1\n2\n3\n', 'doomed.txt': 'base\n', 'image.bin': '\0base' });
    there.quicksave('load', here.write({ 'shared.txt': 'shared\n' }).export());
    return { here, there };
  }

  test('replaces uncommitted work that one of its ancestors holds', () => {
    const { here, there } = diverged();
    here.quicksave('load', there.write({ 'shared.txt': 'improved\n' }).export());
    expect(here.state()).toEqual(there.state());
  });

  test('is refused over other work, staged work too, and --replace can be undone', () => {
    const { here, there } = diverged();
    here.write({ 'both.txt': 'only staged\n' }).git('add', 'both.txt');
    const state = here.write({ 'both.txt': '1\n2\n3\n', 'doomed.txt': null }).state();
    const file = there.write({ 'theirs.txt': '' }).export();
    expect(here.failure('load', file)).toMatchObject({
      exit: 3,
      paths: ['both.txt', 'doomed.txt'],
      hint: expect.stringMatching(/--merge.*--worktree.*--replace/),
    });
    expect([here.state(), here.quicksave('list').length]).toEqual([state, 1]);
    here.quicksave('load', file, '--replace');
    expect(here.state()).toEqual(there.state());
    here.quicksave('undo');
    expect(here.state()).toEqual(state);
  });

  test('does not delete what was withheld from it on the way out', () => {
    const { here, there } = twoClones({ 'config.js': 'key = ""\n' });
    const secrets = { '.env': 'API_KEY=k3y-f0r-th3-t3st\n', 'config.js': 'key = "k3y-f0r-th3-t3st"\n' };
    there.quicksave('load', here.write(secrets).export());
    there.write({ 'theirs.txt': '' }).quicksave('save');
    here.quicksave('load', there.export());
    expect([here.read('.env'), here.read('config.js'), here.read('theirs.txt')]).toEqual([
      ...Object.values(secrets),
      '',
    ]);
  });

  test('merges with conflicts by keeping both sides', () => {
    const { here, there } = diverged();
    here.write({ 'both.txt': '1\nours\n3\n', 'doomed.txt': 'edited\n', 'image.bin': '\0ours' });
    const file = there.write({ 'both.txt': '1\ntheirs\n3\n', 'doomed.txt': null, 'image.bin': '\0theirs' }).export();
    const { code, stdout } = here.cli(['load', file, '--merge', '--json']);
    const { conflicts, save, safety } = JSON.parse(stdout);
    expect([code, conflicts, save.parents]).toEqual([
      3,
      ['both.txt', 'doomed.txt', 'image.bin'],
      [safety, there.quicksave('show').id],
    ]);
    expect(here.read('both.txt')).toBe('1\n<<<<<<< here\nours\n=======\ntheirs\n>>>>>>> save\n3\n');
    expect(
      ['doomed.txt', 'image.bin', `image.bin.from-save-${save.parents[1].slice(0, 8)}`].map((name) => here.read(name)),
    ).toEqual(['edited\n', '\0ours', '\0theirs']);
  });

  test('merges by fast-forwarding to its commits and index, once only', () => {
    const { here, there } = diverged();
    const commit = there.commit({ 'shared.txt': 'committed\n' });
    there.write({ 'staged.txt': 'staged\n' }).git('add', 'staged.txt');
    here.write({ 'mine.txt': 'mine\n' }).git('add', 'mine.txt');
    const file = there.export();
    here.quicksave('load', file, '--merge');
    expect([here.git('rev-parse', 'main'), here.git('status', '--porcelain')]).toEqual([
      commit,
      'A  mine.txt\nA  staged.txt',
    ]);
    const saves = here.quicksave('list');
    here.quicksave('load', file, '--merge');
    expect(here.quicksave('list')).toEqual(saves);
  });

  test('merges when both sides have committed, losing neither', () => {
    const { here, there } = diverged();
    const [ours, theirs] = [here.commit({ 'ours.txt': 'ours\n' }), there.commit({ 'theirs.txt': 'theirs\n' })];
    here.quicksave('load', there.export(), '--merge');
    expect([here.git('rev-parse', 'HEAD'), here.read('ours.txt'), here.read('theirs.txt')]).toEqual([
      ours,
      'ours\n',
      'theirs\n',
    ]);
    expect(here.git('branch', '--contains', theirs)).toContain('quicksave/main-');
  });

  test.each([
    ['a repository', twoClones],
    ['a plain folder', () => ({ here: machines().a.folder(), there: machines().b.folder() })],
  ])('loads beside %s with --worktree', (_, make) => {
    const { here, there } = make();
    const { id } = new Transcript(there).turn('Hello');
    const [file, files] = [
      there.write({ 'theirs.txt': 'theirs\n' }).export(),
      here.write({ 'mine.txt': 'mine\n' }).files(),
    ];
    here.quicksave('load', file, '--worktree', '../beside', '--dry-run');
    expect(existsSync(here.at('../beside'))).toBe(false);
    const loaded = here.quicksave('load', file, '--worktree', '../beside');
    const beside = here.machine.folder('beside');
    expect([beside.files(), here.files(), loaded.resumeIn]).toEqual([there.files(), files, beside.path]);
    expect(beside.quicksave('sessions')).toMatchObject([{ id, live: true }]);
    expect(here.failure('load', file, '--worktree', '../beside').exit).toBe(3);
  });

  test('loaded twice, duplicates nothing, even from inside the project', () => {
    const { here, there } = twoClones();
    new Transcript(here).turn('Hello');
    here.write({ 'large.bin': randomBytes(3 * 2 ** 20) }).quicksave('save', 'named');
    writeFileSync(there.at('carried.dat'), readFileSync(here.export()));
    const first = there.quicksave('load', 'carried.dat');
    const everything = () => [
      there.quicksave('list'),
      there.machine.home.files(),
      there.git('for-each-ref'),
      there.git('count-objects', '-v'),
    ];
    const before = everything();
    expect(there.quicksave('load', 'carried.dat')).toMatchObject({
      save: { slot: 'named' },
      resume: first.resume,
      safety: null,
    });
    expect(everything()).toEqual(before);
    expect(statSync(there.at('carried.dat')).size).toBeGreaterThan(2 ** 20);
  });

  test('never takes the place of the exact save that it was made from', () => {
    const here = machines().a.repository().write({ '.env': 'PASSWORD=exact-value\n' });
    const file = here.export();
    expect(here.write({ '.env': null }).quicksave('load', file)).toMatchObject({
      save: { imported: false },
      missing: [],
    });
    expect(here.read('.env')).toBe('PASSWORD=exact-value\n');
  });

  test('does not take a name that means another save here', () => {
    const { here, there } = twoClones();
    const mine = there.quicksave('save', 'wip');
    here.quicksave('save', 'wip');
    expect(there.quicksave('load', here.export()).save.slot).toBe(null);
    expect(there.quicksave('show', 'wip').id).toBe(mine.id);
  });
});

describe('a file that was withheld on the way out', () => {
  const [base, withSecret] = ['1\n2\n3\n4\n5\n', '1\n2\n3\n4\n5\nkey = "k3y-f0r-th3-t3st"\n'];

  test.each([
    ['edited', (there) => there.write({ 'config.js': base.replace('1', 'theirs') })],
    ['committed to', (there) => there.commit({ 'config.js': base.replace('1', 'theirs') })],
  ])('and %s on the other side is a conflict, which a merge settles', (_, change) => {
    const { here, there } = twoClones({ 'config.js': base });
    there.quicksave('load', here.write({ '.env': 'API_KEY=k3y-f0r-th3-t3st\n', 'config.js': withSecret }).export());
    change(there);
    there.quicksave('save');
    const file = there.write({ 'later.txt': '' }).export();
    expect(here.failure('load', file)).toMatchObject({ exit: 3, paths: ['config.js'] });
    here.quicksave('load', file, '--merge');
    expect(here.read('config.js')).toBe(withSecret.replace('1', 'theirs'));

    here.write({ 'config.js': 'no secret now\n' });
    there.quicksave('load', here.export());
    here.quicksave('load', there.write({ 'config.js': 'and onward\n' }).export());
    expect([here.read('config.js'), here.read('.env')]).toEqual(['and onward\n', 'API_KEY=k3y-f0r-th3-t3st\n']);
  });

  test('with its layer is protected in the same way', () => {
    const { here, there } = twoClones();
    there.quicksave('load', here.write({ 'CLAUDE.md': 'mine\n' }).export('--layers', 'workspace'));
    expect(here.failure('load', there.write({ 'CLAUDE.md': 'theirs\n' }).export())).toMatchObject({
      exit: 3,
      paths: ['CLAUDE.md'],
    });
  });
});

test('a file that the other machine ignores is pointed out there, and not deleted here', () => {
  const { here, there } = twoClones();
  there.machine.home.write({ '.config/git/ignore': 'notes.md\n' });
  expect(there.quicksave('load', here.write({ 'notes.md': 'mine\n' }).export()).warnings).toEqual([
    expect.stringContaining('Git ignores notes.md'),
  ]);
  here.quicksave('load', there.write({ 'theirs.txt': '' }).export());
  expect(here.read('notes.md')).toBe('mine\n');
});

test('changes that were discarded here are pointed out when a save brings them back', () => {
  const { here, there } = twoClones();
  there.quicksave('load', here.write({ 'draft.txt': 'draft\n' }).export());
  const file = there.write({ 'theirs.txt': '' }).export();
  expect(here.write({ 'draft.txt': null }).quicksave('load', file, '--dry-run').warnings).toEqual([
    expect.stringContaining('discarded here: draft.txt'),
  ]);
  here.quicksave('load', file, '--merge');
  expect([here.read('draft.txt'), here.read('theirs.txt')]).toEqual([null, '']);
});

describe('undo', () => {
  function withTwoVersions() {
    const here = machines().a.repository();
    const transcript = new Transcript(here).turn('One');
    here.write({ 'a.txt': 'one', 'b.txt': 'one' }).quicksave('save', 'one');
    transcript.turn('Two');
    return { here: here.write({ 'a.txt': 'two', 'b.txt': 'two' }), transcript };
  }

  test('touches no more than its load did', () => {
    const { here, transcript } = withTwoVersions();
    here.quicksave('load', 'one', '--only', 'conversation');
    expect(here.write({ 'new.txt': '' }).quicksave('undo')).toMatchObject({
      changes: [],
      session: { id: transcript.id },
    });
    here.quicksave('load', 'one', '--path', 'a.txt');
    here.write({ 'b.txt': 'three' }).quicksave('undo');
    expect(['a.txt', 'b.txt', 'new.txt'].map((name) => here.read(name))).toEqual(['two', 'three', '']);
  });

  test('survives a repeat of its load, and never reaches back past another', () => {
    const { here } = withTwoVersions();
    for (const command of [['load', 'one'], ['load', 'one'], ['undo']]) here.quicksave(...command);
    expect(here.read('a.txt')).toBe('two');
    for (const command of ['save', 'load']) here.quicksave(command, 'two');
    expect(here.failure('undo')).toMatchObject({ exit: 1, message: expect.stringContaining('nothing to undo') });
  });

  test('is not offered after a load into another worktree', () => {
    expect(withTwoVersions().here.cli(['load', 'one', '--worktree', '../side']).stdout).toMatch(/^Loaded(?!.*undo)/s);
  });
});

test('a merge among three machines starts from the newest save that both sides share', () => {
  const { origin, here, there } = twoClones();
  const third = origin.machine.clone(origin, 'third');
  there.quicksave('load', here.write({ 'first.txt': '' }).export());
  third.quicksave('load', here.write({ 'debug.txt': '' }).export());
  for (const text of ['1', '2', '3']) third.write({ 'third.txt': text }).quicksave('save');
  there.write({ 'second.txt': '' }).quicksave('load', third.export(), '--merge');
  here.write({ 'debug.txt': null }).quicksave('load', there.export(), '--merge');
  expect(Object.keys(here.files())).toEqual(['README.md', 'first.txt', 'second.txt', 'third.txt']);
});

test("a merge leaves nothing staged that would revert the other side's commit", () => {
  const { here, there } = twoClones({ 'a.txt': '1\n2\n3\n' });
  there.quicksave('load', here.export());
  there.commit({ 'a.txt': '1\n2\n3\ntheirs\n' });
  here.write({ 'a.txt': 'ours\n2\n3\n' }).git('add', 'a.txt');
  expect(here.quicksave('load', there.export(), '--merge').warnings).toEqual([
    expect.stringContaining('no longer staged'),
  ]);
  expect([here.git('status', '--porcelain'), here.read('a.txt')]).toEqual([' M a.txt', 'ours\n2\n3\ntheirs\n']);
});

test('an older copy of a withheld file that comes back untouched is no conflict', () => {
  const { here, there } = twoClones();
  there.quicksave('load', here.write({ 'a.js': 'harmless\n' }).export());
  there.quicksave('load', here.write({ '.env': 'API_KEY=k3y-f0r-th3-t3st\n', 'a.js': 'k3y-f0r-th3-t3st\n' }).export());
  here.quicksave('load', there.write({ 'theirs.txt': '' }).export());
  expect([here.read('a.js'), here.read('theirs.txt')]).toEqual(['k3y-f0r-th3-t3st\n', '']);
});
