// What stays at home in a Mercurial repository, beside what `hg` itself ignores.
import { describe, expect, test } from 'vitest';
import { HookedSession, useWarmHooks } from './support/hooks.mjs';
import { machines, scratch } from './support/machine.mjs';
import { textOfSaveFile } from './support/save-file.mjs';
import { program } from './support/servers.mjs';

useWarmHooks();

const NAMES = ['a.csv', 'b.xlsx', 'c.json', 'd#1', 'e+f.TMP', 'aa.txt', 'keep', 'x1', 'x!'];
const FILES = ['', 'out/', 'data/deep/', 'sub/', 'sub/out/'].flatMap((folder) => NAMES.map((name) => folder + name));

function repository(...settings) {
  const project = machines().a.folder();
  const hg = (...args) =>
    project.run(program('hg'), ['--config', 'storage.dirstate-v2.slow-path=allow', ...args]).stdout;
  hg('init', ...settings);
  return { project, hg };
}

describe.skipIf(!program('hg'))('Mercurial', () => {
  test.each([
    { '.hgignore': 'syntax: glob\r\n*.{csv,xlsx}\r\ndata/**.json\r\nd\\#1 # a comment\r\ne+f.*\r\n' },
    { '.hgignore': 'glob:out/\nrelglob:x[!0-9]\nrootglob:?.csv\nglob:**/deep/k??p\n' },
    { '.hgignore': 'relre:\\.csv\\Z\n(?P<one>a)(?P=one)\\.txt$\n(?i)\\.tmp$\n\\Ax1\n' },
    { '.hgignore': '^out/(?!keep)\n^data/\n^sub/$\n' },
    { '.hgignore': 'include:more\nsubinclude:sub/rules\n', more: 'glob:*.csv\n', 'sub/rules': '^x1\nglob:*.json\n' },
    { '.hg/hgrc': '[paths]\nignore = no\n[ui]\nignore.mine = .hg/mine\n', '.hg/mine': 'glob:keep\n' },
  ])('and an export agree on %j', (rules) => {
    const { project, hg } = repository();
    project.write({ ...Object.fromEntries(FILES.map((path) => [path, path])), ...rules });
    const travelling = project.quicksave('show', project.export()).files.map(({ path }) => path);
    expect(hg('status', '--ignored')).not.toBe('');
    expect(travelling.sort()).toEqual(hg('status', '--unknown', '--no-status').split('\n').slice(0, -1).sort());
  });

  test.each([0, 1])('tracks files that a rule matches, and they travel (dirstate-v2: %i)', (isV2) => {
    const { project, hg } = repository('--config', `format.use-dirstate-v2=${isV2}`);
    project.write(Object.fromEntries(FILES.map((path) => [path, path])));
    project.write({ '.hgignore': 'glob:*.csv\nglob:out\n^data$\n', '.gitignore': 'keep\n' });
    hg('add', 'a.csv', 'keep', 'out/keep', 'out/x1', 'data/deep/c.json');
    hg('commit', '--user', 'test', '--message', 'First');
    hg('copy', 'a.csv', 'copy.csv');
    hg('forget', 'out/x1');
    const travelling = project.quicksave('show', project.export()).files.map(({ path }) => path);
    const expected = hg('status', '--clean', '--added', '--unknown', '--no-status').split('\n').slice(0, -1);
    expect(expected).toEqual(expect.arrayContaining(['copy.csv', 'out/keep', 'data/deep/c.json']));
    expect(travelling.sort()).toEqual(expected.filter((path) => path !== 'sub/keep').sort());
  });

  test.each([
    ['a file', 'seed.csv', 4, 0],
    ['a large file', 'seed.csv', 6 * 2 ** 20, 0],
    ['a file in a build folder', 'dist/seed.csv', 4, 0],
    ['after five moves, a file', 'seed.csv', 4, 5],
  ])('%s that only the sender tracks is named on its way back, and not deleted', (_, path, size, moves) => {
    const [{ project, hg }, { project: other }, { project: third }] = [repository(), repository(), repository()];
    project.write({ '.hgignore': 'glob:*.csv\nglob:dist\n', [path]: 'data'.repeat(size / 4) });
    hg('add', path);
    expect(other.quicksave('load', project.export()).warnings).toEqual([expect.stringContaining(`ignores ${path}`)]);
    for (let move = 0; move < moves; move++) {
      third.quicksave('load', other.export());
      other.quicksave('load', third.write({ move: `${move}` }).export());
    }
    const { missing } = project.quicksave('load', other.write({ more: '' }).export());
    expect([missing.map((one) => one.path), project.read(path).length]).toEqual([[path], size]);
  });

  test.each(['', 'inner/'])('keeps new files at home too after a rewind, in "%s"', (top) => {
    const project = machines()
      .a.folder()
      .write({ [`${top}.hgignore`]: 'include:more\n', [`${top}more`]: '' });
    project.run(program('hg'), ['init', `./${top}`]);
    project.quicksave('save', 'early');
    project
      .write({ [`${top}more`]: 'syntax: glob\n*.csv\n', [`${top}a.csv`]: 'stays home' })
      .quicksave('load', 'early');
    const text = textOfSaveFile(project.write({ [`${top}b.csv`]: 'stays home', [`${top}c.txt`]: 'new work' }).export());
    expect(text.match(/stays home|new work/g)).toEqual(['new work']);
  });

  test('gets its lost rules back one at a time', () => {
    const { project } = repository();
    project.write({ '.hgignore': 'syntax: glob\n*.log\n' }).quicksave('save', 'early');
    project.write({ '.hgignore': 'syntax: glob\n*.log\n*.csv\n*.dat\n' }).quicksave('load', 'early');
    project.write({ '.hgignore': 'syntax: glob\n*.csv\n' }).quicksave('save');
    project.write({ '.hgignore': '', 'a.csv': 'new work', 'b.log': 'new work', 'c.dat': 'stays home' });
    expect(textOfSaveFile(project.export()).match(/stays home|new work/g)).toEqual(['new work']);
    expect(project.quicksave('export', '--dry-run').withheld.map(({ path }) => path)).toEqual(['c.dat']);
  });

  test('keeps a file at home while the loss of its rule is shelved', () => {
    const { project, hg } = repository();
    project.write({ '.hgignore': '' }).quicksave('save', 'early');
    project.write({ '.hgignore': 'glob:*.csv\n', 'a.csv': 'stays home' });
    hg('commit', '--addremove', '--user', 'Test', '--message', 'rule');
    project.quicksave('load', 'early');
    hg('shelve');
    project.quicksave('save');
    hg('unshelve');
    expect([project.read('.hgignore'), textOfSaveFile(project.export()).includes('stays home')]).toEqual(['', false]);
  });

  test('keeps a file at home after a revert of the rule that was typed again', () => {
    const { project, hg } = repository();
    project.write({ '.hgignore': '' });
    hg('commit', '--addremove', '--user', 'Test', '--message', 'start');
    project.quicksave('save', 'early');
    project.write({ '.hgignore': 'glob:*.csv\n', 'a.csv': 'stays home' }).quicksave('load', 'early');
    project.write({ '.hgignore': 'glob:*.csv\n' }).quicksave('save');
    hg('revert', '--no-backup', '.hgignore');
    const text = textOfSaveFile(project.write({ 'b.csv': 'new work' }).export());
    expect(text.match(/stays home|new work/g)).toEqual(['new work']);
  });

  test('has a pattern that cannot be read: the save is made, and the export refused', () => {
    const { project } = repository();
    project.write({ '.hgignore': '# mine\n(?x) a \\. csv\n', 'a.csv': 'stays home' }).quicksave('save');
    expect(project.failure('export', '-o', `${scratch()}/x.qsave`).message).toContain('line 2 of .hgignore');
  });

  test('keeps a file at home that is ignored since the save, or until a load', () => {
    const { project } = repository();
    project.write({ '.hgignore': 'include:more\n', more: '', 'a.csv': 'stays home' }).quicksave('save', 'early');
    project.write({ more: 'glob:*.csv\n', 'b.csv': 'stays home' });
    expect(textOfSaveFile(project.export('early'))).not.toContain('stays home');
    project.quicksave('load', 'early');
    expect(textOfSaveFile(project.export())).not.toContain('stays home');
  });

  test('ignores a new file, which is saved before the next command', () => {
    const { project } = repository();
    project.write({ '.hgignore': 'glob:*.txt\n' }).quicksave('init', '--agent', 'claude-code');
    const session = new HookedSession(project);
    session.start();
    session.prompt('Go on');
    project.write({ 'notes.txt': 'first' });
    session.beginCall('echo second > notes.txt');
    project.write({ 'notes.txt': 'second' }).quicksave('load', project.quicksave('list')[0].id, '--path', 'notes.txt');
    expect(project.read('notes.txt')).toBe('first');
  });
});
