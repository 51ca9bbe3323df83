import { appendFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { open } from '../dist/index.js';
import { runProgram, TOKEN } from './support/library.mjs';
import { machines, twoClones } from './support/machine.mjs';
import { fleet, folderRemote, libraryOn, loadAs } from './support/remotes.mjs';
import { textOfSaveFile } from './support/save-file.mjs';
import { Transcript } from './support/transcript.mjs';

const user = (text) => ({ role: 'user', text });
const reply = (text, more) => ({ role: 'assistant', text, ...more });
const asking = (...ids) =>
  reply('', { calls: ids.map((id) => ({ id, name: 'run', input: { command: `make ${id}` }, kind: 'shell' })) });
const result = (id, text = 'ok') => ({ role: 'tool', id, text });
const texts = async (session) => (await session.messages()).map(({ text }) => text);
const transcriptOf = (folder, { id }) => folder.at('.git/quicksave/state/sessions/main', `${id}.jsonl`);

async function fresh(folder = machines().a.repository()) {
  const project = await libraryOn(folder);
  return { folder, project, session: await project.sessions.open('ticket 42') };
}

test('what is recorded comes back exactly, and is a session like any other', async () => {
  const { folder, project, session } = await fresh();
  expect([await session.messages(), await project.sessions.list()]).toEqual([[], []]);
  const messages = [
    user('Fix the kettle. Never touch the toaster.'),
    {
      ...asking('a'),
      native: [{ type: 'thinking', thinking: 'Hm', signature: 's' }],
      usage: { inputTokens: 5 },
      model: 'm',
    },
    result('a', 'descaled \ud83d'),
    reply('Fixed.', { usage: { inputTokens: 2, outputTokens: 3 } }),
  ];
  for (const message of messages) await session.append(message);
  const brief = await session.brief();
  await session.snapshot({ model: 'm', sections: [{ id: 'system', text: 'Be kind' }, ...brief.sections] });

  expect(brief.text).toContain('Never touch the toaster');
  expect(
    JSON.parse(
      runProgram(folder, "console.log(JSON.stringify(await (await project.sessions.open('ticket 42')).messages()))")
        .stdout,
    ),
  ).toEqual(messages);
  const [save] = folder.quicksave('list');
  expect(save).toMatchObject({ trigger: 'turn-end', session: { agent: 'custom', id: session.id, turns: 1 } });
  const shown = folder.quicksave('sessions', 'show');
  expect(shown).toMatchObject({
    title: 'ticket 42',
    turns: [
      {
        reply: 'Fixed.',
        status: 'completed',
        save: save.id,
        toolCalls: [{ target: 'make a', status: 'done' }],
        usage: { inputTokens: 7, outputTokens: 3 },
      },
    ],
    snapshots: [{ occasion: 'request', model: 'm', save: save.id }],
  });
  expect(shown.snapshots[0].sections[0]).toEqual({ id: 'system', characters: 7, isCut: false });
  expect(folder.quicksave('search', 'descaled')).toMatchObject([{ session: session.id, turn: 1 }]);
  for (const command of ['status', 'load'])
    expect(folder.cli([command]).stdout).toContain('Carry on by starting the program');
  expect(folder.git('status', '--porcelain')).toBe('');
});

test('a compaction takes the place of old messages, parts no call from its result, and loses no rule', async () => {
  const { project, session } = await fresh();
  await session.append(user('Always use tabs.'), asking('a', 'b'), result('a', 'one'), result('b', 'two'));
  await session.compact('First summary', { keep: 1, trigger: 'auto' });
  expect(await texts(session)).toEqual(['First summary', '', 'one', 'two']);
  await session.append(asking('c'));
  await session.compact('Second summary');
  await session.append(result('c', 'three'), reply('Done.'));
  expect(await texts(session)).toEqual(['Second summary', '', 'three', 'Done.']);
  expect((await session.brief()).text).toContain('Always use tabs.');
  expect((await project.sessions.show()).boundaries).toMatchObject([
    { trigger: 'auto' },
    { summary: 'Second summary', previous: 1 },
  ]);
  expect((await project.list()).map(({ trigger }) => trigger)).toEqual([
    'turn-end',
    'before-compaction',
    'before-compaction',
  ]);
});

test('after a crash the open calls are known, and moving on answers them', async () => {
  const { folder, project, session } = await fresh();
  await session.append(user('Go'), asking('a', 'b'), result('a'));
  appendFileSync(transcriptOf(folder, session), '{"type":"message","role":"tool","id":"b","te');
  const again = await project.sessions.open('ticket 42');
  expect(await again.openCalls()).toMatchObject([{ id: 'b' }]);
  await again.append(user('Never mind'), asking('c'));
  await session.endTurn('failed');
  const unknown = expect.stringContaining('not known whether');
  for (const one of [session, again])
    expect(await texts(one)).toEqual(['Go', '', 'ok', unknown, 'Never mind', '', unknown]);
  expect((await project.sessions.show()).turns.map(({ status }) => status)).toEqual(['interrupted', 'failed']);
});

test('a name follows loads, and the conversation that was left stays under its id', async () => {
  const { folder, project, session } = await fresh(machines().a.folder());
  await session.append(user('One'), reply('1'));
  const first = await project.head();
  folder.write({ 'work.txt': 'two' });
  await session.append(user('Two'), reply('2'));
  const later = session.id;

  const loaded = folder.quicksave('load', first);
  expect([loaded.resume, session.id, folder.read('work.txt')]).toEqual([[], loaded.session.id, null]);
  await session.append(user('Other'));
  expect(await texts(session)).toEqual(['One', '1', 'Other']);
  expect(await texts(await project.sessions.open(later))).toEqual(['One', '1', 'Two', '2']);
  await project.undo();
  expect([session.id, folder.read('work.txt')]).toEqual([later, 'two']);
  await project.load(undefined, { fresh: true });
  expect(await texts(session)).toEqual([expect.stringContaining('carries on from a save'), expect.any(String)]);
});

test('`undo` gives a name back, though another session was the last active, or no file had changed', async () => {
  const { project, session } = await fresh(machines().a.folder());
  await session.append(user('One'), reply('1'));
  const first = await project.head();
  await session.append(user('Two'), reply('2'));
  const second = await project.head();
  await (await project.sessions.open('other')).append(user('Else'), reply('3'));
  await project.load(first);
  await project.undo();
  expect(await texts(session)).toEqual(['One', '1', 'Two', '2']);
  await project.load(first);
  await project.load(second);
  await project.undo();
  expect(await texts(session)).toEqual(['One', '1']);
});

test('sessions side by side keep apart, and `save` takes its own', async () => {
  const { project, session } = await fresh();
  const quiet = await project.sessions.open('quiet', { autosave: false });
  await Promise.all(Array.from({ length: 10 }, (_, index) => quiet.append(user(`${index}`), reply('ok'))));
  expect(await project.list()).toEqual([]);
  await session.append(user('Later'));
  expect((await quiet.save({ slot: 'mine' })).session).toEqual({ agent: 'custom', id: quiet.id, turns: 10 });
  expect(await texts(session)).toEqual(['Later']);
});

test('a failed autosave is told, and the message is kept', async () => {
  const folder = machines().a.repository();
  folder.machine.enter();
  const notices = [];
  const project = await open(folder.path, { onNotice: (text) => notices.push(text) });
  const session = await project.sessions.open('s');
  folder.write({ '.git/index': 'broken' });
  await session.append(user('Go'), reply('Gone'));
  expect([await texts(session), notices]).toEqual([['Go', 'Gone'], [expect.stringContaining('autosave failed')]]);
  project.close();
  expect(folder.quicksave('status').lastFailure).toMatchObject({ event: 'turn-end' });
});

describe('travel', () => {
  test('it goes over a remote and back, with paths moved and secrets left at home', async () => {
    const { join } = fleet(folderRemote());
    const [a, b] = [join('laptop'), join('desktop')];
    const { session } = await fresh(a);
    const native = [{ type: 'thinking', thinking: `Use ${TOKEN}`, signature: 's' }];
    await session.snapshot({ model: TOKEN, sections: [{ id: `https://docs.example/?key=${TOKEN}`, text: '' }] });
    await session.append(
      user(`Read ${a.at('notes.txt')}`),
      { ...asking('a'), native },
      result('a', TOKEN),
      reply('Read.'),
    );
    expect(textOfSaveFile(a.export())).not.toContain(TOKEN);
    a.quicksave('push');
    loadAs(b, b.quicksave('pull').saves[0].load);

    const { session: there } = await fresh(b);
    expect(await there.messages()).toMatchObject([
      user(`Read ${b.at('notes.txt')}`),
      { native: [{ type: 'text' }] },
      { text: expect.stringContaining('[REDACTED') },
      reply('Read.'),
    ]);
    await there.append(user('Again'), reply('Twice.'));
    b.quicksave('push');
    loadAs(a, a.quicksave('pull').saves[0].load);
    expect((await texts(session)).slice(-3)).toEqual(['Read.', 'Again', 'Twice.']);
  });

  test('it loads into an empty folder', async () => {
    const { folder, session } = await fresh();
    await session.append(user('Go'), reply('Gone'));
    const empty = machines().b.folder();
    empty.quicksave('load', folder.export('--full'));
    expect(await texts((await fresh(empty)).session)).toEqual(['Go', 'Gone']);
  });

  test("an agent's conversation can be carried on in a program", async () => {
    const { here } = twoClones();
    new Transcript(here).turn('Count the teapots');
    const project = await libraryOn(here);
    const { session } = await project.load(undefined, { agent: 'custom' });
    expect((await texts(await project.sessions.open(session.id)))[0]).toBe('Count the teapots');
  });
});

test('bad input is named, and records nothing', async () => {
  const { project, session } = await fresh();
  const cycle = {};
  cycle.self = cycle;
  for (const [message, said] of [
    [{ role: 'user', content: 'Hi' }, /text.*content/],
    [{ role: 'system', text: 'Hi' }, /role/],
    [null, /not a message/],
    [result('x'), /No call "x"/],
    [asking('a', 'a'), /one id/],
    [reply('', { native: cycle }), /not JSON/],
    [user('x'.repeat(33 * 2 ** 20)), /at most/],
  ])
    await expect(session.append(user('Good'), message)).rejects.toThrow(said);
  await expect(session.compact(' ')).rejects.toThrow(/summary/);
  await expect(session.compact('x', { keep: -1 })).rejects.toThrow(/keep/);
  await expect(session.endTurn('done')).rejects.toThrow(/interrupted/);
  await expect(session.snapshot({ sections: [{ id: 'x' }] })).rejects.toThrow(/text/);
  for (const name of ['', 'a\nb', 'x'.repeat(201), undefined])
    await expect(project.sessions.open(name)).rejects.toThrow(/name/);
  expect(await project.sessions.list()).toEqual([]);
  const odd = await project.sessions.open('../../x');
  await odd.append(user('Hi'));
  expect(await project.sessions.list()).toMatchObject([{ title: '../../x' }]);
});
