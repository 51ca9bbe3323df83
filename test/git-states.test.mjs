import { chmodSync, readFileSync, renameSync, statSync, utimesSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { machines, twoClones } from './support/machine.mjs';

function dirty(folder) {
  folder.write({ 'staged.txt': 'staged\n' }).git('add', 'staged.txt');
  return folder.write({ 'staged.txt': 'and then edited\n', 'new.txt': 'new\n' });
}

describe('a save moves from a repository', () => {
  test('with no commit yet', () => {
    const { a, b } = machines();
    const [here, there] = [dirty(a.repository(null)), b.folder()];
    there.quicksave('load', here.export());
    expect(there.state()).toEqual(here.state());
  });

  test('with a detached HEAD', () => {
    const { here, there } = twoClones();
    here.git('checkout', '--quiet', '--detach');
    here.commit({ 'a.txt': 'a\n' });
    there.quicksave('load', dirty(here).export());
    expect(there.state()).toEqual(here.state());
  });

  test('that is shallow, into a full clone and into an empty folder', () => {
    const { origin, there } = twoClones();
    origin.commit({ 'second.txt': '2\n' });
    there.git('pull', '--quiet');
    const here = origin.machine.clone(origin, 'shallow', '--depth=1');
    here.commit({ 'third.txt': '3\n' });
    const [file, empty] = [dirty(here).export('--full'), there.machine.folder('empty')];
    for (const target of [there, empty]) {
      target.quicksave('load', file);
      expect(target.state()).toEqual(here.state());
      target.git('fsck', '--full');
    }
    expect([there, empty].map((target) => target.git('rev-list', '--count', 'HEAD'))).toEqual(['3', '2']);
  });

  test('that uses SHA-256', () => {
    const { a, b } = machines();
    const [here, there] = [a.folder(), b.folder()];
    here.git('init', '--quiet', '--object-format=sha256');
    here.commit({ 'a.txt': 'a\n' });
    there.quicksave('load', dirty(here).export());
    expect(there.state()).toEqual(here.state());
  });

  test('in the middle of a merge, conflicts and all', () => {
    const { here, there } = twoClones({ 'a.txt': 'base\n' });
    here.git('switch', '--quiet', '--create', 'side');
    here.commit({ 'a.txt': 'side\n' });
    here.git('switch', '--quiet', 'main');
    here.commit({ 'a.txt': 'main\n' });
    here.run('git', ['merge', 'side']);
    expect(here.quicksave('save').marks).toEqual(['mid-merge']);
    expect(here.failure('load')).toMatchObject({ exit: 3, hint: expect.stringContaining('git merge --abort') });
    expect(there.quicksave('load', here.export()).warnings).toEqual([expect.stringContaining('during a merge')]);
    expect(there.state()).toEqual(here.state());
    expect(there.git('show', ':3:a.txt')).toBe('side');
  });

  test('whose commits were pushed only to a fork', () => {
    const { origin, here, there } = twoClones();
    here.git('remote', 'add', 'fork', origin.machine.clone(origin, 'fork').path);
    here.commit({ 'a.txt': 'a\n' });
    here.git('push', '--quiet', 'fork', 'HEAD:topic');
    there.quicksave('load', here.export());
    expect(there.state()).toEqual(here.state());
  });

  test('and its branch tracks the same upstream', () => {
    const { origin, here, there } = twoClones();
    origin.git('branch', 'topic');
    for (const clone of [here, there]) clone.git('fetch', '--quiet');
    here.git('switch', '--quiet', 'topic');
    here.commit({ 'a.txt': 'a\n' });
    there.quicksave('load', here.export());
    expect(there.git('status', '--short', '--branch')).toBe('## topic...origin/topic [ahead 1]');
  });
});

describe('differences that git overlooks are saved', () => {
  const cases = {
    'line endings under text=auto': (folder) => {
      folder.commit({ '.gitattributes': '* text=auto\n', 'a.txt': 'one\r\ntwo\nthree\r\n' });
    },
    'LF where a checkout would give CRLF': (folder) =>
      folder.commit({ '.gitattributes': '*.txt text eol=crlf\n', 'a.txt': 'one\ntwo\n' }),
    'mixed line endings under core.autocrlf': (folder) => {
      folder.git('config', 'core.autocrlf', 'true');
      folder.commit({ 'a.txt': 'one\r\ntwo\nthree\r\n' });
    },
    'what a clean filter strips': (folder) => {
      folder.git('config', 'filter.strip.clean', 'sed /local/d');
      folder.commit({ '.gitattributes': 'a.txt filter=strip\n', 'a.txt': 'shared\nlocal\n' });
    },
    'an edit under skip-worktree': (folder) =>
      folder.write({ 'a.txt': 'edited\n' }).git('update-index', '--skip-worktree', 'a.txt'),
    'an edit under assume-unchanged': (folder) =>
      folder.write({ 'a.txt': 'edited\n' }).git('update-index', '--assume-unchanged', 'a.txt'),
    'a mode under core.fileMode=false': (folder) => {
      folder.git('config', 'core.fileMode', 'false');
      chmodSync(folder.at('a.txt'), 0o755);
    },
  };

  test.each(Object.keys(cases))('%s', (name) => {
    const { here, there } = twoClones({ 'a.txt': 'base\n' });
    cases[name](here);
    expect(here.git('status', '--porcelain')).toBe('');
    const saved = here.state();
    there.quicksave('load', here.export());
    expect(there.files()).toEqual(saved.files);

    here.write({ 'a.txt': null }).write({ 'a.txt': 'overwritten\n' });
    here.quicksave('load');
    expect(here.state()).toEqual(saved);
  });

  test('files whose folder has become a link that loops', () => {
    const { here, there } = twoClones({ 'lib/a.txt': 'a\n' });
    there.quicksave('load', here.write({ lib: { symlink: 'lib/loop' } }).export());
    expect(there.state()).toEqual(here.state());
  });

  test('an edit that keeps the size and the time', () => {
    const here = machines().a.repository({ 'a.txt': 'one\n' });
    here.quicksave('save');
    const { atime, mtime } = statSync(here.at('a.txt'));
    utimesSync(here.write({ 'a.txt': 'two\n' }).at('a.txt'), atime, mtime);
    expect(here.quicksave('show', here.quicksave('save').id).files).toEqual([
      { path: 'a.txt', change: 'modified', staged: false },
    ]);
  });

  test('but the files outside a sparse checkout are not deletions', () => {
    const { here, there } = twoClones({ 'in/a.txt': 'a\n', 'out/b.txt': 'b\n' });
    here.git('sparse-checkout', 'set', 'in');
    here.write({ 'in/a.txt': 'edited\n' });
    there.quicksave('load', here.export());
    expect(there.git('status', '--porcelain')).toBe(' M in/a.txt');

    there.commit({ 'out/b.txt': 'changed elsewhere\n' });
    here.quicksave('load', there.export());
    expect([here.git('status', '--porcelain'), here.read('out/b.txt'), here.git('show', ':out/b.txt')]).toEqual([
      ' M in/a.txt',
      null,
      'changed elsewhere',
    ]);
  });
});

describe('repositories inside the project', () => {
  test('a nested one keeps its commits, index and files, even with no commit', () => {
    const { here, there } = twoClones();
    const nested = ['vendor/lib', 'vendor/fresh'].map((name) => here.inside(name));
    for (const folder of nested) folder.git('init', '--quiet');
    nested[0].commit({ 'lib.txt': 'lib\n' });
    nested.forEach(dirty);
    there.quicksave('load', here.export());
    for (const name of ['.', 'vendor/lib', 'vendor/fresh'])
      expect(there.inside(name).state()).toEqual(here.inside(name).state());
  });

  test('a nested one that was deleted gets all of its files back', () => {
    const here = machines().a.repository();
    here.inside('lib').git('init', '--quiet');
    here.inside('lib').commit({ 'lib.txt': 'lib\n' });
    const saved = dirty(here.inside('lib')).files();
    here.quicksave('save');
    expect(here.write({ lib: null }).quicksave('load').warnings).toEqual([]);
    expect(here.inside('lib').files()).toEqual(saved);
  });

  test('one that is newer than the save is left alone', () => {
    const here = machines().a.repository();
    here.quicksave('save');
    here.inside('lib').git('init', '--quiet');
    const state = dirty(here.inside('lib')).state();
    here.quicksave('load');
    expect(here.inside('lib').state()).toEqual(state);
  });

  function withSubmodule() {
    const { a, b, server } = machines();
    const origin = server.repository();
    origin.git('submodule', '--quiet', 'add', server.repository({ 'lib.txt': 'lib\n' }, 'lib').path, 'lib');
    origin.git('commit', '--quiet', '--message', 'add lib');
    return { here: a.clone(origin, 'project', '--recurse-submodules'), there: b.clone(origin) };
  }

  test('work in a submodule moves, once the printed command has checked it out', () => {
    const { here, there } = withSubmodule();
    here.inside('lib').commit({ 'unpushed.txt': 'unpushed\n' });
    dirty(here.inside('lib'));
    const file = here.export();
    const { exit, hint } = there.failure('load', file);
    expect(exit).toBe(3);
    expect(there.run('sh', ['-c', /`(.*)`/.exec(hint)[1]]).code).toBe(0);
    there.quicksave('load', file);
    for (const name of ['.', 'lib']) expect(there.inside(name).state()).toEqual(here.inside(name).state());
  });

  test('work in a submodule can be loaded in a new worktree', () => {
    const { here } = withSubmodule();
    dirty(here.inside('lib'));
    const { id } = here.quicksave('save');
    const { hint } = here.failure('load', id, '--worktree', '../side');
    const side = here.machine.folder('side');
    expect(hint).toContain(side.path);
    side.run('sh', ['-c', /`(.*)`/.exec(hint)[1]]);
    side.quicksave('load', id);
    expect(side.files()).toEqual(here.files());
  });

  test('work in a submodule that an unpushed commit adds moves, after the printed command', () => {
    const { origin, here, there } = twoClones();
    here.git('submodule', '--quiet', 'add', origin.machine.repository({ 'lib.txt': 'lib\n' }, 'lib').path, 'lib');
    here.git('commit', '--quiet', '--message', 'add lib');
    dirty(here.inside('lib'));
    const file = here.export();
    expect(there.run('sh', ['-c', /`(.*)`/.exec(there.failure('load', file).hint)[1]]).code).toBe(0);
    there.quicksave('load', file);
    for (const name of ['.', 'lib']) expect(there.inside(name).state()).toEqual(here.inside(name).state());
  });

  test('a submodule with no work in it does not stop a load', () => {
    const { here, there } = withSubmodule();
    expect(there.quicksave('load', dirty(here).export()).warnings).toEqual([
      expect.stringContaining('git submodule update'),
    ]);
    expect(there.git('status', '--porcelain')).toBe(here.git('status', '--porcelain'));
  });

  test('--full brings submodules to an empty folder', () => {
    const { here, there } = withSubmodule();
    dirty(here.inside('lib'));
    const empty = there.machine.folder('empty');
    empty.quicksave('load', here.export('--full'));
    for (const name of ['.', 'lib']) expect(empty.inside(name).state()).toEqual(here.inside(name).state());
  });
});

describe('the store', () => {
  test('is shared by linked worktrees, each with its own head', () => {
    const main = machines().a.repository();
    main.git('worktree', 'add', '--quiet', '-b', 'side', 'inner/side');
    const side = dirty(main.inside('inner/side'));
    const [inSide, inMain] = [side.quicksave('save'), main.quicksave('save')];
    expect(inMain).toMatchObject({
      parents: [],
      skipped: [{ path: 'inner/side', reason: expect.stringContaining('another worktree') }],
    });
    expect(side.quicksave('list').map(({ id }) => id)).toEqual([inMain.id, inSide.id]);
    const state = side.state();
    expect(side.write({ 'new.txt': null }).quicksave('load').save.id).toBe(inSide.id);
    expect(side.state()).toEqual(state);

    expect(main.quicksave('load', inSide.id).warnings).toContainEqual(
      expect.stringContaining('checked out in another worktree'),
    );
    expect([main.read('new.txt'), side.state()]).toEqual(['new\n', state]);
  });

  test('does not give a new worktree the head of a removed one with its name', () => {
    const main = machines().a.repository();
    main.git('worktree', 'add', '--quiet', '--detach', '../side');
    dirty(main.machine.folder('side')).quicksave('save');
    main.git('worktree', 'remove', '--force', '../side');
    main.git('worktree', 'add', '--quiet', '--detach', '../side');
    expect(main.machine.folder('side').failure('load').message).toContain('no save yet');
  });

  test('is private, moves with the folder, survives git clean and never shows in git status', () => {
    const { a } = machines();
    const here = a.repository().write({ 'new.txt': 'new\n' });
    here.quicksave('save');
    expect(['', '/runtime.db'].map((name) => statSync(here.at(`.git/quicksave/state${name}`)).mode & 0o077)).toEqual([
      0, 0,
    ]);
    expect(here.git('status', '--porcelain', '--ignored')).toBe('?? new.txt');
    here.git('clean', '-fdxq');
    renameSync(here.path, `${a.path}/moved`);
    a.folder('moved').quicksave('load');
    expect(a.folder('moved').read('new.txt')).toBe('new\n');
  });

  test('keeps its saves when a plain folder becomes a repository', () => {
    const here = machines().a.folder().write({ 'a.txt': 'first\n', 'sub/b.txt': 'b\n' });
    const { id } = here.quicksave('save');
    expect(here.inside('sub').quicksave('list')).toHaveLength(1);
    here.git('init', '--quiet');
    const commit = here.commit({ 'a.txt': 'second\n', 'c.txt': 'c\n' });
    expect(here.git('status', '--porcelain')).toBe('?? sub/');
    here.quicksave('load', id);
    expect([here.files(), here.git('rev-parse', 'HEAD')]).toEqual([
      { 'a.txt': '644 first\n', 'sub/b.txt': '644 b\n' },
      commit,
    ]);
    here.git('clean', '-fdxq');
    expect(here.quicksave('list')).toHaveLength(2);
  });
});

describe("the user's repository", () => {
  test('is unchanged by a save, whatever git variables, hooks and locks there are', () => {
    const { a } = machines();
    const [here, decoy] = [dirty(a.repository()), a.repository({ 'decoy.txt': '' }, 'decoy')];
    const hook = { text: `#!/bin/sh\ntouch ${a.home.at('hook-ran')}\n`, mode: 0o755 };
    a.home.write({ 'hooks/reference-transaction': hook, 'hooks/post-index-change': hook, 'hooks/post-checkout': hook });
    const snapshot = (folder) =>
      ['index', 'HEAD', 'config', 'refs/heads/main'].map((name) => readFileSync(folder.at('.git', name), 'latin1'));
    const before = [here, decoy].map(snapshot);
    a.home.write({
      '.gitconfig': `${a.home.read('.gitconfig')}[core]\nhooksPath = ${a.home.at('hooks')}\nfsmonitor = ${a.home.at('hooks/post-checkout')}\n[commit]\ngpgSign = true\n`,
    });
    const env = { GIT_DIR: decoy.at('.git'), GIT_INDEX_FILE: decoy.at('.git/index'), GIT_WORK_TREE: decoy.path };

    here.write({ '.git/index.lock': '' });
    expect(here.cli(['save'], { env }).stdout).toContain('2 changed files');
    expect([here, decoy].map(snapshot)).toEqual(before);
    expect(here.failure('load')).toMatchObject({ exit: 3, hint: expect.stringContaining('index.lock') });
    here.write({ '.git/index.lock': null, '.git/index': null, 'new.txt': null });
    expect(here.cli(['load'], { env }).code).toBe(0);
    expect([here.read('new.txt'), a.home.read('hook-ran'), snapshot(decoy)]).toEqual(['new\n', null, before[1]]);
  });

  test('keeps a later commit on its branch, and the load says where it went instead', () => {
    const here = dirty(machines().a.repository());
    const [{ id }, { files }] = [here.quicksave('save'), here.state()];
    const later = here.commit({ 'later.txt': 'later\n' });
    const { warnings } = here.quicksave('load', id);
    expect(here.git('branch', '--show-current')).toMatch(/^quicksave\/main-/);
    expect(warnings).toEqual([expect.stringContaining(here.git('branch', '--show-current'))]);
    expect([here.git('rev-parse', 'main'), here.files()]).toEqual([later, files]);

    here.quicksave('undo');
    here.quicksave('load', id, '--keep-head');
    expect([here.git('branch', '--show-current'), here.git('rev-parse', 'HEAD'), here.files()]).toEqual([
      'main',
      later,
      files,
    ]);
  });

  test('may rewrite its history and collect garbage without harming a save', () => {
    const here = machines().a.repository();
    here.commit({ 'a.txt': 'soon rewritten\n' });
    const [{ id }, { files, index }] = [dirty(here).quicksave('save'), here.state()];
    here.git('reset', '--quiet', '--hard', 'HEAD~1');
    here.git('reflog', 'expire', '--expire=now', '--all');
    here.git('gc', '--quiet', '--prune=now');
    here.quicksave('load', id);
    expect(here.state()).toMatchObject({ files, index });
    expect(here.git('show', ':staged.txt')).toBe('staged');
  });
});
