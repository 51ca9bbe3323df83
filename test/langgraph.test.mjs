import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { AIMessage, HumanMessage, RemoveMessage } from '@langchain/core/messages';
import {
  Annotation,
  Command,
  DeltaChannel,
  END,
  entrypoint,
  InMemoryStore,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  Send,
  START,
  StateGraph,
} from '@langchain/langgraph';
import { emptyCheckpoint } from '@langchain/langgraph-checkpoint';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { QuicksaveSaver, QuicksaveStore } from '../dist/langgraph.js';
import { all, chat, logging, on, oneNode, projectIn } from './support/graphs.mjs';
import { TOKEN } from './support/library.mjs';
import { machines, twoClones } from './support/machine.mjs';
import { folderRemote } from './support/remotes.mjs';
import { rewriteSaveFile, textOfSaveFile } from './support/save-file.mjs';
import { bytesIn, sql } from './support/store.mjs';

const seed = Number(process.env.QUICKSAVE_SEED ?? 1);
const runs = (usual) => ({ seed, numRuns: Number(process.env.QUICKSAVE_RUNS ?? usual) });
const noise = (length) => randomBytes(length / 2).toString('hex');
const LOOP = { source: 'loop', step: 0, parents: {} };
const SYNC = { durability: 'sync' };
const PASSWORD = 'swordfish-4471';

async function saverIn(folder, options) {
  const project = await projectIn(folder);
  const saver = new QuicksaveSaver(project, { survives: 'crash', ...options });
  return { folder, project, saver, ...chat(saver) };
}

const alone = (options) => saverIn(machines().a.folder(), options);

function putValue(saver, config, value) {
  return saver.put(config, { ...emptyCheckpoint(), channel_values: { value } }, LOOP, {});
}

const copiesOf = (folder, text) =>
  sql(folder, 'SELECT count(*) AS copies FROM thread_pieces WHERE instr(data, CAST(? AS BLOB))', text)[0].copies;

describe('the saver', () => {
  test('gives back any value as MemorySaver does, however it has changed since the step before', async () => {
    const { saver } = await alone();
    const tricky = fc.constantFrom(
      '[]',
      '"],["',
      '\\',
      '\\"',
      '{"lc":1,',
      '\0',
      '\ud800',
      'é'.repeat(700),
      'x,'.repeat(1100),
    );
    const { item } = fc.letrec((tie) => ({
      item: fc.oneof(
        { maxDepth: 3 },
        tricky,
        fc.jsonValue({ maxDepth: 1 }),
        fc.constantFrom(undefined, new Map([[1, new Set([2])]]), new Uint8Array(90).fill(7)),
        tricky.map((content) => new AIMessage({ content, id: 'm' })),
        fc.constant(new AIMessage({ content: 'odd', additional_kwargs: { tags: new Set([1]), none: undefined } })),
        fc.array(tie('item'), { maxLength: 12 }),
        fc.record({ list: fc.array(tie('item')), empty: fc.constant([]), other: tie('item') }),
      ),
    }));
    const edits = fc.array(fc.tuple(fc.nat(40), fc.nat(3), fc.array(item)), { maxLength: 6 });
    await fc.assert(
      fc.asyncProperty(item, edits, async (first, changes) => {
        const [oracle, list, values] = [new MemorySaver(), [], [first]];
        for (const [at, removed, added] of changes) {
          list.splice(at, removed, ...added);
          values.push([...list]);
        }
        const thread = noise(8);
        for (const value of values)
          for (const one of [saver, oracle])
            await one.putWrites(await putValue(one, on(thread), value), [['w', value]], 't');
        const read = async (one) =>
          (await all(one.list(on(thread)))).map(({ checkpoint, pendingWrites }) => [
            checkpoint.channel_values,
            pendingWrites,
          ]);
        // MemorySaver would read a write of bytes as JSON.
        if (first instanceof Uint8Array)
          expect((await read(saver)).at(-1)).toEqual([{ value: first }, [['t', 'w', first]]]);
        else expect(await read(saver)).toStrictEqual(await read(oracle));
      }),
      runs(30),
    );
  });

  test('gives a graph the history that MemorySaver does, through edits, forks, subgraphs and delta channels', async () => {
    const { saver } = await alone();
    const State = Annotation.Root({
      ...MessagesAnnotation.spec,
      act: Annotation(),
      seen: new DeltaChannel((list, writes) => [...list, ...writes.flat()], { snapshotFrequency: 3 }),
    });
    const reply = (id) => new AIMessage({ id, content: `${id} ${'words '.repeat(40)}` });
    const build = (checkpointer) => {
      const inner = oneNode(undefined, ({ messages }) => ({ messages: [reply(`inner ${messages.length}`)] }));
      const act = ({ messages, act: [kind, at, id] }) => {
        const target = messages[at % messages.length];
        if (kind === 'remove') return { messages: [new RemoveMessage({ id: target.id })] };
        if (kind === 'edit') return { messages: [new AIMessage({ id: target.id, content: id })] };
        if (kind === 'ask') return { messages: [reply(`${interrupt('first')} ${interrupt('second')}`)] };
        if (kind === 'mutate') target.content += ' (changed in place)';
        return { messages: [reply(id)], seen: [id] };
      };
      return new StateGraph(State)
        .addNode('work', act)
        .addNode('inner', inner)
        .addNode('fan', ({ number }) => ({ seen: [number] }))
        .addEdge(START, 'work')
        .addConditionalEdges('work', ({ act: [kind], messages }) =>
          kind === 'fan'
            ? [1, 2, 3].map((number) => new Send('fan', { number, messages }))
            : kind === 'nest'
              ? 'inner'
              : END,
        )
        .compile({ checkpointer });
    };
    const kinds = fc.constantFrom('add', 'remove', 'edit', 'mutate', 'ask', 'fan', 'nest');
    const ways = fc.constantFrom('on', 'on', 'fork', 'replay', 'update', 'copy', 'exit');
    const historyAfter = async (checkpointer, steps) => {
      const [graph, thread] = [build(checkpointer), on(noise(8))];
      for (const [index, [kind, way, at]] of steps.entries()) {
        const history = await all(graph.getStateHistory(thread));
        const past = history[at % history.length]?.config;
        const input = {
          messages: [new HumanMessage({ id: `h${index}`, content: 'go' })],
          act: [kind, at, `a${index}`],
        };
        const options = { durability: way === 'exit' ? 'exit' : 'sync' };
        if (past && way === 'update') await graph.updateState(past, input, 'fan');
        else if (past && way === 'copy') await graph.updateState(past, undefined, '__copy__');
        else if (past && way === 'replay') await graph.invoke(null, { ...past, ...options });
        else {
          let result = await graph.invoke(input, { ...((way === 'fork' && past) || thread), ...options });
          while (result.__interrupt__)
            result = await graph.invoke(new Command({ resume: `r${index}` }), { ...thread, ...options });
        }
      }
      return (await all(graph.getStateHistory(thread))).map(({ values, next, metadata, tasks }) => ({
        ...{ values, next, step: metadata.step, source: metadata.source },
        tasks: tasks.map(({ name, result, interrupts }) => [name, result, interrupts.map(({ value }) => value)]),
      }));
    };
    await fc.assert(
      fc.asyncProperty(fc.array(fc.tuple(kinds, ways, fc.nat(30)), { minLength: 4, maxLength: 6 }), async (steps) => {
        expect(await historyAfter(saver, steps)).toEqual(await historyAfter(new MemorySaver(), steps));
      }),
      runs(6),
    );
  });

  test('sees each change that is made to a message in place', async () => {
    const { saver } = await alone();
    const oracle = new MemorySaver();
    const call = { id: 'c', name: 'tool', args: { path: ['a'], flag: 1 } };
    const message = new AIMessage({ id: 'm', content: [{ type: 'text', text: 'one' }], tool_calls: [call] });
    const [list, tags] = [[new HumanMessage('hello'), message], new Set()];
    for (const change of [
      () => undefined,
      () => Object.assign(message.content[0], { text: 'two' }),
      () => Object.assign(message.tool_calls[0].args, { flag: '1' }),
      () => Object.assign(message.tool_calls[0].args, { path: { 0: 'a' } }),
      () => delete message.tool_calls[0].args.flag,
      () => Object.assign(message, { id: 'other' }),
      () => list.reverse(),
      () => Object.assign(message.additional_kwargs, { tags }),
      () => tags.add('new'),
    ]) {
      change();
      const [ours, theirs] = await Promise.all(
        [saver, oracle].map(async (one) => one.get(await putValue(one, on('t'), list))),
      );
      expect(ours.channel_values).toStrictEqual(theirs.channel_values);
    }
  });

  test.each([
    ['grows', (list) => list],
    ['slides', (list) => list.slice(-40)],
    ['is inside what a task is sent', (list) => [{ node: 'tools', args: { messages: list, call: list.length } }]],
  ])('stores each message once in a list that %s', async (_, shape) => {
    const { saver, folder } = await alone();
    const list = [];
    for (let step = 0; step < 80; step++) {
      list.push(new AIMessage(`${step} ${noise(3000)}`));
      await putValue(saver, on('t'), shape(list));
    }
    expect(copiesOf(folder, list[5].content)).toBe(1);
    expect(sql(folder, 'SELECT sum(length(data)) AS bytes FROM thread_pieces')[0].bytes).toBeLessThan(1.7 * 80 * 3000);
  });

  test('uses a serialiser of your own for every value', async () => {
    const { serde } = new MemorySaver();
    const flipped = (bytes) => bytes.map((byte) => 255 - byte);
    const { say, said, folder } = await alone({
      serde: {
        dumpsTyped: async (value) => ['flipped', flipped((await serde.dumpsTyped(value))[1])],
        loadsTyped: (type, bytes) => serde.loadsTyped(type.replace('flipped', 'json'), flipped(bytes)),
      },
    });
    await say('t', 'hello');
    expect(await said('t')).toEqual(['hello', 're: hello']);
    expect(copiesOf(folder, 'hello')).toBe(0);
  });

  test('carries a thread on where the clock is behind', async () => {
    const { saver, say, said, graph } = await alone();
    await say('t', 'one');
    const { config, checkpoint, metadata } = await saver.getTuple(on('t'));
    await saver.put(config, { ...checkpoint, id: `f${checkpoint.id.slice(1)}` }, metadata, {});
    await say('t', 'two');
    expect(await said('t')).toEqual(['one', 're: one', 'two', 're: two']);
    const history = await all(graph.getStateHistory(on('t')));
    expect(history.map(({ values }) => values.messages.length)).toEqual([4, 3, 2, 2, 2, 1, 0]);
    expect(await all(saver.list(on('t'), { before: history[2].config }))).toHaveLength(4);
  });

  test('makes no store to read from, and refuses what it could not keep apart', async () => {
    const { saver, said, folder, project } = await alone();
    expect(await said('t')).toEqual([]);
    await saver.deleteThread('t');
    expect(existsSync(folder.at('.quicksave'))).toBe(false);
    await expect(putValue(saver, on('a\0'), 1)).rejects.toMatchObject({ code: 'bad-argument' });
    expect(() => new QuicksaveSaver(project, { survives: 'war' })).toThrow('war');
  });

  test('keeps each checkpoint that it has stored when the process is killed', async () => {
    const { saver, folder } = await alone();
    const program = `
      import { open } from '${new URL('../dist/index.js', import.meta.url)}';
      import { QuicksaveSaver } from '${new URL('../dist/langgraph.js', import.meta.url)}';
      const saver = new QuicksaveSaver(await open('.'), { survives: 'crash' });
      const checkpoint = { v: 4, id: '1', channel_values: { value: 'kept' }, channel_versions: {} };
      await saver.putWrites(await saver.put({ configurable: { thread_id: 't' } }, checkpoint, {}, {}), [['w', 1]], 'task');
      process.kill(process.pid, 'SIGKILL');`;
    expect(folder.run(process.execPath, ['--input-type=module', '-e', program]).signal).toBe('SIGKILL');
    expect(await saver.getTuple(on('t'))).toMatchObject({
      checkpoint: { channel_values: { value: 'kept' } },
      pendingWrites: [['task', 'w', 1]],
    });
  });

  test('outlasts gc, and damage is found by verify and never read as state', async () => {
    const { project, say, said, folder } = await alone();
    await say('t', 'hello');
    await say('other', 'hello');
    await project.gc({ maxBytes: 1 });
    expect(await project.verify()).toMatchObject({ ok: true });
    sql(
      folder,
      `UPDATE thread_pieces SET data = CAST(replace(data, 're: hello', 're: jello') AS BLOB) WHERE thread = 1`,
    );
    await expect(said('t')).rejects.toMatchObject({ code: 'damaged' });
    expect((await project.verify()).problems).toEqual([
      { save: null, message: expect.stringContaining('"t" is damaged') },
    ]);
    expect(await said('other')).toEqual(['hello', 're: hello']);
    expect((await project.export({ dryRun: true })).withheld).toMatchObject([{ path: '(thread t)' }]);
  });
});

describe('with files', () => {
  async function worked() {
    const folder = machines().a.repository({ 'log.txt': 'start' });
    const { project, saver } = await saverIn(folder, { files: true });
    const stop = vi.fn(() => ({}));
    const inner = new StateGraph(MessagesAnnotation)
      .addSequence([...['b', 'c'].map((name) => [name, logging(folder.path, name)]), ['stop', () => stop()]])
      .addEdge(START, 'b')
      .compile();
    const graph = new StateGraph(MessagesAnnotation)
      .addSequence([
        ['a', logging(folder.path, 'a')],
        ['inner', inner],
        ['d', logging(folder.path, 'd')],
      ])
      .addEdge(START, 'a')
      .compile({ checkpointer: saver })
      .withConfig(SYNC);
    await graph.invoke({ messages: [] }, on('t'));
    const history = await all(graph.getStateHistory(on('t')));
    const before = (node) => history.find(({ next }) => next[0] === node);
    return { folder, project, saver, graph, before, stop };
  }
  const lastSaid = ({ messages }) => messages.at(-1).content;

  test('reading changes nothing, and running on from a checkpoint puts its files back first, even after gc', async () => {
    const { folder, project, saver, graph, before } = await worked();
    folder.write({ 'log.txt': 'mine', 'new.txt': 'mine too' });
    await graph.getState(before('d').config, { subgraphs: true });
    await oneNode(saver, (_, config) => graph.getState({ ...config, ...before('a').config }).then(() => ({}))).invoke(
      { messages: [] },
      on('reader', SYNC),
    );
    expect(folder.read('log.txt')).toBe('mine');
    folder.write({ 'log.txt': 'mine, unsaved' });
    // Past the day for which every save stays.
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 2 * 24 * 3_600_000 });
    onTestFinished(() => vi.useRealTimers());
    expect((await project.gc({ maxBytes: 1 })).removed).toEqual([]);

    expect(lastSaid(await graph.invoke(null, before('d').config))).toBe('start a b c');
    expect([folder.read('log.txt'), folder.read('new.txt')]).toEqual(['start a b c d', null]);
    await project.undo();
    expect([folder.read('log.txt'), folder.read('new.txt')]).toEqual(['mine, unsaved', 'mine too']);

    const save = await saver.saveOf(before('inner').config);
    await saver.deleteThread('t');
    expect((await project.gc({ maxBytes: 1 })).removed).toContain(save);
  });

  test('an edit of the past takes its files at the next run, as does a checkpoint in a subgraph', async () => {
    const { folder, graph, before, saver, stop } = await worked();
    const beforeC = async (thread) => {
      const { tasks } = (await all(graph.getStateHistory(on(thread)))).find(({ next }) => next[0] === 'inner');
      return (await all(graph.getStateHistory(tasks[0].state))).find(({ next }) => next[0] === 'c');
    };
    for (const asNode of ['inner', '__copy__']) {
      folder.write({ 'log.txt': 'mine' });
      await graph.updateState(before('d').config, asNode === 'inner' ? { messages: ['edited'] } : undefined, asNode);
      expect(folder.read('log.txt')).toBe('mine');
      expect(lastSaid(await graph.invoke(null, on('t')))).toBe('start a b c');
    }
    // LangGraph starts a subgraph again if the graph around it has gone on.
    await graph.invoke(null, (await beforeC('t')).config);
    expect(folder.read('log.txt')).toBe('start a b c d');

    folder.write({ 'log.txt': 'again' });
    stop.mockImplementationOnce(() => interrupt('Go on?'));
    await graph.invoke({ messages: [] }, on('u'));
    expect(folder.read('log.txt')).toBe('again a b c');
    const { config } = await beforeC('u');
    await graph.invoke(null, config);
    expect(folder.read('log.txt')).toBe('again a b c d');
    expect((await saver.restoreFiles(config)).changes).toEqual([{ path: 'log.txt', change: 'modified' }]);
    expect(folder.read('log.txt')).toBe('again a b');
  });

  test('a plain resume keeps what the user has changed, and missing files stop a run before it starts', async () => {
    const { folder, project, saver, graph, before } = await worked();
    await graph.invoke({ messages: [] }, on('u', { interruptBefore: ['d'] }));
    folder.write({ 'log.txt': 'mine' });
    const edited = await graph.updateState(on('u'), { messages: ['approved'] });
    expect(lastSaid(await graph.invoke(null, edited))).toBe('mine');

    await project.rm(await saver.saveOf(before('d').config));
    await expect(graph.invoke(null, before('d').config)).rejects.toMatchObject({ code: 'not-found' });
    await expect(graph.invoke({ messages: [] }, on('t', { durability: 'async' }))).rejects.toThrow('has to wait');
    expect(folder.read('log.txt')).toBe('mine d');
  });

  test("an entrypoint's first checkpoint has the files from before it ran", async () => {
    const folder = machines().a.repository({ 'log.txt': 'start' });
    const { saver } = await saverIn(folder, { files: true });
    const flow = entrypoint({ name: 'flow', checkpointer: saver }, logging(folder.path, 'a'));
    await flow.invoke({}, on('t', SYNC));
    await saver.restoreFiles((await all(saver.list(on('t')))).at(-1).config);
    expect(folder.read('log.txt')).toBe('start');
  });
});

describe('travel', () => {
  test('a graph stopped at an interrupt resumes on another machine, with its files, and sends its invoice once', async () => {
    const { here, there } = twoClones({ 'log.txt': 'start' });
    const send = vi.fn(async () => ({ invoice: 42 }));
    const graphIn = async (folder) => {
      const { project, saver } = await saverIn(folder, { files: true });
      const bill = async () => {
        const { invoice } = await project.once('invoice', send);
        return { messages: [new AIMessage(`${invoice} ${interrupt('Was it paid?')}`)] };
      };
      return new StateGraph(MessagesAnnotation)
        .addSequence([
          ['draft', logging(folder.path, 'draft')],
          ['bill', bill],
          ['file', logging(folder.path, 'file')],
        ])
        .addEdge(START, 'draft')
        .compile({ checkpointer: saver })
        .withConfig(SYNC);
    };
    await (await graphIn(here)).invoke({ messages: ['Bill them'] }, on('t'));
    const file = here.export();
    here.machine.destroy();

    there.quicksave('load', file);
    const graph = await graphIn(there);
    const stopped = await graph.getState(on('t'));
    expect(stopped.tasks[0].interrupts).toMatchObject([{ value: 'Was it paid?' }]);
    const { messages } = await graph.invoke(new Command({ resume: 'paid' }), on('t'));
    expect(messages.map(({ content }) => content)).toEqual(['Bill them', 'start', '42 paid', 'start draft']);
    expect(there.read('log.txt')).toBe('start draft file');
    expect(send).toHaveBeenCalledOnce();

    // The file held the files of that checkpoint, and not of the one before.
    await graph.invoke(null, stopped.config);
    expect(there.read('log.txt')).toBe('start draft');
    await expect(graph.invoke(null, stopped.parentConfig)).rejects.toThrow('on another machine');
  });

  test('secrets stay home, and a copy that comes back replaces nothing', async () => {
    const { here, there } = twoClones({ '.gitignore': '.env\n' });
    here.write({ '.env': `DB_PASSWORD=${PASSWORD}\n` });
    const a = await saverIn(here);
    await a.say('t', `use\n${PASSWORD}`);
    const key = [
      '-----BEGIN RSA PRIVATE KEY-----',
      ...Array(40).fill('MIIEkey1'.repeat(8)),
      '-----END RSA PRIVATE KEY-----',
    ];
    await putValue(a.saver, on('state'), {
      id: PASSWORD,
      lines: [...Array(30).fill('a line of text '.repeat(4)), ...key],
    });
    await putValue(a.saver, on('bytes'), Buffer.from(`\xff ${PASSWORD}`, 'latin1'));
    await putValue(a.saver, on(PASSWORD), 1);
    for (const digit of '12') await putValue(a.saver, on('twins'), { is: `ghp_${noise(34)}a${digit}` });
    const { file, withheld } = await a.project.export({ output: here.machine.home.at('task.qsave') });
    expect(withheld.map(({ path }) => path)).toEqual([
      '.env',
      '(thread bytes)',
      expect.stringMatching(/^\(thread \w+\)$/),
    ]);
    expect(textOfSaveFile(file)).not.toMatch(/swordfish|MIIEkey/);

    const b = await saverIn(there);
    expect((await b.project.load(file)).warnings).toContainEqual(expect.stringContaining('Secrets were taken out'));
    await b.say('t', 'thanks');
    const twin = await b.saver.getTuple(on('twins'));
    await putValue(b.saver, twin.config, twin.checkpoint.channel_values.value);
    expect((await b.said('t'))[0]).toMatch(/^use\n\[REDACTED by Quicksave: DB_PASSWORD/);
    const exact = await all(a.saver.list(on('t')));
    here.quicksave('load', there.export());
    expect((await all(a.saver.list(on('t')))).slice(3)).toEqual(exact);
    expect(await a.said('t')).toEqual([`use\n${PASSWORD}`, `re: use\n${PASSWORD}`, 'thanks', 're: thanks']);
    // Two values that differ only in their secrets cannot be told apart, so neither is guessed.
    expect((await a.saver.get(on('twins'))).channel_values.value).toEqual({ is: expect.stringContaining('REDACTED') });
  });

  test('a deleted thread stays deleted, and threads that part or share a name are all kept', async () => {
    const { here, there } = twoClones();
    const [a, b] = [await saverIn(here), await saverIn(there)];
    for (const thread of ['gone', 'parted', 'same']) await a.say(thread, 'here');
    await b.say('same', 'there');
    const old = here.export();
    expect(there.quicksave('load', old, '--dry-run').warnings).toHaveLength(1);
    expect(await b.said('gone')).toEqual([]);
    const [, renamed] = /the save's is "(.*)"/.exec(there.quicksave('load', old).warnings[0]);
    expect([await b.said('same'), await b.said(renamed)]).toEqual([
      ['there', 're: there'],
      ['here', 're: here'],
    ]);

    await a.saver.deleteThread('gone');
    here.quicksave('load', old);
    expect(await a.said('gone')).toEqual([]);
    await a.say('gone', 'afresh');
    await a.say('parted', 'a');
    await b.say('parted', 'b');
    const stood = (await b.graph.getState(on('parted'))).config;
    const { warnings } = there.quicksave('load', here.export());
    expect(warnings).toEqual([
      expect.stringContaining('set aside'),
      expect.stringContaining(stood.configurable.checkpoint_id),
    ]);
    expect(await b.said('gone')).toEqual(['afresh', 're: afresh']);
    expect(await b.said(/as "(.*)"/.exec(warnings[0])[1])).toEqual(['here', 're: here']);
    expect((await b.said('parted')).at(-1)).toBe('re: a');
    expect((await b.graph.getState(stood)).values.messages.at(-1).content).toBe('re: b');
  });

  test('a line that was left never becomes the latest by coming back, however late it was written', async () => {
    const { here, there } = twoClones();
    const [a, b] = [await saverIn(here), await saverIn(there)];
    await a.say('t', 'start');
    there.quicksave('load', here.export());
    await b.say('t', 'kept');
    await a.say('t', 'left');
    here.quicksave('load', there.export());
    expect(there.quicksave('load', here.export()).warnings).toEqual([]);
    const third = machines().a.folder();
    third.quicksave('load', there.export('--full'));
    for (const one of [a, b, await saverIn(third)]) {
      expect(await all(one.saver.list(on('t')))).toHaveLength(9);
      await one.say('t', 'on');
      expect(await one.said('t')).toEqual(['start', 're: start', 'kept', 're: kept', 'on', 're: on']);
    }
  });

  test('a secret in bytes stays home, however they are nested or cut', async () => {
    const { project, saver } = await saverIn(machines().a.repository());
    const bytes = (padding, text = TOKEN) =>
      new TextEncoder().encode(`${' '.repeat(padding)}${text}${' '.repeat(padding)}`);
    const values = {
      array: { file: bytes(0) },
      buffer: [{ file: Buffer.from(bytes(0)) }],
      cut: { file: bytes(1010) },
      long: new Map([['file', Buffer.from(bytes(20_000))]]),
      message: [new AIMessage({ content: 'see', additional_kwargs: { file: bytes(0) } })],
      indexed: JSON.parse(JSON.stringify({ file: bytes(0) })),
    };
    for (const [thread, value] of Object.entries({ ...values, harmless: { file: bytes(2000, 'tea') } }))
      await putValue(saver, on(thread), value);
    expect((await project.export({ dryRun: true })).withheld).toEqual(
      Object.keys(values).map((name) => ({
        path: `(thread ${name})`,
        reason: expect.stringContaining('GitHub token'),
      })),
    );
  });

  test('a second interrupt in one node comes back with the first answer', async () => {
    const { here, there } = twoClones();
    const ask = () => ({ messages: [`${interrupt('one')} ${interrupt('two')}`] });
    const [a, b] = [oneNode((await saverIn(here)).saver, ask), oneNode((await saverIn(there)).saver, ask)];
    await a.invoke({ messages: [] }, on('t'));
    const first = here.export();
    there.quicksave('load', first);
    await b.invoke(new Command({ resume: 'yes' }), on('t'));
    for (const file of [there.export(), first]) here.quicksave('load', file);
    expect((await a.getState(on('t'))).tasks[0].interrupts).toMatchObject([{ value: 'two' }]);
    expect((await a.invoke(new Command({ resume: 'no' }), on('t'))).messages[0].content).toBe('yes no');
  });

  test('a push after one more turn sends little more than that turn', async () => {
    const { here, there } = twoClones();
    const { url } = folderRemote();
    const a = await saverIn(here);
    for (let turn = 0; turn < 12; turn++) await a.say('t', noise(30_000));
    here.quicksave('remote', 'add', 'drive', url, '--recipient', there.quicksave('key').recipient);
    here.quicksave('push');
    const whole = bytesIn(url);
    await a.say('t', 'one more');
    here.quicksave('push');
    expect(whole).toBeGreaterThan(150_000);
    expect(bytesIn(url) - whole).toBeLessThan(10_000);
    there.quicksave('remote', 'add', 'drive', url);
    there.quicksave('pull');
    there.quicksave('load');
    expect(await (await saverIn(there)).said('t')).toEqual(await a.said('t'));
  });

  test('a file whose thread is unsafe or malformed is refused, and export writes none', async () => {
    const { here, there } = twoClones();
    const a = await saverIn(here);
    const prompt = { lc: 1, type: 'constructor', id: ['langchain_core', 'prompts', 'PromptTemplate'], kwargs: {} };
    await putValue(a.saver, on('prompt'), prompt);
    await a.say('t', 'hello');
    const { file, withheld } = await a.project.export({ output: here.machine.home.at('task.qsave') });
    expect(withheld).toEqual([{ path: '(thread prompt)', reason: expect.stringContaining('PromptTemplate') }]);

    const text = (value) => ({ text: JSON.stringify(value) });
    const state = { head: ['json', 0], metadata: ['json', 0], channels: [] };
    const checkpoint = (id, parent) => ({ namespace: '', id, parent, state, save: null, rewinds: false });
    const b = await saverIn(there);
    for (const [problem, pieces, checkpoints = []] of [
      ['PromptTemplate', [text([{ deep: prompt }])]],
      ['PromptTemplate', [{ base64: Buffer.from(`\ufeff${JSON.stringify(prompt)}`).toString('base64') }]],
      ['secret in the environment', [text({ lc: 1, type: 'secret', id: ['HOME'] })]],
      ['no name', [text({ ...prompt, id: [] }), text('x'), { kind: 'l', parts: [1] }, { kind: 'f', parts: [0, 2] }]],
      ['wrong kind', [{ text: '{"lc":1' }, { text: '"type":"secret"}' }, { kind: 'l', parts: [0, 1] }]],
      ['wrong kind', [{ kind: 'l', parts: [0] }]],
      ['does not fit', [text({ a: [] }), { kind: 'f', parts: [0] }]],
      ['too large', [text(1), ...Array.from({ length: 40 }, (_, line) => ({ kind: 'l', parts: [line, line] }))]],
      ['value is missing', [], [checkpoint('a', null)]],
      ['own ancestor', [text({})], [checkpoint('a', 'b'), checkpoint('b', 'a')]],
    ]) {
      const forged = rewriteSaveFile(file, ({ manifests, put }) => {
        const log = (lines) => put(lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
        Object.assign(manifests.threads.threads[0], {
          pieces: log(pieces),
          checkpoints: log(checkpoints),
          writes: log([]),
        });
      });
      await expect(b.project.load(forged)).rejects.toMatchObject({
        kind: 'damaged',
        message: expect.stringContaining(problem),
      });
    }
    expect(await all(b.saver.list({}))).toEqual([]);
  });
});

describe('the store', () => {
  const storeIn = async (folder, options) => new QuicksaveStore(await projectIn(folder), options);

  test('answers as InMemoryStore does, and gives values back exactly', async () => {
    const [store, oracle] = [await storeIn(machines().a.folder()), new InMemoryStore()];
    const namespace = fc.array(fc.constantFrom('a', 'A', 'a/b', 'b', '#é "'), { minLength: 1, maxLength: 3 });
    const key = fc.constantFrom('k', 'K', 'k.', '', '---\n', 'long'.repeat(80));
    const value = fc.record({
      size: fc.nat(4),
      any: fc.oneof(fc.string({ unit: 'binary' }), fc.jsonValue(), fc.constant(' \r\n\0\ud800')),
    });
    const placeOf = (item) => JSON.stringify([item.namespace, item.key]);
    const plain = (items) => new Map(items.map((item) => [placeOf(item), JSON.stringify(item.value)]));
    for (const [path, name, given] of fc.sample(fc.tuple(namespace, key, fc.option(value, { freq: 4 })), runs(40))) {
      for (const one of [store, oracle]) await (given ? one.put(path, name, given) : one.delete(path, name));
      expect(JSON.stringify((await store.get(path, name))?.value ?? null)).toBe(JSON.stringify(given));
      for (const filter of [undefined, { size: 2 }, { size: { $gte: 1, $nin: [3] } }]) {
        const search = async (one) => plain(await one.search(path.slice(0, 1), { filter, limit: 1000 }));
        expect(await search(store)).toEqual(await search(oracle));
      }
    }
    // InMemoryStore goes on listing a namespace that has been emptied.
    const held = new InMemoryStore();
    for (const item of await oracle.search([], { limit: 1000 })) await held.put(item.namespace, item.key, {});
    for (const options of [{}, { prefix: ['a', '*'] }, { suffix: ['b'] }, { maxDepth: 1, offset: 1, limit: 2 }])
      expect(await store.listNamespaces(options)).toEqual(await held.listNamespaces(options));
  });

  test('refuses a key or a namespace that is not text, and stores nothing', async () => {
    const store = new QuicksaveStore(await projectIn(machines().a.folder()));
    const refused = (operation) => expect(store.batch([operation])).rejects.toMatchObject({ code: 'bad-argument' });
    for (const name of [42, undefined, null, {}]) {
      for (const place of [
        { namespace: ['users'], key: name },
        { namespace: ['users', name], key: 'k' },
      ])
        for (const more of [{ value: { a: 1 } }, { value: null }, {}]) await refused({ ...place, ...more });
      await refused({ namespacePrefix: ['users', name] });
    }
    await refused({ namespace: 'users', key: 'k', value: {} });
    expect(await store.search([])).toEqual([]);
    const odd = ['', '\ud800', '\ud801', 'a\0b', 'a\0c'];
    await store.batch(odd.map((key) => ({ namespace: ['users'], key, value: { key } })));
    expect(await store.search([], { filter: null })).toHaveLength(odd.length);
    for (const key of odd) expect(await store.get(['users'], key)).toMatchObject({ key, value: { key } });
  });
});
