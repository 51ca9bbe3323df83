// A save keeps its commit alive after git has dropped it. That is work to recover, unless it was rewritten to lose a file.
import { describe, expect, test } from 'vitest';
import { twoClones } from './support/machine.mjs';
import { fleet, folderRemote } from './support/remotes.mjs';
import { sampleOf } from './support/sample.mjs';
import { textOfSaveFile } from './support/save-file.mjs';

const PEOPLE = Array.from({ length: 20 }, (_, at) => `person ${at}\n`).join('');

/** A rewrite is told by its times, so git's clock moves only here. */
function wait({ machine: { env } }, seconds) {
  env.GIT_COMMITTER_DATE = `${Number.parseInt(env.GIT_COMMITTER_DATE ?? 1_600_000_000, 10) + seconds} +0000`;
}

function commit(here, files, day, tick = 0) {
  here.write(files).git('add', '--all', '--force');
  wait(here, tick);
  here.git('commit', '-m', 'Work', '--date', `2020-01-0${day}T12:00:00Z`);
}

function savedOnTopic(rules, tick) {
  const { here } = twoClones({ 'README.md': '', ...rules });
  here.git('switch', '--create', 'topic');
  commit(here, { 'lib.js': 'lib', 'people.csv': PEOPLE }, 1, tick);
  commit(here, { 'more.js': 'more' }, 2, tick);
  here.quicksave('save', 'old');
  wait(here, tick);
  return here;
}

function amendFirst(here, files) {
  const last = here.git('rev-parse', 'HEAD');
  here.git('reset', '--hard', 'HEAD~');
  here.write(files).git('add', '--all');
  here.git('commit', '--amend', '-m', 'Better');
  here.git('cherry-pick', last);
}

const amended = (here) => amendFirst(here, { 'people.csv': null, 'lib.js': 'other' });

describe.each([
  ['in one second', 0],
  ['over minutes', 60],
])('%s,', (_, tick) => {
  test.each(
    sampleOf([
      ['an amend', {}, amended],
      ['an amend that adds its generator', {}, (here) => amendFirst(here, { 'people.csv': null, 'people.py': 'make' })],
      [
        'a reset and a rule, on no branch',
        {},
        (here) => {
          here.git('switch', '--detach');
          here.git('branch', '-D', 'topic');
          here.quicksave('save', 'old');
          here.write({ '.gitignore': '*.csv\n' }).git('reset', 'main');
        },
      ],
      ['an amend, after it was added against a rule', { '.gitignore': '*.csv\n' }, amended],
      [
        'an amend on a branch that was then merged and deleted',
        {},
        (here) => {
          amended(here);
          here.git('switch', 'main');
          here.git('merge', 'topic');
          here.git('branch', '--delete', 'topic');
        },
      ],
      [
        'an amend on a branch that was then squashed, deleted and loaded again',
        {},
        (here) => {
          amended(here);
          here.git('switch', 'main');
          here.git('merge', '--squash', 'topic');
          commit(here, {}, 3);
          here.git('branch', '-D', 'topic');
          here.quicksave('load', 'old');
        },
      ],
      [
        'a filter',
        {},
        (here) => {
          here.git(
            '-c',
            'alias.filter=!FILTER_BRANCH_SQUELCH_WARNING=1 git filter-branch',
            'filter',
            '--tree-filter',
            'rm -f people.csv',
            'main..',
          );
        },
      ],
      [
        'an amend, before a stand-in took its name',
        {},
        (here) => {
          amended(here);
          commit(here, { 'people.csv': 'nobody' }, 3);
        },
      ],
    ]),
  )('a file that was purged by %s does not leave with an old save unless it is named', (_, rules, purge) => {
    const here = savedOnTopic(rules, tick);
    purge(here);
    const refusal = { code: 'secret', message: expect.stringMatching(/: people\.csv \(you have purged it[^,]*$/) };
    expect(here.failure('export', 'old', '-o', '../old.qsave')).toMatchObject(refusal);
    expect(here.quicksave('export', 'old', '-o', '../old.qsave', '--include', 'people.csv').commits).toBe(2);
  });

  test('a load brings back a purged file without letting it leave, and an undo lets work leave again', () => {
    const here = savedOnTopic({}, tick);
    amended(here);
    here.quicksave('load', 'old');
    expect(here.failure('export', '-o', '../task.qsave').code).toBe('secret');
    here.quicksave('undo');
    commit(here, { 'people.csv': PEOPLE }, 3);
    expect(here.quicksave('export', '-o', '../task.qsave').warnings).toEqual([]);
  });

  test.each(
    sampleOf([
      ['a hard reset', (here) => here.git('reset', '--hard', 'main')],
      [
        'a hard reset and other work',
        (here) => {
          here.git('reset', '--hard', 'HEAD~');
          commit(here, { 'other.js': 'other' }, 3);
        },
      ],
      [
        'a hard reset and a second attempt that shares a file',
        (here) => {
          here.git('reset', '--hard', 'main');
          commit(here, { 'lib.js': 'lib', 'other.js': 'other' }, 3);
        },
      ],
      [
        'a hard reset and other work of the same date',
        (here) => {
          here.git('reset', '--hard', 'main');
          commit(here, { 'other.js': 'other' }, 1);
        },
      ],
      [
        'an amend that leaves it to a commit of its own',
        (here) => {
          amended(here);
          commit(here, { 'people.csv': PEOPLE }, 3);
        },
      ],
      ['an amend that ports a script', (here) => amendFirst(here, { 'lib.js': null, 'lib.ts': 'typed' })],
      ['an amend that edits it', (here) => amendFirst(here, { 'people.csv': 'nobody' })],
      [
        'an amend that renames and edits it',
        (here) => amendFirst(here, { 'people.csv': null, 'staff.csv': `${PEOPLE}one more\n` }),
      ],
      [
        'a rebase, and a later commit that deletes it',
        (here) => {
          here.git('switch', 'main');
          commit(here, { 'main.js': 'main' }, 3);
          here.git('rebase', 'main', 'topic');
          commit(here, { 'people.csv': null }, 4);
        },
      ],
      [
        'the deletion of its branch, one of whose commits was picked',
        (here) => {
          here.git('switch', 'main');
          here.git('cherry-pick', 'topic');
          here.git('branch', '-D', 'topic');
        },
      ],
    ]),
  )('a file is still work after %s', (_, drop) => {
    const here = savedOnTopic({}, tick);
    drop(here);
    expect(here.quicksave('export', 'old', '-o', '../old.qsave').commits).toBe(2);
  });

  test.each(
    sampleOf([
      ['a reset', (here) => here.git('reset', '--hard', 'HEAD~'), [expect.stringMatching(/in git: more\.js\.$/)]],
      ['a new message', (here) => here.git('commit', '--amend', '-m', 'Better'), []],
      ['an amend that edits a file', (here) => amendFirst(here, { 'lib.js': 'other' }), []],
      ['a switch to another branch', (here) => here.git('switch', 'main'), []],
    ]),
  )('after %s, an export names the files that only dropped commits have', (_, drop, warnings) => {
    const here = savedOnTopic({}, tick);
    drop(here);
    expect(here.quicksave('export', 'old', '-o', '../old.qsave').warnings).toEqual(warnings);
  });

  test('a file that was taken out of its commit and kept on disk is still work after a load and an undo', () => {
    const here = savedOnTopic({}, tick);
    here.git('rm', '--cached', 'more.js');
    here.git('commit', '--amend', '--allow-empty', '--no-edit');
    here.quicksave('load', 'old');
    here.quicksave('undo');
    expect([here.read('more.js'), here.quicksave('export', '--dry-run').withheld]).toEqual(['more', []]);
  });

  test("a new file of a purged one's name is work, once the load that brought that back is undone", () => {
    const here = savedOnTopic({}, tick);
    amended(here);
    here.quicksave('load', 'old');
    here.quicksave('undo');
    expect(here.write({ 'people.csv': 'nobody' }).quicksave('export', '--dry-run').withheld).toEqual([]);
  });

  test.each(
    sampleOf([
      ['a merge', (here) => here.quicksave('load', 'old', '--merge')],
      ['a load and a reset', (here) => here.quicksave('load', 'old') && here.git('reset', 'main')],
      ['a load and a soft reset', (here) => here.quicksave('load', 'old') && here.git('reset', '--soft', 'main')],
      ['a load of its path', (here) => here.quicksave('load', 'old', '--path', 'people.csv')],
    ]),
  )('a purged file that %s leaves as a new file stays at home until it is committed', (_, bringBack) => {
    const { here } = twoClones();
    here.quicksave('save', 'start');
    here.git('switch', '--create', 'topic');
    commit(here, { 'lib.js': 'lib', 'people.csv': PEOPLE }, 1, tick);
    here.quicksave('save', 'old');
    here.quicksave('load', 'start');
    here.git('switch', 'topic');
    wait(here, tick);
    here.write({ 'people.csv': null }).git('commit', '--all', '--amend', '--no-edit');
    bringBack(here);
    const withheld = () => here.quicksave('export', '--dry-run').withheld;
    expect(here.read('people.csv')).toBe(PEOPLE);
    expect(withheld()).toEqual([{ path: 'people.csv', reason: expect.stringContaining('took it out of a commit') }]);
    here.git('add', 'people.csv');
    expect(textOfSaveFile(here.export())).not.toContain('person 7');
    here.git('commit', '-m', 'People');
    for (const change of ['nobody', null]) {
      here.write({ 'people.csv': change });
      expect(withheld()).toEqual([]);
    }
  });
});

test.each([
  ['renamed', { 'people.csv': null }],
  ['copied', {}],
])('a purged file that a load has brought back stays at home when it is %s', (_, original) => {
  const here = savedOnTopic({}, 60);
  amended(here);
  here.quicksave('load', 'old', '--path', 'people.csv');
  const sent = () => textOfSaveFile(here.export()).match(/person 7|new work/g);
  here.write({ ...original, 'staff.txt': PEOPLE, 'app.js': 'new work' });
  expect(sent()).toEqual(['new work']);
  here.quicksave('save');
  here.write({ 'staff.txt': `${PEOPLE}one more` }).quicksave('save');
  here.git('add', 'staff.txt');
  here.git('mv', 'staff.txt', 'all.txt');
  expect(sent()).toEqual(['new work']);
  here.git('commit', '-m', 'People');
  expect(here.quicksave('export', '--dry-run').withheld.map(({ path }) => path)).not.toContain('all.txt');
});

test('a slot that was pushed before the purge is not taken for one with a secret', () => {
  const a = fleet(folderRemote(), { flags: ['--no-encrypt'] }).join('laptop');
  commit(a, { 'lib.js': 'lib', 'debug.js': 'debug' }, 1);
  a.quicksave('save', 'old');
  a.quicksave('push');
  a.write({ 'debug.js': null }).git('commit', '--all', '--amend', '--no-edit');
  expect(a.write({ '.env': 'DB_PASSWORD=Zk83hQp1Lm92Xw\n' }).quicksave('push').warnings).toEqual([]);
});
