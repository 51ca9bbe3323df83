// `load --merge` beside git itself, which is given the same history with a commit for each save.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { machines, twoClones } from './support/machine.mjs';
import { textOfSaveFile } from './support/save-file.mjs';

const NAMES = ['a.txt', 'b.txt', 'lib/c.txt', 'lib/d.txt'];
const LINES = 12;
const original = (name) => Array.from({ length: LINES }, (_, at) => `${name}, line ${at}, as it first was\n`).join('');
const START = Object.fromEntries(NAMES.map((name) => [name, original(name)]));
const textsOf = (folder) => Object.fromEntries(Object.keys(folder.files()).map((path) => [path, folder.read(path)]));

function makeLike(folder, texts) {
  const gone = Object.keys(folder.files()).filter((path) => !(path in texts));
  folder.write(Object.fromEntries(gone.map((path) => [path, null]))).write(texts);
}

class History {
  sent = [];
  edits = 0;
  counts = { clean: 0, conflicted: 0 };

  constructor() {
    const { server } = machines();
    this.origin = server.repository(START, 'origin');
    this.oracle = server.clone(this.origin, 'oracle');
    this.clones = [0, 1, 2].map(() => machines().a.clone(this.origin));
    for (const at of this.clones.keys()) this.oracle.git('branch', `m${at}`);
  }

  record() {
    this.oracle.git('add', '--all');
    this.oracle.git('commit', '--quiet', '--allow-empty', '--message', `step ${++this.edits}`);
  }

  /** Changes the machine's files, and the oracle's. */
  change(at, how) {
    this.oracle.git('switch', '--quiet', `m${at}`);
    const texts = textsOf(this.oracle);
    how(texts, Object.keys(texts).sort());
    for (const folder of [this.oracle, this.clones[at]]) makeLike(folder, texts);
    this.record();
  }

  withLine(text, line, isTakenBack) {
    const lines = text.split(/(?<=\n)/);
    const at = (line * 3) % LINES;
    lines[at] = lines[at].replace(
      /, (as it first was|edit \d+)\n/,
      isTakenBack ? ', as it first was\n' : `, edit ${this.edits}\n`,
    );
    return lines.join('');
  }

  edit(at, file, line, isTakenBack = false) {
    this.change(at, (texts, names) => {
      const name = names[file % names.length];
      texts[name] = this.withLine(texts[name], line, isTakenBack);
    });
  }

  takeBack(at, file, line) {
    this.edit(at, file, line, true);
  }

  reshape(at, file, kind) {
    this.change(at, (texts, names) => {
      const name = names[file % names.length];
      const fresh = `${kind % 2 ? 'lib/' : ''}new-${this.edits}.txt`;
      if (kind < 3) texts[fresh] = kind === 0 ? original(fresh) : texts[name];
      if (kind > 0 && Object.keys(texts).length > 2) delete texts[name];
    });
  }

  upstream(_, file, line) {
    if (line === 0 && this.origin.git('rev-list', '--count', 'HEAD') !== '1')
      this.origin.git('revert', '--no-edit', 'HEAD');
    else {
      const name = NAMES[file % NAMES.length];
      this.origin.commit({ [name]: this.withLine(this.origin.read(name), line, false) }, `upstream ${++this.edits}`);
    }
    for (const folder of [this.oracle, ...this.clones]) folder.git('fetch', '--quiet');
  }

  /** Gives the paths in conflict. */
  oracleMerges(at, commit) {
    this.oracle.git('switch', '--quiet', `m${at}`);
    this.oracle.run('git', ['merge', '--no-ff', '--no-commit', commit]);
    return this.oracle.git('diff', '--name-only', '--diff-filter=U').split('\n').filter(Boolean);
  }

  /** Both get the same answer to each conflict. */
  settle(at, conflicts) {
    const texts = textsOf(this.oracle);
    for (const path of conflicts.filter((one) => one in texts))
      texts[path] = texts[path].replace(/^<{7}.*\n|^={7}\n(.*\n)*?^>{7}.*\n/gm, '');
    for (const folder of [this.oracle, this.clones[at]]) makeLike(folder, texts);
    this.record();
  }

  pull(at) {
    this.settle(at, this.oracleMerges(at, 'origin/main'));
    this.clones[at].git('reset', '--quiet', 'origin/main');
  }

  send(at) {
    this.change(at, () => undefined);
    this.clones[at].quicksave('save');
    this.sent.push({ from: at, file: this.clones[at].export(), commit: this.oracle.git('rev-parse', 'HEAD') });
  }

  /** Of the last two that others sent, so that merges cross. */
  merge(at, which) {
    const save = this.sent.filter(({ from }) => from !== at).at(-1 - (which % 2));
    if (!save) return;
    const conflicts = this.oracleMerges(at, save.commit);
    const result = JSON.parse(this.clones[at].warm(['load', save.file, '--merge']).stdout);
    const unlabelled = (folder) =>
      Object.fromEntries(
        Object.entries(textsOf(folder)).map(([path, text]) => [path, text.replace(/^([<>]{7}).*/gm, '$1')]),
      );
    expect([result.error, result.conflicts, unlabelled(this.clones[at])]).toEqual([
      undefined,
      conflicts,
      unlabelled(this.oracle),
    ]);
    expect(result.warnings.join()).not.toContain('is not on this machine');
    this.counts[conflicts.length > 0 ? 'conflicted' : 'clean']++;
    this.settle(at, conflicts);
  }

  /** The usual way: another machine sends, and this one merges that at once. */
  fetch(at, other) {
    this.send((at + 1 + (other % 2)) % 3);
    this.merge(at, 0);
  }

  play(steps) {
    for (const [name, ...numbers] of steps) this[name](...numbers);
    return this;
  }
}

test('a merge gives what git gives, whatever three machines and their upstream have done', () => {
  const kinds = ['edit', 'edit', 'edit', 'takeBack', 'reshape', 'upstream', 'pull', 'send', 'merge', 'fetch', 'fetch'];
  const step = fc.tuple(fc.constantFrom(...kinds), fc.nat(2), fc.nat(3), fc.nat(3));
  let merges = 0;
  fc.assert(
    fc.property(fc.noBias(fc.array(step, { minLength: 40, maxLength: 40 })), (steps) => {
      const { clean, conflicted } = new History().play(steps).counts;
      merges += clean + conflicted;
    }),
    {
      seed: Number(process.env.QUICKSAVE_SEED ?? 1),
      numRuns: Number(process.env.QUICKSAVE_RUNS ?? 3),
      endOnFailure: true,
    },
  );
  expect(merges).toBeGreaterThan(0);
}, 1_800_000);

const script = (text) =>
  text.split(', ').map((step) => step.split(' ').map((word, at) => (at > 0 ? Number(word) : word)));

test.each([
  [
    'upstream reverts a commit that one side had pulled',
    'edit 0 0 1, fetch 1 1, upstream 0 1 2, pull 0, upstream 0 0 0, pull 1, fetch 0 0',
  ],
  [
    'two machines merge each other, and one then takes an edit back',
    'edit 0 0 1, edit 1 1 1, send 0, send 1, merge 0 0, merge 1 0, takeBack 0 0 1, takeBack 0 1 1, edit 1 2 2, fetch 0 0, fetch 1 1',
  ],
  [
    'the save that both share never reached the machine that merges',
    'edit 0 0 1, fetch 1 1, takeBack 1 0 1, fetch 2 1, edit 0 0 3, fetch 2 0',
  ],
  ['one side renames what the other edits', 'reshape 0 0 2, edit 1 0 1, fetch 0 0'],
  ['one side moves a folder that the other adds to', 'reshape 0 2 2, reshape 0 2 2, reshape 1 0 1, fetch 0 0'],
])('so it does where %s', (_, steps) => {
  const { clean, conflicted } = new History().play(script(steps)).counts;
  expect(clean + conflicted).toBeGreaterThan(0);
});

test('what a merge needs of earlier saves does not carry their text along', () => {
  const { here, there } = twoClones();
  there.quicksave(
    'load',
    here.write({ 'notes.txt': 'keep this\ndrop this name\n', 'gone.txt': 'drop this file' }).export(),
  );
  const text = textOfSaveFile(there.write({ 'notes.txt': 'keep this\n', 'gone.txt': null }).export());
  expect([text.includes('"earlier"'), text.includes('keep this'), text.includes('drop this')]).toEqual([
    true,
    true,
    false,
  ]);
});

test('a file where the other side has a folder is kept beside it', () => {
  const { here, there } = twoClones();
  here.write({ notes: 'a file' });
  const { conflicts } = JSON.parse(
    here.warm(['load', there.write({ 'notes/a.md': 'in a folder' }).export(), '--merge']).stdout,
  );
  expect([conflicts, here.read('notes.from-here'), here.read('notes/a.md')]).toEqual([
    ['notes'],
    'a file',
    'in a folder',
  ]);
});

test("the project's merge attributes and the user's drivers hold, and other settings do not", () => {
  const { here, there } = twoClones({
    '.gitattributes': 'log.md merge=union\nmine merge=keep\n',
    'log.md': 'base\n',
    'a.txt': 'base\n',
  });
  here.git('config', 'merge.keep.driver', 'true');
  here.write({ mine: 'ours' });
  there.write({ mine: 'theirs' });
  here.git('config', '--global', 'merge.conflictStyle', 'diff3');
  here.write({ 'log.md': 'base\nours\n', 'a.txt': 'ours\r\n' });
  here.warm(['load', there.write({ 'log.md': 'base\ntheirs\n', 'a.txt': 'theirs\r\n' }).export(), '--merge']);
  expect([here.read('mine'), here.read('log.md'), here.read('a.txt')]).toEqual([
    'ours',
    'base\nours\ntheirs\n',
    '<<<<<<< here\nours\r\n=======\ntheirs\r\n>>>>>>> save\n',
  ]);
});

test('a commit that came only as a merged file is merged when its own machine sends it', () => {
  const { server } = machines();
  const origin = server.repository(START, 'origin');
  const [one, two, three] = [0, 1, 2].map(() => machines().a.clone(origin));
  two.commit({ 'two.txt': 'committed\n' });
  three.commit({ 'three.txt': 'committed\n' });
  three.quicksave('load', two.export(), '--merge');
  one.write({ 'one.txt': 'new\n' }).quicksave('load', three.export(), '--merge');
  one.quicksave('load', two.write({ 'two.txt': 'committed\nedited\n' }).export(), '--merge');
  expect(textsOf(one)).toEqual({
    ...START,
    'one.txt': 'new\n',
    'two.txt': 'committed\nedited\n',
    'three.txt': 'committed\n',
  });
});

test('a merge does not call a file incomplete for the changes that this side withheld', () => {
  const { here, there } = twoClones(START);
  const secret = `DB_PASSWORD = 'Zk8vQ2mXw7Lp4Rt9'\n${START['a.txt']}`;
  there.quicksave('load', here.write({ 'a.txt': secret }).export());
  there.commit({ 'a.txt': `${START['a.txt']}theirs\n` });
  const { warnings } = here.quicksave('load', there.export(), '--merge');
  expect([here.read('a.txt'), warnings.filter((one) => one.includes('a.txt'))]).toEqual([`${secret}theirs\n`, []]);
});
