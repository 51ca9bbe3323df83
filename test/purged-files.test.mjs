// A save keeps its commit alive after git has dropped it. That is work to recover, unless it was rewritten to lose a file.
import { expect, test } from 'vitest';
import { twoClones } from './support/machine.mjs';

const PEOPLE = Array.from({ length: 20 }, (_, at) => `person ${at}\n`).join('');

/** Commits that one person makes within a second would all look like rewrites of each other. */
function commit(here, files, day) {
  here.write(files).git('add', '--all', '--force');
  here.git('commit', '-m', 'Work', '--date', `2020-01-0${day}T12:00:00Z`);
}

function savedOnTopic(rules = {}) {
  const { here } = twoClones({ 'README.md': '', ...rules });
  here.git('switch', '--create', 'topic');
  commit(here, { 'lib.js': 'lib', 'people.csv': PEOPLE }, 1);
  commit(here, { 'more.js': 'more' }, 2);
  here.quicksave('save', 'old');
  return here;
}

function amendFirst(here, files) {
  const last = here.git('rev-parse', 'HEAD');
  here.git('reset', '--hard', 'HEAD~');
  here.write(files).git('add', '--all');
  here.git('commit', '--amend', '--no-edit');
  here.git('cherry-pick', last);
}

const amended = (here) => amendFirst(here, { 'people.csv': null, 'lib.js': 'other' });

test.each([
  ['an amend', {}, amended],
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
    'a soft reset',
    {},
    (here) => {
      here.git('reset', '--soft', 'main');
      commit(here, { 'people.csv': null }, 3);
    },
  ],
])('a file that was purged by %s does not leave with an old save, even once that is loaded', (_, rules, purge) => {
  const here = savedOnTopic(rules);
  purge(here);
  const refusal = { code: 'secret', message: expect.stringMatching(/: people\.csv \(you have purged it[^,]*$/) };
  expect(here.failure('export', 'old', '-o', '../old.qsave')).toMatchObject(refusal);
  here.quicksave('load', 'old');
  expect(here.failure('export', '-o', '../old.qsave')).toMatchObject(refusal);
  expect(here.quicksave('export', '-o', '../old.qsave', '--include', 'people.csv').commits).toBe(2);
});

test.each([
  ['a hard reset', (here) => here.git('reset', '--hard', 'main')],
  [
    'a hard reset and other work',
    (here) => {
      here.git('reset', '--hard', 'HEAD~');
      commit(here, { 'other.js': 'other' }, 3);
    },
  ],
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
])('a file is still work after %s', (_, drop) => {
  const here = savedOnTopic();
  drop(here);
  expect(here.quicksave('export', 'old', '-o', '../old.qsave').warnings).toEqual([]);
});
