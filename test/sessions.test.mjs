import { randomBytes } from 'node:crypto';
import { appendFileSync, cpSync, readdirSync, readFileSync, renameSync, utimesSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { open } from '../dist/index.js';
import { PathMap } from '../src/agents/path-map.ts';
import { machines, twoClones } from './support/machine.mjs';
import { textOfSaveFile } from './support/save-file.mjs';
import { bytesIn, sql, storeFolder } from './support/store.mjs';
import { sessionFolder, sessionPath, Transcript } from './support/transcript.mjs';

const recordsIn = (path) =>
  readFileSync(path, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const age = ({ path }, minutes) => utimesSync(path, new Date(), new Date(Date.now() - minutes * 60_000));

describe('save finds the session', () => {
  test('that was last active in the project or a subfolder, and none of a neighbour', () => {
    const { a } = machines();
    const [here, neighbour] = [a.repository(undefined, 'app'), a.repository(undefined, 'app-two')];
    const [older, inSubfolder] = [new Transcript(here).turn('Older'), new Transcript(here.inside('src')).turn('Newer')];
    age(older, 10);
    age(inSubfolder, 5);
    new Transcript(neighbour).turn('Newest');
    new Transcript(here).user('<command-name>/exit</command-name>');
    new Transcript(here).raw('{"type":"summary","summary":"No messages"}\n');
    expect(here.quicksave('save').session.id).toBe(inSubfolder.id);
  });

  test.each([
    ['w/a-b/c', 'w/a/b-c'],
    ['项目', '工程'],
  ])('of %s, which shares a folder name with %s', (one, two) => {
    const { a } = machines();
    const projects = [one, two].map((name) => a.repository(undefined, name));
    const ids = projects.map((project) => new Transcript(project).turn('Hello').id);
    expect(projects.map((project) => project.quicksave('save').session.id)).toEqual(ids);
  });

  test('when the project is reached through a link, or the agent keeps its files elsewhere', () => {
    const { a } = machines();
    const here = a.repository();
    const { id } = new Transcript(here).turn('Hello');
    renameSync(a.home.at('.claude'), a.home.at('elsewhere'));
    a.env.CLAUDE_CONFIG_DIR = a.home.at('elsewhere');
    expect(a.home.write({ shortcut: { symlink: here.path } }).quicksave('-C', 'shortcut', 'save').session.id).toBe(id);
  });

  test('that ran the command, even one started above the project, but not one of another project', () => {
    const { a } = machines();
    const here = a.repository(undefined, 'code/app');
    const [own, above, other] = [here, a.folder('code'), a.folder('other')].map(
      (folder) => new Transcript(folder).turn('Hello').id,
    );
    const savedBy = (id) =>
      JSON.parse(here.cli(['save', '--json'], { env: { CLAUDE_CODE_SESSION_ID: id } }).stdout).session.id;
    expect([savedBy(other), savedBy(above)]).toEqual([own, above]);
  });

  test('that --session names, and an export keeps to that choice', () => {
    const here = machines().a.repository();
    const chosen = new Transcript(here).turn('Chosen');
    age(new Transcript(here).turn('More recent'), 1);
    age(chosen, 10);
    const loose = new Transcript(here, { path: here.machine.home.at('copy.jsonl') }).turn('Loose');
    for (const [name, { id }] of [
      [chosen.id.slice(0, 8), chosen],
      [loose.path, loose],
    ]) {
      expect(here.quicksave('save', '--session', name).session.id).toBe(id);
      expect(here.quicksave('show', here.export()).session.id).toBe(id);
    }
    expect(here.failure('save', '--session', 'nope')).toMatchObject({
      exit: 1,
      hint: expect.stringContaining('quicksave sessions'),
    });
    expect(here.failure('save', '--session', 'README.md').message).toContain('not a transcript');
  });
});

describe('turns', () => {
  function conversation(project) {
    const usage = (output) => ({
      id: 'msg_1',
      usage: { input_tokens: 10, output_tokens: output, cache_read_input_tokens: 3 },
    });
    return new Transcript(project)
      .user('<command-name>/status</command-name>')
      .user('<local-command-stdout>ok</local-command-stdout>')
      .user([
        { type: 'text', text: '<ide_opened_file>a.js</ide_opened_file>' },
        { type: 'text', text: 'Fix it' },
      ])
      .assistant('Looking.', usage(1))
      .assistant([{ type: 'tool_use', id: 'one', name: 'Edit', input: { file_path: '/p/a.js' } }], usage(4))
      .assistant([{ type: 'tool_use', id: 'two', name: 'Write', input: { file_path: '/p/b.js' } }], usage(7))
      .user([{ type: 'tool_result', tool_use_id: 'one', content: 'ok' }])
      .user([{ type: 'tool_result', tool_use_id: 'two', content: 'no', is_error: true }])
      .assistant('Fixed.')
      .record({ type: 'system', subtype: 'compact_boundary', parentUuid: null, compactMetadata: { trigger: 'auto' } })
      .user('So far: fixed.', { isCompactSummary: true })
      .user('<command-name>/review</command-name><command-args>a.js</command-args>')
      .call('Bash', { command: 'npm test' })
      .user('[Request interrupted by user]')
      .user('Again')
      .assistant('Overloaded', { model: '<synthetic>' }, { isApiErrorMessage: true });
  }
  const expected = {
    turns: [
      {
        prompt: 'Fix it',
        reply: 'Looking.\n\nFixed.',
        toolCalls: [
          { name: 'Edit', target: '/p/a.js', status: 'done' },
          { name: 'Write', status: 'failed' },
        ],
        files: ['/p/a.js'],
        usage: { inputTokens: 10, outputTokens: 7, cacheReadTokens: 3 },
        status: 'completed',
      },
      { prompt: '/review a.js', toolCalls: [{ target: 'npm test', status: 'open' }], status: 'interrupted' },
      { prompt: 'Again', status: 'failed' },
    ],
    boundaries: [{ afterTurn: 1, trigger: 'auto', summary: 'So far: fixed.' }],
    badLines: 0,
  };

  test.each([
    ['as written', (text) => text],
    ['with CRLF, a byte-order mark and empty lines', (text) => `\ufeff${text.replaceAll('\n', '\r\n\r\n')}`],
    ['without the last line ending', (text) => text.trimEnd()],
  ])('are read from a transcript %s', (_, resave) => {
    const here = machines().a.repository();
    const { path } = conversation(here);
    writeFileSync(path, resave(readFileSync(path, 'utf8')));
    expect(here.quicksave('sessions', 'show')).toMatchObject(expected);
  });

  test('in the tables are the same wherever saves cut the transcript', async () => {
    const [whole, pieces] = [machines().a.folder(), machines().a.folder()];
    const { id, path } = conversation(whole);
    whole.quicksave('save');
    const [bytes, growing] = [
      readFileSync(path),
      new Transcript(pieces, { id, path: pieces.machine.home.at(`${id}.jsonl`) }),
    ];
    pieces.machine.enter();
    const project = await open(pieces.path);
    for (let at = 0; at < bytes.length; at += at === 0 ? 400 : 97) {
      growing.raw(bytes.subarray(at, at + (at === 0 ? 400 : 97)));
      await project.save({ session: growing.path });
    }
    expect((await project.show()).warnings).toEqual([]);
    project.close();
    const rowsOf = (folder, table) => sql(folder, `SELECT * FROM ${table}`).map(({ save_id: _, ...row }) => row);
    for (const table of ['turn_results', 'compaction_boundaries'])
      expect(rowsOf(pieces, table)).toEqual(rowsOf(whole, table));
    expect(sql(whole, 'SELECT prompt, status FROM turn_results')).toEqual(
      expected.turns.map(({ prompt, status }) => ({ prompt, status })),
    );
  });

  test('go on past bad lines, which are kept and counted', () => {
    const { here, there } = twoClones();
    const bad = Buffer.from('\0\0\0\0\n{"type":"user","mess\n[1]\n\xff\xfe\n', 'latin1');
    const { id } = new Transcript(here).turn('One').raw(bad).record({ type: 'never-seen-before' }).turn('Two');
    expect(here.quicksave('save')).toMatchObject({
      session: { turns: 2 },
      warnings: [expect.stringContaining('never-seen-before'), expect.stringContaining('4 unreadable lines')],
    });
    there.quicksave('load', here.export());
    expect(readFileSync(sessionPath(there, id)).includes(bad)).toBe(true);
  });

  test('behind a broken link are counted, and a branch from long ago is no break', () => {
    const here = machines().a.repository();
    const transcript = new Transcript(here).turn('First');
    const early = transcript.last;
    for (let turn = 0; turn < 40; turn++) transcript.turn('Filler');
    here.quicksave('save');
    transcript.record({ type: 'progress', parentUuid: early }).user('Branch', { parentUuid: early }).assistant('Yes.');
    expect(here.quicksave('save').warnings).toEqual([]);
    transcript.user('Orphan', { parentUuid: 'nowhere' }).assistant('So.');
    expect(here.quicksave('save').warnings).toEqual([expect.stringContaining('only the last 2 of its 86 messages')]);
  });

  test('are shortened between characters', () => {
    const here = machines().a.repository();
    new Transcript(here).turn('😀'.repeat(300));
    expect(here.quicksave('save').prompt).toBe(`${'😀'.repeat(99)}…`);
  });
});

describe('a transcript', () => {
  test('that grows over many saves costs about its own size', async () => {
    const here = machines().a.folder();
    const transcript = new Transcript(here);
    here.machine.enter();
    const project = await open(here.path);
    for (let turn = 0; turn < 500; turn++) {
      transcript.user('Next').call('Read', {}, randomBytes(8000).toString('hex')).assistant('Done.');
      await project.save();
    }
    expect(await project.verify()).toEqual({ ok: true, problems: [], saves: 500 });
    project.close();
    expect(bytesIn(storeFolder(here))).toBeLessThan(1.2 * readFileSync(transcript.path).length);
  });

  test.each([
    ['shortened', (bytes) => bytes.subarray(0, bytes.indexOf('\n') + 1)],
    ['changed at its start and grown', (bytes) => `${bytes.toString().replace('First', 'FIRST')}\n`],
    ['changed in its middle', (bytes) => bytes.toString().replace('Middle', 'MIDDLE')],
  ])('that was %s is saved afresh', (_, rewrite) => {
    const here = machines().a.repository();
    const { path } = new Transcript(here).turn('First', 'x'.repeat(2 ** 21)).turn('Middle', 'x'.repeat(2 ** 21));
    here.quicksave('save');
    writeFileSync(path, rewrite(readFileSync(path)));
    const expected = readFileSync(path);
    here.quicksave('save');
    here.machine.home.write({ '.claude': null });
    here.quicksave('load');
    expect(readFileSync(path).equals(expected)).toBe(true);
  });

  test.each([13, 40])('with a line of %i MB moves whole, less its secret', (megabytes) => {
    const { here, there } = twoClones({ '.gitignore': '.env\n' });
    const filler = 'word '.repeat((megabytes * 2 ** 20) / 5);
    const { id } = new Transcript(here.write({ '.env': 'PASSWORD=swordfish\n' }))
      .user('Read')
      .call('Read', {}, `${filler}swordfish ${here.path}`)
      .turn('After');
    const file = here.export();
    expect(textOfSaveFile(file).includes('swordfish')).toBe(false);
    expect(there.quicksave('load', file).save.session.turns).toBe(2);
    const { content } = recordsIn(sessionPath(there, id))[2].message.content[0];
    expect([content.startsWith(filler), content.slice(filler.length).replace(/\[.*\]/, '…')]).toEqual([
      true,
      `… ${there.path}`,
    ]);
  });
});

describe('a session that exists is never overwritten', () => {
  test('going back forks it, with its own tasks and plan, and only once', () => {
    const here = machines().a.repository();
    const { home } = here.machine;
    const transcript = new Transcript(here)
      .user('One', { slug: 'calm-otter' })
      .assistant(`See ${home.at('.claude/plans/calm-otter.md')}`);
    const sidecars = (text) => ({
      '.claude/plans/calm-otter.md': text,
      [`.claude/tasks/${transcript.id}/1.json`]: `"${text}"`,
    });
    home.write(sidecars('then'));
    const { id } = here.quicksave('save');
    transcript.turn('Two');
    const before = home.write(sidecars('now')).files();

    const fork = here.quicksave('load', id).session.id;
    expect(fork).not.toBe(transcript.id);
    expect(home.files()).toMatchObject(before);
    const [prompt, reply, ...rest] = recordsIn(sessionPath(here, fork));
    expect([prompt.sessionId, rest, home.read(`.claude/tasks/${fork}/1.json`)]).toEqual([fork, [], '"then"']);
    expect([
      readFileSync(reply.message.content[0].text.slice(4), 'utf8'),
      home.read(`.claude/plans/${prompt.slug}.md`),
    ]).toEqual(['then', 'then']);
    appendFileSync(sessionPath(here, fork), '{"type":"last-prompt"}\n');
    expect(here.quicksave('load', id).session.id).toBe(fork);
    expect(here.quicksave('save').session.id).toBe(fork);
  });

  test('after the project has moved, the old copy stays and the new one has the new path', () => {
    const { a } = machines();
    const transcript = new Transcript(a.repository()).turn('Hello');
    a.folder().quicksave('save');
    cpSync(a.folder().path, `${a.path}/moved`, { recursive: true });
    const [moved, original] = [a.folder('moved'), readFileSync(transcript.path, 'utf8')];
    const { id } = moved.quicksave('load').session;
    expect([
      readdirSync(sessionFolder(moved)),
      recordsIn(sessionPath(moved, id))[0].cwd,
      readFileSync(transcript.path, 'utf8'),
    ]).toEqual([[`${id}.jsonl`], moved.path, original]);
  });
});

describe('paths', () => {
  test('under a folder as short as /app are mapped, and the code that looks like them is not', () => {
    const { here, there } = twoClones();
    const code = "import db from '@/app/db'; fetch('/app/settings');";
    const { id } = new Transcript(here, { cwd: '/app' })
      .user(code)
      .call('Write', { file_path: '/app/Dockerfile', content: 'WORKDIR /app' }, 'Wrote /app/Dockerfile')
      .call('Read', {}, '1\tWORKDIR /app');
    there.quicksave('load', here.export());
    const [prompt, write, wrote, , read] = recordsIn(sessionPath(there, id)).map(({ message }) => message.content);
    expect([prompt, write[0].input, wrote[0].content, read[0].content]).toEqual([
      code,
      { file_path: there.at('Dockerfile'), content: 'WORKDIR /app' },
      `Wrote ${there.at('Dockerfile')}`,
      '1\tWORKDIR /app',
    ]);
  });

  const mapFrom = (root, home) =>
    new PathMap({
      folders: [
        [root, '/new/app'],
        [home, '/new/me'],
      ],
      folderNames: [],
      names: [],
    });

  test.each([
    ['/home/u/app/a.js and /home/u/.cache, then /home/u/app.', '/new/app/a.js and /new/me/.cache, then /new/app.'],
    [
      '/home/u/app-two /home/u/app.bak /home/user /mnt/home/u/app',
      '/new/me/app-two /new/me/app.bak /home/user /mnt/home/u/app',
    ],
    ['file:///home/u/app/x -I/home/u/app \x1b[1m/home/u/app', 'file:///new/app/x -I/new/app \x1b[1m/new/app'],
  ])('%s', (text, mapped) => expect(mapFrom('/home/u/app', '/home/u').apply(text)).toBe(mapped));

  test.each([
    ['type C:\\Users\\Jo Bloggs\\app\\src\\a.js | find "a\\b"', 'type /new/app/src/a.js | find "a\\b"'],
    ['c:/Users/Jo Bloggs/app/x and /c/Users/Jo Bloggs/y', '/new/app/x and /new/me/y'],
    ['"C:\\\\Users\\\\Jo Bloggs\\\\app\\\\a.js" file:///C:/Users/Jo Bloggs/app/b', '"/new/app/a.js" file:///new/app/b'],
  ])('%s', (text, mapped) =>
    expect(mapFrom('C:\\Users\\Jo Bloggs\\app', 'C:\\Users\\Jo Bloggs').apply(text)).toBe(mapped),
  );

  test.each([
    ['Windows', 'C:\\Users\\Jo Bloggs', '\\'],
    ['macOS', '/Users/jo', '/'],
  ])('from %s are mapped on load, outside signed blocks', (_, home, slash) => {
    const { here, there } = twoClones();
    const old = (...names) => [home, ...names].join(slash);
    const signed = `{"type":"thinking","thinking":${JSON.stringify(old('app')).replace(/"$/, ' \\u00e9\\/"')},"signature":"c2ln"}`;
    const transcript = new Transcript(here, { cwd: old('app') })
      .user('Go')
      .call(
        'Read',
        { file_path: old('app', 'my docs', 'a.md') },
        `Saved to ${old('.claude', 'projects', old('app').replace(/\W/g, '-'), 'x.txt')}`,
      )
      .raw(`{"type":"assistant","cwd":${JSON.stringify(old('app'))},"message":{"content":[${signed}]}}\n`);
    there.quicksave('load', here.export());
    const path = sessionPath(there, transcript.id);
    const [prompt, call, result] = recordsIn(path);
    expect([prompt.cwd, call.message.content[0].input.file_path, result.message.content[0].content]).toEqual([
      there.path,
      there.at('my docs/a.md'),
      `Saved to ${sessionFolder(there)}/x.txt`,
    ]);
    expect(readFileSync(path, 'utf8')).toContain(`"cwd":"${there.path}","message":{"content":[${signed}]}`);
  });
});

test('sessions are listed, renamed and removed without touching the agent or a save', () => {
  const here = machines().a.repository();
  const gone = new Transcript(here).turn('Deleted by the agent');
  age(gone, 10);
  const { id } = here.quicksave('save');
  here.machine.home.write({ '.claude': null });
  const live = new Transcript(here).turn('One').turn('Two');
  here.quicksave('sessions', 'rename', live.id.slice(0, 6), 'Better', 'title');
  expect(here.quicksave('sessions')).toMatchObject([
    { id: live.id, title: 'Better title', turns: 2, saved: false, live: true },
    { id: gone.id, title: 'Deleted by the agent', turns: 1, saved: true, live: false },
  ]);
  expect(here.quicksave('sessions', 'show', gone.id).turns).toMatchObject([
    { prompt: 'Deleted by the agent', reply: 'Done.' },
  ]);
  for (const session of [gone, live]) here.quicksave('sessions', 'rm', session.id);
  expect([here.quicksave('sessions'), recordsIn(live.path).length, here.quicksave('load', id).session.id]).toEqual([
    [],
    4,
    gone.id,
  ]);
});
