import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { open } from '../dist/index.js';
import { machines } from './support/machine.mjs';
import { storeFolder } from './support/store.mjs';
import { sessionFolder, Transcript } from './support/transcript.mjs';

async function searchable() {
  const here = machines().a.repository();
  here.machine.enter();
  const project = await open(here.path);
  onTestFinished(() => project.close());
  const texts = async (words) => (await project.search(words)).map(({ text }) => text);
  return { here, project, texts };
}

test('finds what was said and run in every session, behind compactions and in subagents, with or without the agent', async () => {
  const { here, project, texts } = await searchable();
  const first = new Transcript(here)
    .turn('Use the kumquat library', 'Chose persimmon instead.')
    .record({ type: 'system', subtype: 'compact_boundary', parentUuid: null, compactMetadata: { trigger: 'auto' } })
    .user('So far: a medlar.', { isCompactSummary: true })
    .user('Go on')
    .call('Bash', { command: 'make quince' }, 'error: no rhubarb');
  const subagent = new Transcript(here, {
    id: first.id,
    path: `${sessionFolder(here)}/${first.id}/subagents/agent-a1.jsonl`,
  });
  subagent.assistant('The damson is unused.', {}, { isSidechain: true });
  first.assistant('Done.');
  here.git('worktree', 'add', '--quiet', '../side');
  const side = here.machine.folder('side');
  const second = new Transcript(side).turn('Ask about loquat');
  new Transcript(here.machine.folder('project-other')).turn('Another kumquat, in another project');

  const expected = {
    kumquat: [{ session: first.id, turn: 1, kind: 'prompt', text: 'Use the kumquat library' }],
    persimmon: [{ session: first.id, turn: 1, kind: 'reply' }],
    medlar: [{ session: first.id, kind: 'summary' }],
    quince: [{ session: first.id, turn: 2, kind: 'call' }],
    rhubarb: [{ session: first.id, turn: 2, kind: 'output' }],
    damson: [{ session: first.id, turn: 2, kind: 'reply' }],
    loquat: [{ session: second.id, turn: 1 }],
  };
  const check = async () => {
    for (const [word, hits] of Object.entries(expected)) expect(await project.search(word), word).toMatchObject(hits);
  };
  await check();
  expect([existsSync(here.at('.git/quicksave')), here.git('status', '--porcelain')]).toEqual([false, '']);
  await project.save();
  side.quicksave('save');
  await check();
  here.machine.home.write({ '.claude': null });
  await check();
  await project.sessions.rm(first.id);
  expect(await texts('kumquat damson loquat')).toEqual(['Ask about loquat']);
});

test('follows a transcript as it grows, is forked by a load, or is rewritten', async () => {
  const { here, project, texts } = await searchable();
  const talk = new Transcript(here).turn('First kumquat');
  await project.save({ slot: 'one' });
  expect(await texts('kumquat')).toEqual(['First kumquat']);
  const whole = readFileSync(talk.path).length;
  const grown = readFileSync(talk.turn('Second kumquat').path);
  writeFileSync(talk.path, grown.subarray(0, whole + 50));
  expect(await texts('kumquat')).toEqual(['First kumquat']);
  talk
    .raw(grown.subarray(whole + 50))
    .raw('\0\0{"half":\n')
    .turn('Third kumquat');
  const turns = async () => (await project.search('kumquat')).map(({ turn, text }) => `${turn} ${text}`).sort();
  const all = ['1 First kumquat', '2 Second kumquat', '3 Third kumquat'];
  expect(await turns()).toEqual(all);

  await project.load('one');
  expect([(await project.sessions.list()).length, await turns()]).toEqual([2, all]);
  writeFileSync(talk.path, readFileSync(talk.path, 'utf8').replace('Third kumquat', 'Third persimmon'));
  expect([await turns(), await texts('persimmon')]).toEqual([all.slice(0, 2), ['Third persimmon']]);
});

test('reads words, code and other scripts as people type them, and never as operators', async () => {
  const { here, project, texts } = await searchable();
  const said = {
    'We are migrating the invoices': ['migrate invoice', 'MIGRATION', 'why did we migrate?'],
    'Call parseHTTPConfig first': ['parseHTTPConfig', 'parsehttpconfig()', 'http config'],
    'Set MAX_RETRY_COUNT': ['max_retry_count', 'retry'],
    'See src/store/open-store.ts:42': ['src/store/open-store.ts', 'open-store.ts', './src/store'],
    'Das Café in Zürich': ['cafe zurich', 'Zu\u0308rich'],
    请不要修改数据库的配置文件: ['数据库', '配置', '库', '数据库配置'],
    本番サーバーにdeployしないでください: ['サーバー', '本番', 'deploy', 'ｻｰﾊﾞｰ'],
    'Say "cats" AND NOT dogs NEAR text:me': [
      '"cats',
      'NOT',
      'NEAR(cats dogs)',
      'text:me',
      '-dogs',
      'dogs*',
      'NOT"dogs OR',
      '^say',
    ],
    'Before\0after a nul': ['nul', 'before\0after'],
  };
  const talk = new Transcript(here);
  for (const text of Object.keys(said)) talk.turn(text, 'Yes.');
  await project.save();
  for (const [text, queries] of Object.entries(said))
    for (const query of queries) expect((await texts(query))[0], query).toBe(text);
  for (const query of ['"', '* ()', 'absent', '天气']) expect(await texts(query), query).toEqual([]);
});

test('ranks all the words above some and people above tools, shows the matching part, and obeys --limit', async () => {
  const { here, project, texts } = await searchable();
  const filler = 'lorem ipsum '.repeat(500);
  const talk = new Transcript(here).turn('Keep the cache warm between the two runs of the job');
  for (let at = 0; at < 300; at++) talk.call('Read', { file_path: `${at}.log` }, `cache hit ${at}`);
  talk.call('Read', { file_path: 'long.log' }, `${filler} the cache eviction failed \x1b[2J ${filler}`);
  for (let at = 0; at < 400; at++) talk.assistant(`This is some other remark, which has number ${at} in it`);
  const [best, ...rest] = await texts('cache eviction');
  expect([best.includes('cache eviction failed'), best.length < 500, rest.length]).toEqual([true, true, 9]);
  expect((await project.search('cache'))[0].kind).toBe('prompt');

  expect(here.quicksave('search', 'cache', '--limit', '3')).toHaveLength(3);
  expect(here.cli(['search', 'eviction']).stdout).toMatch(
    /^Quicksave found 1 passage.*turn 1, output.*failed \\x1b\[2J/s,
  );
  for (const args of [['cache', '--limit', '0'], ['cache', '--limit', 'many'], [' ']])
    expect(here.failure('search', ...args).exit).toBe(2);
});

test("an agent's own searches are not found again, but talk about searching is", async () => {
  const { here, texts } = await searchable();
  const talk = new Transcript(here).turn('Note: quicksave search misses kumquat');
  talk.call('Bash', { command: 'quicksave search kumquat' }, here.cli(['search', 'kumquat']).stdout);
  talk.call(
    'Bash',
    { command: 'cd src && quicksave search kumquat --json' },
    here.cli(['search', 'kumquat', '--json']).stdout,
  );
  expect(await texts('kumquat')).toEqual(['Note: quicksave search misses kumquat']);
});

test('a damaged index is built again', async () => {
  const { here, project, texts } = await searchable();
  new Transcript(here).turn('Plant a kumquat');
  await project.save();
  const path = `${storeFolder(here)}/cache/search-1.db`;
  const alter = (statement) => () => {
    const index = new DatabaseSync(path);
    index.exec(statement);
    index.close();
  };
  const damages = [
    () => writeFileSync(path, readFileSync(path).fill(0)),
    () => writeFileSync(path, readFileSync(path).fill(0xff, 4096)),
    () => writeFileSync(path, readFileSync(path).subarray(0, 9000)),
    alter(`UPDATE texts SET packed = x'ffff'`),
    () =>
      writeFileSync(path, readFileSync(path, 'latin1').replace('contentless_delete', 'contentless_dexete'), 'latin1'),
    () => rmSync(path),
  ];
  await texts('kumquat');
  for (const [at, damage] of damages.entries()) {
    damage();
    expect(await texts('kumquat'), `damage ${at}`).toEqual(['Plant a kumquat']);
  }
});
