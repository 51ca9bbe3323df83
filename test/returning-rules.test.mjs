// A rule that a load took away can come back, and git can then take it away again.
import { describe, expect, test } from 'vitest';
import { machines, twoClones } from './support/machine.mjs';
import { sampleOf } from './support/sample.mjs';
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
  test.each(
    sampleOf([
      ['an ignore rule', IGNORING, PRIVATE],
      ['an ignore rule that covered nothing', IGNORING, {}],
      ['an exclusion', EXCLUDING, PRIVATE],
    ]),
  )('after a visit to a branch that has %s', (_, rules, files) => {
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

  const RETURNS = {
    'a reset of the merge that brought its rule back': (project) => {
      project.git('merge', 'main');
      project.quicksave('save');
      project.git('reset', '--hard', 'HEAD~');
    },
    'a detached checkout of a commit that lacks its rule': (project) => {
      visit(project, 'main');
      project.git('switch', '--detach', 'HEAD~');
    },
    'a load forward and a switch back': (project, branch) => {
      project.git('switch', 'main');
      project.quicksave('save', 'late');
      project.git('switch', branch);
      project.quicksave('load', 'late');
      project.git('switch', '--detach', branch);
    },
  };
  describe.each([
    ['ignored', IGNORING],
    ['excluded', EXCLUDING],
  ])('if it was %s, and so does a new one, after', (_, rules) => {
    test.each(sampleOf(Object.keys(RETURNS)))('%s', (how) => {
      const { project, branch } = rewound(rules, PRIVATE);
      RETURNS[how](project, branch);
      expect(travelling(project.write({ 'more.csv': 'personal data', 'app.js': 'new work' }))).toEqual(['new work']);
    });
  });

  test.each([
    ['stashed', (project) => project.git('stash')],
    ['reverted', (project) => project.git('restore', '.gitignore')],
  ])('when its rule is back and is then %s, even once it is renamed, edited and renamed again', (_, takeOut) => {
    const project = machines().a.repository({ '.gitignore': '' });
    project.quicksave('save', 'early');
    project.write({ ...IGNORING, ...PRIVATE }).quicksave('load', 'early');
    project.quicksave('undo');
    takeOut(project);
    expect(travelling(project.write({ 'sample.csv': 'new work' }))).toEqual(['new work']);
    expect(travelling(project.write({ 'people.csv': null, 'staff.csv': 'personal data' }))).toEqual(['new work']);
    project.quicksave('save');
    project.write({ 'staff.csv': 'more personal data' }).quicksave('save');
    expect(travelling(project.write({ 'staff.csv': null, 'all.csv': 'more personal data' }))).toEqual(['new work']);
  });

  test('when it is given a name that the lost rule does not cover', () => {
    const { project } = rewound(IGNORING, PRIVATE);
    project.quicksave('save');
    expect(travelling(project.write({ 'people.csv': null, 'people.bak': 'personal data' }))).toEqual([]);
  });

  const rows = (count, word = 'person') => Array.from({ length: count }, (_, at) => `${word} number ${at}\n`).join('');
  const leaving = (project) => project.quicksave('export', '--dry-run').withheld.map(({ path }) => path);

  test.each(
    sampleOf([
      ['is too large for a save', { 'p/dump': 'x'.repeat(6 << 20) }, 'mv p/dump dump', 'dump'],
      ['gives its name to a new one', { 'p/notes': 'private' }, 'mv p/notes old; echo new > p/notes', 'old'],
      [
        'is in a large folder',
        Object.fromEntries([...Array(1100).keys()].map((at) => [`p/${at}`, 'x'])),
        'mv p q',
        'q/7',
      ],
      ['loses its first rows', { 'p/rows': rows(9000) }, 'tail -n +2000 p/rows > rest; rm p/rows', 'rest'],
      [
        'is one long line',
        { 'p/json': JSON.stringify(rows(99).split('\n')) },
        'sed s/7/x/ p/json > json; rm p/json',
        'json',
      ],
    ]),
  )('when it is renamed and %s', (_, files, command, path) => {
    const { project } = rewound({ '.gitignore': 'p/\n' }, files);
    project.quicksave('save');
    project.run('sh', ['-c', `${command}; echo work > work`]);
    expect(leaving(project)).toContain(path);
    expect(leaving(project)).not.toContain('work');
  });

  test('but not a new one that begins as a deleted one did', () => {
    const { project } = rewound({ '.gitignore': 'p/\n' }, { 'p/run': `${rows(3, 'licence')}run\n` });
    project.quicksave('save');
    expect(leaving(project.write({ 'p/run': null, build: rows(3, 'licence') + rows(50) }))).toEqual([]);
  });

  test('after an undo, and a switch to the branch that the load had checked out', () => {
    const project = machines().a.repository();
    project.quicksave('save', 'early');
    project.git('switch', '--create', 'topic');
    project.commit({ '.gitignore': 'data/\n' });
    project.write({ 'data/people.csv': 'personal data' }).quicksave('load', 'early');
    project.quicksave('undo');
    project.git('switch', 'main');
    expect(travelling(project.write({ 'data/own.js': 'new work' }))).toEqual(['new work']);
  });

  test('in a new worktree that a load puts it into, on the branch that lacks its rule', () => {
    const { project, branch } = rewound(IGNORING, PRIVATE);
    visit(project, 'main');
    project.quicksave('save', 'late');
    project.quicksave('load', 'late', '--worktree', '../beside');
    const beside = project.inside('../beside');
    beside.quicksave('save');
    beside.git('switch', branch);
    expect([beside.read('people.csv'), travelling(beside)]).toEqual(['personal data', []]);
  });

  describe.each([
    ['above its rule', { '.gitignore': '!*.csv\n' }, { '.gitignore': '!*.csv\npeople.csv\n' }],
    [
      'that a reordering had overruled',
      { '.gitignore': '*.csv\n!people.csv\n' },
      { '.gitignore': '!people.csv\n*.csv\n' },
    ],
    ['that had been deleted', { '.gitignore': '*.csv\n!people.csv\n' }, IGNORING],
    ['in a folder', { ...IGNORING, 'data/.gitignore': '!*.csv\n' }, { 'data/.gitignore': null }],
  ])('in spite of an old exception %s', (_, early, late) => {
    test.each(['a rewind', 'its undo and a switch back'])('after %s', (when) => {
      const project = machines().a.repository(early);
      project.quicksave('save', 'early');
      project.commit(late);
      project.write({ 'data/people.csv': 'personal data' }).quicksave('load', 'early');
      if (when !== 'a rewind') {
        project.quicksave('undo');
        project.quicksave('save');
        project.git('switch', '--detach', 'HEAD~');
      }
      expect(travelling(project.write({ 'app.js': 'new work' }))).toEqual(['new work']);
    });
  });

  test('in spite of an old exception that a later load brings', () => {
    const project = machines().a.repository({ '.gitignore': '!people.csv\n' });
    project.quicksave('save', 'first');
    project.write({ '.gitignore': '' }).quicksave('save', 'second');
    project.write({ ...IGNORING, ...PRIVATE }).quicksave('load', 'second');
    project.quicksave('undo');
    project.write({ '.gitignore': '' }).quicksave('load', 'first');
    expect(travelling(project)).toEqual([]);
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
  test.each(
    sampleOf([
      ['the branch that had it', () => {}],
      [
        'a later branch, with no save between',
        (project) => {
          project.git('switch', '--create', 'later');
          project.commit({ '.gitignore': '' });
        },
      ],
      ...[['merge'], ['merge', '--squash']].map((merge) => [
        `a branch that got it by ${merge.join(' ')}, with no save between`,
        (project, branch) => {
          project.git('switch', branch);
          project.git(...merge, 'main');
          project.commit({ 'other.txt': '' });
          project.commit({ '.gitignore': '' });
        },
      ]),
      [
        'a branch that lacked it and has merged it',
        (project, branch) => {
          project.git('switch', branch);
          project.git('merge', 'main');
          project.quicksave('save');
        },
      ],
    ]),
  )('once its rule is taken out on %s', (_, then) => {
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

test('a file that was kept at home travels once an exception or a move says so', () => {
  const { project } = rewound(IGNORING, { ...PRIVATE, 'sample.csv': 'new work' });
  visit(project, 'main');
  expect(travelling(project.write({ '.gitignore': '' }))).toEqual([]);
  expect(travelling(project.write({ '.gitignore': '!sample.csv\n' }))).toEqual(['new work']);
  project.write({ ...IGNORING, 'sample.csv': null, 'sample.txt': 'new work' });
  expect(travelling(project)).toEqual(['new work']);
});

describe('after a rewind and its undo', () => {
  function undone(rule, files) {
    const { project } = rewound({ '.gitignore': `${rule}\n` }, files);
    project.quicksave('undo');
    project.git('switch', 'main');
    return project;
  }

  test.each(['*.csv\n!a.txt\n', 'data/*\n!data/sample/\n'])('the rules %j let a file go', (rules) => {
    const project = undone('data/', { 'data/sample/a.txt': 'new work', 'data/people.csv': 'personal data' });
    expect(travelling(project.write({ '.gitignore': rules }))).toEqual(['new work']);
  });

  test('an exception for its folder that was there all along does not', () => {
    const project = undone('/*\n!/data/\n!.gitignore\n*.csv', { 'data/people.csv': 'personal data' });
    expect(travelling(project.write({ '.gitignore': '/*\n!/data/\n' }))).toEqual([]);
  });

  test('nor a list of allowed names', () => {
    expect(travelling(undone('*.csv', PRIVATE).write({ '.gitignore': '*\n!*/\n!*.*\n' }))).toEqual([]);
  });

  test('a file is followed through an edit and a rename while it is ignored', () => {
    const project = undone('*.csv', PRIVATE);
    project.write({ 'people.csv': 'more personal data' }).quicksave('save');
    project.write({ 'people.csv': null, 'staff.csv': 'more personal data' }).quicksave('save');
    project.git('revert', '--no-edit', 'HEAD');
    expect(travelling(project)).toEqual([]);
  });

  test.each(
    sampleOf([
      ['as it was', {}],
      ['and is edited', { 'people.csv': 'name\r\npersonal data\r\n' }],
      ['and is edited and renamed', { 'people.csv': null, 'staff.csv': 'name\npersonal data\n' }],
    ]),
  )('a file is known when it comes back from the stash %s', (_, edit) => {
    const project = undone('*.csv', PRIVATE);
    project.git('revert', '--no-edit', 'HEAD');
    project.git('stash', '--include-untracked');
    project.quicksave('save');
    project.git('stash', 'pop');
    expect(travelling(project.write(edit))).toEqual([]);
  });

  test('a file is known when it is renamed and edited between two saves, and one that is only a little like it is not', () => {
    const project = undone('*.csv', { 'people.csv': 'name,notes\npersonal data\n' });
    project.git('revert', '--no-edit', 'HEAD');
    project.quicksave('save');
    project.write({ 'people.csv': null, 'staff.csv': 'personal data\nmore\n', 'sample.csv': 'name,notes\nnew work\n' });
    expect(travelling(project)).toEqual(['new work']);
  });

  test.each([
    ['build/', 'build/made.js', 'build/release.sh'],
    ['notes.md', 'notes.md', 'notes.md'],
  ])('new work where %s was ignored is saved, and travels', (rule, old, path) => {
    const project = undone(rule, { [old]: 'personal data' });
    project.write({ [old]: null }).quicksave('save');
    project.write({ '.gitignore': '', [path]: 'new work' }).quicksave('save', 'new');
    project.write({ [path]: null }).quicksave('load', 'new');
    expect(travelling(project)).toEqual(['new work']);
  });

  test('a file that has been committed is forgotten', () => {
    const project = undone('*.csv', { 'sample.csv': 'new work' });
    project.commit({ '.gitignore': '', 'sample.csv': 'new work' });
    project.quicksave('save');
    project.commit({ 'sample.csv': null });
    project.quicksave('save');
    expect(project.write({ 'test/sample.csv': 'new work' }).quicksave('export', '--dry-run').withheld).toEqual([]);
  });
});

test('a file that a load only put back travels once its rule is taken out', () => {
  const project = machines().a.repository(IGNORING);
  project.write({ 'sample.csv': 'new work' }).quicksave('save', 'early');
  project.write({ '.gitignore': '*.csv\n*.log\n', 'sample.csv': null }).quicksave('load', 'early');
  project.quicksave('save');
  expect(travelling(project.write({ '.gitignore': '' }))).toEqual(['new work']);
});

test('what is kept does not grow with each rewind, and goes with a rule that covered nothing', () => {
  const { project } = rewound(IGNORING, {});
  const kept = () => sql(project, 'SELECT shield FROM shields').length;
  for (const name of ['one', 'two']) {
    visit(project, 'main');
    project.commit({ [name]: '' });
    project.quicksave('load', 'early');
  }
  visit(project, 'main');
  expect(kept()).toBe(1);
  project.write({ '.gitignore': '' }).quicksave('save');
  expect(kept()).toBe(0);
});
