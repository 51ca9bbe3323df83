// A rule that a load took away can come back, and git can then take it away again.
import { describe, expect, test } from 'vitest';
import { machines, twoClones } from './support/machine.mjs';
import { textOfSaveFile } from './support/save-file.mjs';
import { sql } from './support/store.mjs';

const IGNORING = { '.gitignore': '*.csv\n' };
const EXCLUDING = { '.quicksave/workspace.yaml': 'paths: {exclude: ["*.csv"]}\n' };
const PRIVATE = { 'people.csv': 'personal data' };

const travelling = (project) => textOfSaveFile(project.export()).match(/personal data|new work/g) ?? [];

/** Rewinds to before `rules` were committed on main. */
function rewound(rules, files, ...flags) {
  const project = machines().a.repository();
  project.quicksave('save', 'early');
  project.commit(rules);
  project.write(files).quicksave('load', 'early', ...flags);
  return { project, branch: project.git('branch', '--show-current') };
}

function visit(project, branch) {
  project.git('switch', branch);
  project.quicksave('save');
}

describe('a file stays at home', () => {
  test.each([
    ['an ignore rule', IGNORING, PRIVATE],
    ['an ignore rule that covered nothing', IGNORING, {}],
    ['an exclusion', EXCLUDING, PRIVATE],
  ])('after a visit to a branch that has %s', (_, rules, files) => {
    const { project, branch } = rewound(rules, files);
    visit(project.write(PRIVATE), 'main');
    project.git('switch', branch);
    project.commit({ 'other.txt': '' });
    expect(travelling(project)).toEqual([]);
  });

  test('on each branch that lacked the rule, and on a new one', () => {
    const { project, branch } = rewound(IGNORING, PRIVATE);
    for (const name of ['one', 'two']) {
      project.git('switch', '--create', name);
      project.git('commit', '--allow-empty', '-m', name);
      project.quicksave('save');
    }
    for (const back of [['one'], ['--create', 'three', branch]]) {
      visit(project, 'main');
      project.git('switch', ...back);
      expect(travelling(project)).toEqual([]);
    }
  });

  test('on a branch that no save has seen', () => {
    const { project } = rewound(IGNORING, PRIVATE);
    project.git('switch', '--create', 'try');
    project.commit({ 'other.txt': '' });
    visit(project, 'main');
    project.git('switch', 'try');
    expect(travelling(project)).toEqual([]);
  });

  test('on its branch, though the rule has been reworded on another and a stash has come and gone', () => {
    const { project, branch } = rewound(IGNORING, PRIVATE);
    project.write({ 'docs/.gitignore': 'a\n' }).git('add', 'docs');
    project.git('stash');
    visit(project, 'main');
    project.git('stash', 'drop');
    project.commit({ '.gitignore': '**/*.csv\n' });
    project.quicksave('save');
    project.git('switch', branch);
    expect(travelling(project)).toEqual([]);
  });

  test('where the rewind makes a repository of its folder', () => {
    const project = machines().a.repository();
    project.git('init', 'lib');
    project.inside('lib').commit({ 'lib.js': '' });
    project.quicksave('save', 'early');
    project.write({ 'lib/.git': null, ...IGNORING, 'lib/people.csv': 'personal data' }).quicksave('load', 'early');
    expect([project.inside('lib').git('ls-files'), travelling(project)]).toEqual(['lib.js', []]);
  });

  test('that a load put back, when its rule is stashed', () => {
    const project = machines().a.repository({ '.gitignore': '' });
    project.write({ ...IGNORING, ...PRIVATE }).quicksave('save', 'late');
    project.write({ '.gitignore': '', 'people.csv': null }).quicksave('load', 'late');
    project.git('stash');
    expect([project.read('people.csv'), travelling(project)]).toEqual(['personal data', []]);
  });

  test.each([
    [
      'is renamed',
      (project, branch) => {
        project.git('branch', '-m', branch, 'retry');
        project.commit({ 'main.txt': '' });
        project.quicksave('save');
      },
    ],
    [
      'is branched from',
      (project, branch) => {
        project.git('switch', branch);
        for (const name of ['first', 'retry']) project.git('switch', '--create', name);
      },
    ],
  ])("when the load's branch %s with no save on it", (_, change) => {
    const { project, branch } = rewound(IGNORING, PRIVATE);
    visit(project, 'main');
    change(project, branch);
    project.git('switch', 'retry');
    project.commit({ 'other.txt': '' });
    expect(travelling(project)).toEqual([]);
  });

  test('on a branch that has moved on since the load, when an undo leaves it', () => {
    const project = machines().a.repository();
    project.quicksave('save', 'early');
    project.write({ ...IGNORING, ...PRIVATE }).quicksave('load', 'early');
    project.commit({ 'other.txt': '' });
    project.quicksave('undo');
    project.commit(IGNORING);
    project.git('switch', 'main');
    expect(travelling(project)).toEqual([]);
  });

  test('on a branch between the load and the one that an undo leaves', () => {
    const { project } = rewound(IGNORING, PRIVATE);
    for (const name of ['one', 'two']) {
      project.git('switch', '--create', name);
      project.commit({ [name]: '' });
    }
    project.quicksave('undo');
    project.git('switch', 'one');
    expect(travelling(project)).toEqual([]);
  });

  test("on the person's own branch, where they worked between a load and its undo", () => {
    const project = machines().a.repository();
    project.quicksave('save', 'early');
    project.git('switch', '--create', 'topic');
    project.commit(IGNORING);
    project.write(PRIVATE).quicksave('load', 'early');
    project.write({ 'other.txt': '' }).quicksave('undo');
    project.git('switch', 'main');
    expect(travelling(project)).toEqual([]);
  });

  test('on a branch to which the loss of its rule was committed, with no save on it', () => {
    const { project } = rewound(IGNORING, PRIVATE, '--keep-head');
    project.git('switch', '--create', 'topic');
    project.git('commit', '--all', '-m', 'Rewound');
    visit(project, 'main');
    project.git('switch', 'topic');
    expect(travelling(project)).toEqual([]);
  });

  test("after an undo, and a switch to the load's branch", () => {
    const { project, branch } = rewound(IGNORING, PRIVATE);
    project.quicksave('undo');
    project.git('switch', branch);
    expect(travelling(project)).toEqual([]);
  });

  test('after the loss of its rule has been in the stash', () => {
    const { project } = rewound(IGNORING, PRIVATE, '--keep-head');
    project.git('stash');
    for (const text of ['1', '2']) {
      project.commit({ 'other.txt': text });
      project.quicksave('save');
    }
    project.git('stash', 'pop');
    expect([project.read('.gitignore'), travelling(project)]).toEqual([null, []]);
  });

  test('where another machine took out the rule, after a visit to an older branch', () => {
    const { here, there } = twoClones(IGNORING);
    here.git('branch', 'older');
    there.commit({ '.gitignore': '' });
    here.write(PRIVATE).quicksave('load', there.export());
    visit(here, 'older');
    here.git('switch', 'main');
    expect(travelling(here)).toEqual([]);
  });

  test('when a second rewind brings its rule back with an old exception', () => {
    const project = machines().a.repository();
    project.write({ '.gitignore': '*.csv\n!people.csv\n' }).quicksave('save', 'first');
    project.write({ '.gitignore': null }).quicksave('save', 'second');
    project.write({ ...IGNORING, ...PRIVATE });
    for (const slot of ['second', 'first']) project.quicksave('load', slot);
    expect(travelling(project)).toEqual([]);
  });
});

describe('a file travels', () => {
  test.each([
    ['the branch that had it', () => {}],
    [
      'a later branch, with no save between',
      (project) => {
        project.git('switch', '--create', 'later');
        project.commit({ '.gitignore': '' });
      },
    ],
    [
      'a branch that lacked it and has merged it',
      (project, branch) => {
        project.git('switch', branch);
        project.git('merge', 'main');
        project.quicksave('save');
      },
    ],
  ])('once its rule is taken out on %s', (_, then) => {
    const { project, branch } = rewound(IGNORING, {});
    visit(project, 'main');
    then(project, branch);
    expect(travelling(project.write({ '.gitignore': '', 'sample.csv': 'new work' }))).toEqual(['new work']);
  });

  test('on a branch that never had the rule, once the load that went there is undone', () => {
    const project = machines().a.repository();
    project.quicksave('save', 'early');
    project.git('switch', '--create', 'trial');
    project.commit({ '.gitignore': 'lib/\n' });
    project.write({ 'lib/made.js': '' }).quicksave('load', 'early');
    project.quicksave('undo');
    project.write({ lib: null }).git('switch', 'main');
    expect(travelling(project.write({ 'lib/own.js': 'new work' }))).toEqual(['new work']);
  });

  test("once its rule has been taken out, even after a visit to the load's branch", () => {
    const { project, branch } = rewound(IGNORING, {});
    visit(project, 'main');
    project.commit({ '.gitignore': '' });
    for (const name of ['main', branch, 'main']) visit(project, name);
    expect(travelling(project.write({ 'sample.csv': 'new work' }))).toEqual(['new work']);
  });

  test('on a new branch that has the name of one which lacked the rule', () => {
    const { project } = rewound(IGNORING, {});
    project.git('switch', '--create', 'fix');
    project.quicksave('save');
    visit(project, 'main');
    project.git('branch', '-D', 'fix');
    project.quicksave('save');
    project.git('switch', '--create', 'fix');
    expect(travelling(project.write({ '.gitignore': '', 'sample.csv': 'new work' }))).toEqual(['new work']);
  });

  test('once its rule is back and taken out, though a stash has lost another', () => {
    const project = machines().a.repository({ '.gitignore': '*.log\n' });
    project.write({ '.gitignore': '' }).git('stash');
    project.quicksave('save', 'early');
    project.write({ '.gitignore': '*.log\n*.csv\n' }).quicksave('load', 'early');
    project.quicksave('undo');
    expect(travelling(project.write({ '.gitignore': '', 'sample.csv': 'new work' }))).toEqual(['new work']);
  });

  test.each(['*.csv\n!sample.csv\n', '!sample.csv\n'])('that a rewind exposed, as soon as %j is typed', (rules) => {
    const { project } = rewound(IGNORING, { ...PRIVATE, 'sample.csv': 'new work' });
    expect(travelling(project.write({ '.gitignore': rules }))).toEqual(['new work']);
  });
});

test('nothing is kept for a branch that has been deleted', () => {
  const { project, branch } = rewound(IGNORING, PRIVATE);
  const kept = () => sql(project, 'SELECT shield FROM shields').length;
  visit(project, 'main');
  expect(kept()).toBeGreaterThan(0);
  project.git('branch', '-D', branch);
  project.quicksave('save');
  expect(kept()).toBe(0);
});
