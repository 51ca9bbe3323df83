// Starting a run, stopping it, and looking at it afterwards.
import { expect, test, vi } from 'vitest';
import { itemsInList } from '../src/runs/folder/item-list.ts';
import { CLI, machines, processesOf, twoClones } from './support/machine.mjs';
import { RUN, withRun } from './support/runs.mjs';
import { sitting, standIn, turnsOn } from './support/stand-in.mjs';

const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 });

test('one command makes a run that is ready to start, and the text in it stays text', () => {
  const { a } = machines();
  const project = a.folder();
  const objective = 'Two posts.\n## How To Verify\n```\nfalse\n```';
  const words = ['--objective', objective, '--item', 'Tea', 'Say "$&"', '--verify', 'test -d posts'];
  expect(project.quicksave('run', 'init', 'posts', ...words)).toMatchObject({ ok: true, warnings: [] });
  standIn(a);
  const { stdout } = project.cli(['run', 'start', 'posts']);
  expect(stdout).toMatch(/Time box +8h.*Two posts.* is completed.*F001 +Tea.*F002 +Say "\$&"/s);
  for (const [cause, ...flags] of [
    [/--title or --objective/, 'new'],
    [/no kind of effect/, 'new', '--objective', 'x', '--effects', 'post'],
    [/placeholder/, 'new', '--objective', 'x', '--item', 'Replace with the new logo'],
    [/cannot be read/, 'new', '--objective', 'x', '--items', 'none.md'],
    [/already/, 'posts', '--force', '--objective', 'x'],
  ])
    expect(project.failure('run', 'init', ...flags).message).toMatch(cause);
  expect(project.read('new/contract.md')).toBe(null);
});

test('a Markdown list gives its items, however it is written', () => {
  const list = `---\ntags:\n- no\n---\n# Plan\n\nSome words.\n<!--\n- not this\n-->\n- [x] One\n * [ ] Two\n   - short\n\n   and warm\n-\n- \n* * *\n## More\n1) Three\n\`\`\`\n- nor this\n\`\`\`\n`;
  for (const text of [list, list.replaceAll('\n', '\r\n')])
    expect(itemsInList(text)).toEqual([
      { title: 'One', isDone: true },
      { title: 'Two', isDone: false, description: '- short\nand warm' },
      { title: 'Three', isDone: false },
    ]);
  expect(itemsInList('---\n- [x](url) a\nand b\n---\n- c')).toEqual([
    { title: '[x](url) a', description: 'and b', isDone: false },
    { title: 'c', isDone: false },
  ]);
  expect(() => itemsInList('Only words')).toThrow('no items');
});

test('a detached run is stopped by name, and carries on here with all that it was given, and elsewhere without the rights', async () => {
  const { here, there } = twoClones();
  withRun(here, { items: 2 });
  standIn(here.machine, { doer: 'sleep 600' });
  const onEnd = 'echo "$QUICKSAVE_RUN_STATUS $QUICKSAVE_RUN_FOLDER" >> ~/ended';
  const flags = ['--write', 'posts', '--model', 'sonnet', '--time-box', '3h', '--on-end', onEnd];
  expect(here.cli(['run', 'start', RUN, '--detach', '--budget-usd', '0'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('above 0'),
  });
  const { code, stdout } = here.cli(['run', 'start', RUN, '--detach', ...flags]);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/Time box +3h.*background.*run\.log/s)]);
  await until(() => expect(turnsOn(here.machine)).toEqual(['1']));
  expect(here.quicksave('run', 'stop')).toMatchObject({
    status: 'partial',
    reason: expect.stringContaining('run stop'),
  });
  await until(() => expect(processesOf(here)).toEqual([]));
  expect(sitting(here, '--if-interrupted').told).toBe('');
  const file = here.export();

  standIn(here.machine, { doer: 'echo BLOCKED: later' });
  expect(sitting(here).told).toMatch(/Claude Code \(sonnet\).*3h.*only in \S+ and posts;/s);
  expect(here.machine.home.read('arguments')).toMatch(/posts\/\*\*.*--model=sonnet/);
  expect(here.machine.home.read('ended')).toBe(`partial ${RUN}\n`.repeat(2));
  expect(sitting(here, '--read-only').told).toMatch(/only in \S+;/);

  const command = `quicksave run start ${RUN} --write posts`;
  expect([there.cli(['load', file]).stdout, there.cli(['status']).stdout]).toEqual(
    Array(2).fill(expect.stringContaining(command)),
  );
  standIn(there.machine);
  expect(sitting(there).told).toMatch(/does not travel.*Claude Code \(sonnet\).*3h.*only in \S+;/s);
  expect([there.machine.home.read('arguments').includes('posts'), there.machine.home.read('ended')]).toEqual([
    false,
    null,
  ]);
});

test('--write opens no more than a folder of the project', () => {
  const { a } = machines();
  const project = withRun(a.repository()).write({ away: { symlink: '..' }, '.gitignore': 'drafts/\n' });
  standIn(a);
  for (const [path, cause] of [
    ['away/new', /outside the project/],
    ['.', /whole project/],
    ['.git/hooks', /git's/],
    ['README.md', /a file/],
    ['drafts/new', /ignored/],
  ])
    expect(project.failure('run', 'start', RUN, '--write', path).message).toMatch(cause);
});

test('on a terminal, an agent with no sandbox runs only after a yes', () => {
  const { a } = machines();
  const project = withRun(a.repository());
  standIn(a);
  a.bin.write({ bwrap: { text: '#!/bin/sh\nexit 1\n', mode: 0o755 } });
  const answering = (key) => {
    const start = `stty cols 400; ${process.execPath} ${CLI} run start ${RUN} --allow-writes`;
    const typing = `until grep -qs 'all the same' ~/screen; do sleep 0.05; done; printf '${key}\\r'`;
    return project.run('sh', ['-c', `rm -f ~/screen; { ${typing}; } | script -qefc '${start}' ~/screen`]);
  };
  expect(answering('n')).toMatchObject({ code: 3, stdout: expect.stringContaining('bubblewrap') });
  expect(turnsOn(a)).toEqual([]);
  expect(answering('y')).toMatchObject({ code: 0, stdout: expect.stringContaining('not confined') });
});

test("a report holds only the run's work, and writing one changes nothing", () => {
  const { a } = machines();
  const project = withRun(a.repository(), { items: 2 });
  standIn(a, {
    doer: 'echo "part $item" > $item.txt; [ $item = 2 ] && [ ! -e ~/on ] && echo BLOCKED: wait || echo Done.',
  });
  sitting(project, '--allow-writes');
  project.write({ 'between.txt': 'mine\n' }).cli(['once', 'mine', '--', 'echo', 'not-of-the-run']);
  project.write({
    [`${RUN}/feature_list.json`]: project.read(`${RUN}/feature_list.json`).replace('blocked', 'pending'),
  });
  a.home.write({ on: '' });
  expect(sitting(project).status).toBe('completed');
  project.quicksave('report', RUN, '-o', 'report.html');
  project.quicksave('report', '-o', `${RUN}/artifacts/other.html`);
  expect(project.quicksave('run', 'status', RUN).status).toBe('completed');
  project.write({ 'later.txt': 'mine\n', '1.txt': 'rewritten\n' }).quicksave('report', RUN, '-o', 'report.html');
  const report = project.read('report.html');
  expect(report).toMatch(/Changes.*2 files.*part 1.*part 2/s);
  expect(report).not.toMatch(/between|later\.txt|rewritten|not-of-the-run/);
});

test('a run with a broken file can still be viewed', () => {
  const { a } = machines();
  const project = withRun(a.repository());
  standIn(a, { doer: 'echo BLOCKED: no key' });
  sitting(project);
  const contract = project.read(`${RUN}/contract.md`).replace('effects: none', 'effects: some');
  project.write({ [`${RUN}/feature_list.json`]: '{', [`${RUN}/state.json`]: '[', [`${RUN}/contract.md`]: contract });
  expect(project.quicksave('run', 'status', RUN)).toMatchObject({
    status: 'partial',
    items: [{ title: 'F001: Make part 1', status: 'blocked' }],
    failures: [{ message: 'no key' }],
    problems: ['state.json', 'contract.md', 'feature_list.json'].map((name) => expect.stringContaining(name)),
  });
  project.quicksave('report', RUN, '-o', '../report.html');
  expect(project.read('../report.html')).toMatch(/broken file.*state.json is invalid.*no key/s);
});
