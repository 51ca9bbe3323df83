// Which store a command uses, and which worktree it takes itself for.
import { existsSync, readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { machines } from './support/machine.mjs';

describe('a linked worktree keeps its head and its undo', () => {
  const restores = {
    tar: 'tar cf all.tar project side && rm -r project side && tar xf all.tar',
    'a copy that drops times': 'find project side -exec touch -d tomorrow {} +',
  };
  test.each(Object.keys(restores).flatMap((how) => [true, false].map((isNamed) => [how, isNamed])))(
    'through %s, if its name was kept before: %s',
    (how, isNamed) => {
      const { a } = machines();
      const [main, side] = [a.repository(), a.folder('side')];
      main.git('worktree', 'add', '--quiet', side.path);
      side.write({ f: 'saved' }).quicksave('save', 'one');
      side.write({ f: 'unsaved' }).quicksave('load', 'one');
      if (!isNamed) main.write({ '.git/worktrees/side/quicksave-name': null });
      expect(a.folder('.').run('sh', ['-c', restores[how]]).code).toBe(0);
      main.quicksave('gc');
      side.quicksave('undo');
      expect(side.read('f')).toBe('unsaved');
      main.quicksave('uninstall', '--purge');
      expect(readdirSync(main.at('.git/worktrees/side'))).not.toContain('quicksave-name');
    },
  );
});

describe('in a plain folder', () => {
  const send = (folder) => folder.cli(['once', 'invoice', '--', 'sh', '-c', 'echo >> "$HOME/sent"']);

  test.each(['posts', 'posts/2026/drafts'])(
    'no second store is made above one in %s, unless that is asked for',
    (path) => {
      const top = machines().a.folder();
      send(top.inside(path));
      expect([send(top).code, top.failure('save').code, top.failure('memory', 'add', 'Tea').code]).toEqual([
        3,
        'in-the-way',
        'in-the-way',
      ]);
      expect([top.machine.home.read('sent'), existsSync(top.at('.quicksave'))]).toEqual(['\n', false]);
      expect(top.quicksave('init').root).toBe(top.path);
    },
  );

  test('a second store beside the first is pointed out, once', () => {
    const top = machines().a.folder();
    const [posts, pages] = [top.inside('posts'), top.inside('pages')];
    expect([posts, pages, pages].map((folder) => send(folder).stderr.includes('has another'))).toEqual([
      false,
      true,
      false,
    ]);
  });

  test.each(['.quicksave/workspace.yaml', '.hg/requires', '.jj/repo'])(
    'a first command below %s uses that top',
    (sign) => {
      const top = machines()
        .a.folder()
        .write({ [sign]: '' });
      for (const folder of [top.inside('posts'), top.inside('pages'), top]) expect(send(folder).code).toBe(0);
      expect(top.machine.home.read('sent')).toBe('\n');
    },
  );
});
