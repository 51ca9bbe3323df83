// Saves from Linux, loaded where case is ignored or some names are forbidden. The other systems are simulated.
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { isForbiddenName } from '../src/workspace/file-names.ts';
import { CLI, machines, twoClones } from './support/machine.mjs';

const OTHER_DISK = fileURLToPath(new URL('./support/other-disk.cjs', import.meta.url));

function on(platform, project, ...args) {
  const env = { PRETEND_PLATFORM: platform, PRETEND_DISK: project.machine.path };
  const { stdout, stderr } = project.run(process.execPath, ['-r', OTHER_DISK, CLI, ...args, '--json'], { env });
  expect(stdout, stderr).not.toBe('');
  return JSON.parse(stdout);
}

test('names that the disk takes for the same are refused, all at once, and the rest can be had', () => {
  const { here, there } = twoClones({ 'README.md': 'hello\n' });
  here.commit({ 'mark.h': 'small', 'MARK.h': 'large' });
  here.write({ 'readme.md': 'twin', 'caf\u00e9': '1', 'cafe\u0301': '2', Docs: 'file', 'docs/a': 'a', other: 'fine' });
  const [file, before] = [here.export(), there.state()];
  const { error } = on('darwin', there, 'load', file, '--replace');
  expect(error.paths.sort()).toEqual(
    ['Docs', 'docs', 'MARK.h', 'mark.h', 'README.md', 'readme.md', 'caf\u00e9', 'cafe\u0301'].sort(),
  );
  expect(error).toMatchObject({
    code: 'in-the-way',
    message: expect.stringContaining('"readme.md" and "README.md"'),
    hint: expect.stringContaining('Rename one'),
  });
  expect(there.state()).toEqual(before);
  expect(on('darwin', there, 'load', file, '--path', 'other').changes).toEqual([{ path: 'other', change: 'added' }]);

  expect(there.quicksave('load', file, '--replace').warnings).toEqual([]);
  expect(there.files()).toEqual(here.files());
});

test('an empty folder is asked too', () => {
  const { a, b } = machines();
  const file = a.folder().write({ a: '1', A: '2' }).export();
  expect(on('darwin', b.folder(), 'load', file).error.paths).toEqual(['A', 'a']);
});

test('removing one of two such names does not remove the other', () => {
  const { here, there } = twoClones({ 'mark.h': 'same', 'MARK.h': 'same' });
  there.git('update-index', '--assume-unchanged', 'MARK.h');
  there.write({ 'MARK.h': null });
  here.git('rm', '--quiet', 'MARK.h');
  expect(on('darwin', there, 'load', here.export(), '--replace').error.paths).toEqual(['MARK.h', 'mark.h']);
  expect(there.read('mark.h')).toBe('same');
});

test.each([[[]], [['--merge']]])('a rename that changes only case keeps the file, and can be undone %j', (flags) => {
  const { here, there } = twoClones({ 'Same.txt': 'same\n', 'Edited.txt': 'old\n' });
  const before = there.state();
  here.git('mv', 'Same.txt', 'same.txt');
  here.git('mv', 'Edited.txt', 'edited.txt');
  here.write({ 'edited.txt': 'new\n' });
  expect(on('darwin', there, 'load', here.export(), ...flags)).toMatchObject({ warnings: [] });
  expect(there.files()).toEqual(here.files());
  expect(on('darwin', there, 'undo')).toMatchObject({ warnings: [] });
  expect(there.state()).toEqual(before);
});

test('a save made after such a rename has the file once', () => {
  const { here, there } = twoClones({ 'Name.txt': 'text\n' });
  here.git('mv', 'Name.txt', 'name.txt');
  there.quicksave('load', here.export(on('darwin', here, 'save').id));
  expect(there.state()).toEqual(here.state());
});

test.each([
  [['CON', 'docs/aux.txt', 'what?'], 'committed.'],
  [['a:b', 'c\\d', 'nul'], 'fine'],
])('Windows refuses %j by name', (names, committed) => {
  const { here, there } = twoClones();
  here.commit({ [committed]: 'text' });
  const file = here.write(Object.fromEntries(names.map((name) => [name, 'text']))).export();
  const before = there.state();
  const { error } = on('win32', there, 'load', file);
  expect(error).toMatchObject({ code: 'in-the-way', hint: expect.stringContaining('Rename them') });
  expect(error.paths).toEqual(committed === 'fine' ? names : [...names, committed]);
  for (const name of names) expect(error.message).toContain(name);
  expect(there.state()).toEqual(before);
});

test('the names that Windows forbids', () => {
  const forbidden = ['con', 'a/PRN.tar.gz', 'Aux /b', 'COM1', 'lpt9.txt', 'a.', 'a /b', 'a\tb', ...'<>:"|?*\\'];
  const all = [...forbidden, 'console', 'a.con', 'com10', 'auxiliary/x', '.env', 'a b/c.d'];
  expect(all.filter(isForbiddenName)).toEqual([]);
  const { platform } = process;
  onTestFinished(() => void Object.defineProperty(process, 'platform', { value: platform }));
  Object.defineProperty(process, 'platform', { value: 'win32' });
  expect(all.filter(isForbiddenName)).toEqual(forbidden);
});

test.runIf(process.platform === 'linux').each(['a repository', 'a plain folder'])(
  'names that are not UTF-8 are saved, loaded and moved, in %s',
  (kind) => {
    const { a, b } = machines();
    const here = kind === 'a repository' ? a.repository() : a.folder();
    const shell = (folder, script) => {
      const { code, stdout } = folder.run('sh', ['-ec', `E=$(printf '\\351'); F=$(printf '\\377'); ${script}`], {
        encoding: 'latin1',
      });
      expect(code).toBe(0);
      return stdout;
    };
    const inGit = (script) => kind === 'a repository' && shell(here, script);
    const state = (folder) =>
      shell(
        folder,
        "grep -r '' . --exclude-dir=.git --exclude-dir=.quicksave | sort; test ! -d .git || git ls-files -s",
      );
    shell(here, 'mkdir "d$E"; echo old > "d$E/é"; echo old > "gone$F"; echo "*.local" > .gitignore');
    inGit('git add -A; git commit -qm names');
    shell(
      here,
      'echo new > "d$E/é"; rm "gone$F"; echo 1 > "caf$E"; echo 2 > "caf$F"; echo 3 > café; echo 4 > "caf\ufffd"',
    );
    inGit('git add "caf$E"; git add -N "caf$F"');
    const travelling = state(here);
    shell(here, 'echo ignored > "$E.local"');
    const saved = state(here);
    expect(here.quicksave('save', 'names').skipped).toEqual([]);

    shell(here, 'rm -r "d$E" caf* "$E.local"; echo back > "gone$F"');
    inGit('git add -A; git commit -qm later');
    const later = state(here);
    here.quicksave('load', 'names');
    expect(state(here)).toBe(saved);
    const there = b.folder();
    there.quicksave('load', here.export('--full'));
    expect(state(there)).toBe(travelling);
    here.quicksave('undo');
    expect(state(here)).toBe(later);
  },
);
