// The library's side of the save screen, and reports.
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { rowsOf } from '../src/ui/page/saves/lanes.ts';
import { TOKEN } from './support/library.mjs';
import { machines } from './support/machine.mjs';
import { libraryOn } from './support/remotes.mjs';
import { sql } from './support/store.mjs';
import { Transcript } from './support/transcript.mjs';

test('pages cover every save once, and search and filters narrow them', async () => {
  const folder = machines().a.repository();
  const [project, transcript] = [await libraryOn(folder), new Transcript(folder)];
  const ids = [];
  for (const [index, reply] of ['Tea', 'Çay at 50%', 'a [b] *', 'Tea again', 'Last'].entries()) {
    transcript.turn(`Step ${index}`, reply);
    ids.push((await project.save()).id);
  }
  await project.rm(ids[3]);
  await project.name(ids[0], 'start');
  sql(folder, "UPDATE saves SET created_at = '2026-01-01T00:00:00.000Z'");
  const first = await project.browse.cards({ limit: 3 });
  const second = await project.browse.cards({ limit: 3, after: first.next });
  expect(
    [...first.cards, ...second.cards].map(({ save, follows }) => [save.id, ...follows].map((id) => ids.indexOf(id))),
  ).toEqual([[4, 2], [2, 1], [1, 0], [0]]);
  expect(second).toMatchObject({ next: null, head: ids[4], slots: { [ids[0]]: 'start' } });

  sql(folder, "UPDATE saves SET envelope = '{' WHERE id = ?", ids[4]);
  const found = async (query) => (await project.browse.cards(query)).cards.map(({ save }) => ids.indexOf(save.id));
  const queries = [
    { text: 'çAY step' },
    { text: '*' },
    { text: '[b]' },
    { text: '%' },
    { text: 'START' },
    { only: 'named' },
    { only: 'auto' },
    { agent: 'codex' },
    { agent: 'claude-code' },
  ];
  expect(await Promise.all(queries.map(found))).toEqual([[1], [2], [2], [1], [0], [0], [], [], [2, 1, 0]]);
});

test.each([
  [10, false],
  [5_000_000, true],
])('a save shows only its own turns, after %d bytes', async (size, isLastTurnAhead) => {
  const folder = machines().a.repository();
  const [project, transcript] = [await libraryOn(folder), new Transcript(folder)];
  transcript
    .user('One')
    .call('Read', { file_path: 'a' }, 'x'.repeat(size))
    .assistant('1', { usage: { input_tokens: 7, cache_read_input_tokens: 3 } });
  const whole = await project.save();
  transcript.user('Two');
  const half = await project.save();
  transcript.assistant('2').turn('Three', '3');
  await project.save();
  transcript.turn('Four', '4');
  const latest = await project.save();

  const replies = async (...args) => (await project.browse.turns(...args)).turns.map(({ reply }) => reply);
  expect([await replies(whole.id), await replies(latest.id, { before: 4, limit: 2 })]).toEqual([['1'], ['2', '3']]);
  expect(await project.browse.turns(half.id)).toMatchObject({
    turns: [{}, { reply: isLastTurnAhead ? '2' : '' }],
    isLastTurnAhead,
  });
  expect((await project.browse.usage(whole.id)).points).toMatchObject([{ turn: 1, contextTokens: 10, tokens: 10 }]);
});

test('lines of descent fork and join', () => {
  const cards = [['merge', 'left', 'right'], ['right', 'root'], ['left', 'root'], ['root']].map(([id, ...follows]) => ({
    save: { id },
    follows,
  }));
  expect(rowsOf(cards)).toEqual([
    { lane: 0, arriving: [], leaving: [0, 1], passing: [] },
    { lane: 1, arriving: [1], leaving: [1], passing: [0] },
    { lane: 0, arriving: [0], leaving: [0], passing: [1] },
    { lane: 0, arriving: [0, 1], leaving: [], passing: [] },
  ]);
});

describe('an edit of a memory', () => {
  test.each([
    [
      '---\ntitle: Old\ntags: [a]\n# Mine\nowner: me\n---\n\nText\n',
      'New: 1',
      '---\ntags: [a]\n# Mine\nowner: me\ntitle: "New: 1"\n---\n\nPort 9090\n',
    ],
    ['---\r\ntitle: Old\r\n---\r\n\r\nText\r\n', 'Old', '---\r\ntitle: Old\r\n---\r\n\r\nPort 9090\r\n'],
    [
      '---\nsummary: Old\nfiles: [gone.js]\n---\n',
      undefined,
      '---\nsummary: Old\nfiles: [gone.js]\n---\n\nPort 9090\n',
    ],
    ['Port 8080\n', 'Port 8080', 'Port 9090\n'],
    ['Port 8080\n', 'Ports', '---\ntitle: Ports\n---\n\nPort 9090\n'],
  ])('keeps the rest of %j', async (before, title, after) => {
    const folder = machines().a.repository().write({ '.quicksave/memory/note.md': before });
    const { memory } = await libraryOn(folder);
    const [was] = await memory.list();
    const edited = await memory.edit(was.id, 'Port 9090', { title, was });
    expect([folder.read('.quicksave/memory/note.md'), await memory.list()]).toEqual([after, [edited]]);
    expect((await memory.show(was.id)).history.map(({ body }) => body)).toEqual(['Port 9090', was.body]);
  });

  test('overwrites nothing that its author has not seen', async () => {
    const { memory } = await libraryOn(machines().a.repository());
    const add = (title) => memory.add(`About ${title}`, { title });
    const [changed, superseded, forgotten, kept] = [await add('A'), await add('B'), await add('C'), await add('D')];
    writeFileSync(changed.path, readFileSync(changed.path, 'utf8').replace('About A', 'Changed in an editor'));
    await memory.add('Newer', { title: 'B' });
    await memory.forget(forgotten.id);
    const before = await memory.list();
    for (const [was, title] of [[changed], [superseded], [forgotten], [kept, 'b']])
      await expect(memory.edit(was.id, 'Mine', { title, was })).rejects.toMatchObject({ code: 'in-the-way' });
    await expect(memory.edit(kept.id, `Use ${TOKEN}`)).rejects.toMatchObject({ code: 'secret' });
    expect(await memory.list()).toEqual(before);
  });
});

describe('a report', () => {
  test('has no secret, even one that was removed or cut in two, and no private memory', () => {
    const key = (line) =>
      `-----BEGIN RSA PRIVATE KEY-----\n${`${'MIIEpAIBAAKCAQE4'.repeat(4)}\n`.repeat(9)}${line.repeat(8)}\n${`${'QUFB'.repeat(16)}\n`.repeat(9)}-----END RSA PRIVATE KEY-----\n`;
    const project = machines().a.repository({
      '.gitignore': '.env\n',
      'old.js': `use('${TOKEN}');\n`,
      'key.txt': key('b2xkb2xk'),
    });
    project.write({
      '.env': 'DB_PASSWORD=tr0ub4dor-and-3\n',
      'old.js': 'use(token);\n',
      'key.txt': key('bmV3bmV3'),
      'fine.js': 'shown();\n',
    });
    project.quicksave('memory', 'add', 'My locker is by the persimmon tree.', '--scope', 'local');
    new Transcript(project)
      .user(`${'x '.repeat(92)}${TOKEN}`)
      .call('Bash', { command: 'cat .env' }, `tr0ub4dor-and-3${' y'.repeat(145)}`)
      .assistant('My locker is by the persimmon tree.');
    project.cli(['once', 'login', '--', 'echo', 'tr0ub4dor-and-3']);
    project.quicksave('save', '-m', `With ${TOKEN}`);

    const { file, withheld, redactions } = project.quicksave('report', '-o', 'report.html');
    const page = readFileSync(file, 'utf8');
    expect(page).toMatch(/shown.*REDACTED/s);
    expect(page.match(/ghp_\w*|dor-and-3|bmV3|b2xk|persimmon|<script|https?:/g)).toBe(null);
    expect([withheld.map(({ path }) => path), redactions > 3]).toEqual([['key.txt', 'old.js'], true]);
  });

  test('keeps home what the plan now excludes, and the path of the home folder', () => {
    const project = machines().a.repository();
    const home = project.machine.home.path;
    project.write({ 'data/people.csv': 'Ada,1815\n', [`${TOKEN}.txt`]: `${home}/bin\n` });
    new Transcript(project).user(`Look in ${home}.`).call('Bash', { command: `ls ${home}/notes` }, `${home}/notes/a`);
    project.quicksave('save', 'early');
    project.write({ '.quicksave/workspace.yaml': 'paths:\n  exclude: [data/]\n' });
    const { file, withheld } = project.quicksave('report', 'early', '-o', 'report.html');
    const page = readFileSync(file, 'utf8');
    expect(withheld).toEqual([{ path: 'data/people.csv', reason: 'the plan excludes it' }]);
    expect(['Ada,', home, TOKEN, 'ls ~/notes'].filter((text) => page.includes(text))).toEqual(['ls ~/notes']);

    project.write({ '.quicksave/workspace.yaml': 'paths:\n  exclude: [data/\n' });
    expect(project.failure('report', 'early', '-o', 'report.html').code).toBe('bad-settings');
  });

  test('replaces only another report', () => {
    const project = machines().a.repository().write({ 'index.html': '<p>Mine' });
    symlinkSync('index.html', project.at('report.html.quicksave-partial'));
    for (const _ of [1, 2]) project.quicksave('report', '-o', 'report.html');
    expect(project.read('report.html')).not.toContain('<code>report.html</code>');
    const codes = [
      ['-o', 'index.html'],
      ['-o', '.git'],
      ['-o', 'no/report.html'],
      ['nothing', '-o', 'x.html'],
    ].map((args) => project.failure('report', ...args).code);
    expect([codes, project.read('index.html')]).toEqual([
      ['in-the-way', 'in-the-way', 'not-found', 'not-found'],
      '<p>Mine',
    ]);
  });
});
