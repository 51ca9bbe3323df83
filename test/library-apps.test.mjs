// The library in an ordinary application: with approvals, in a container, and through a bundler.
import { randomBytes } from 'node:crypto';
import { readFileSync, stat } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Command, entrypoint, interrupt, isGraphInterrupt, task } from '@langchain/langgraph';
import { build } from 'esbuild';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { QuicksaveSaver } from '../dist/langgraph.js';
import { on, oneNode, projectIn } from './support/graphs.mjs';
import { runProgram } from './support/library.mjs';
import { machines } from './support/machine.mjs';
import { fleet, folderRemote } from './support/remotes.mjs';
import { textOfSaveFile } from './support/save-file.mjs';

const CHECKOUT = fileURLToPath(new URL('..', import.meta.url));

test('an interrupt inside `once` is answered, and a later one does not get that answer', async () => {
  const project = await projectIn(machines().a.folder());
  const send = vi.fn((answer) => `sent on ${answer}`);
  const graph = oneNode(new QuicksaveSaver(project), async () => {
    const sent = await project.once('send', () => send(interrupt('Send it?')));
    return { messages: [`${sent}, archive: ${interrupt('Archive it?')}`] };
  });
  const asked = async (input) => (await graph.invoke(input, on('1'))).__interrupt__[0].value;
  expect([await asked({ messages: [] }), await asked(new Command({ resume: 'yes' }))]).toEqual([
    'Send it?',
    'Archive it?',
  ]);
  const { messages } = await graph.invoke(new Command({ resume: 'no' }), on('1'));
  expect([messages[0].content, send.mock.calls.length]).toEqual(['sent on yes, archive: no', 1]);
});

test.each([
  ['throws', () => Promise.reject(new Error('502')), false],
  ['is cut short with its node', () => Promise.reject(AbortSignal.abort().reason), true],
  ['returns, and its node is cut short', () => 'sent', true],
])('the answer to a function that %s goes to no later interrupt', async (_, send, isCut) => {
  const project = await projectIn(machines().a.folder());
  let onCut;
  const cut = new Promise((resolve) => {
    onCut = isCut && resolve;
  });
  const graph = oneNode(new QuicksaveSaver(project), async () => {
    await project
      .once('send', () => send(interrupt('Send it?')))
      .catch((error) => (error.name === 'GraphInterrupt' ? Promise.reject(error) : null));
    // As after a kill, nothing that the node has done is written.
    if (onCut) await new Promise(onCut);
    return { messages: [`refund: ${interrupt('Refund it?')}`] };
  });
  await graph.invoke({ messages: [] }, on('1'));
  const resumed = graph.invoke(new Command({ resume: 'yes' }), on('1', { durability: 'sync' }));
  await Promise.race([resumed, cut]);
  onCut = null;
  expect((await (isCut ? graph.invoke(null, on('1')) : resumed)).__interrupt__[0].value).toBe('Refund it?');
  expect((await graph.invoke(new Command({ resume: 'no' }), on('1'))).messages[0].content).toBe('refund: no');
});

async function pausedIn(act, options) {
  const project = await projectIn(machines().a.folder());
  const charge = vi.fn(async () => undefined);
  const graph = oneNode(new QuicksaveSaver(project), async () => {
    await project.once('charge', () => act(charge), options);
    return { messages: [interrupt('Next?')] };
  });
  const asked = async (input) => (await graph.invoke(input, on('1'))).__interrupt__[0].value;
  expect(await asked({ messages: [] })).toBe('Ok?');
  return { project, charge, asked, resume: () => asked(new Command({ resume: 'yes' })) };
}
const ask = async () => interrupt('Ok?');

test.each([
  ['awaited', async (charge) => [await charge(), interrupt('Ok?')], 'done'],
  ['awaited', async (charge) => [await charge(), interrupt('Ok?')], 'failed'],
  ['begun as a promise', (charge) => Promise.all([sleep(20, charge()), ask()]), 'done'],
  ['finished after the question, but', (charge) => ask().finally(() => sleep(1).then(charge)), 'done'],
  ['begun with a callback', (charge) => [stat('.', () => undefined), charge(), interrupt('Ok?')], 'done'],
])('work that was %s before an interrupt is not repeated unasked (%#)', async (_, act, state) => {
  const { project, charge, asked, resume } = await pausedIn(act);
  const error = await resume().catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'in-doubt', hint: expect.stringMatching(/resolve.*interrupt\(\) first/) });
  await project.effects.resolve(error.effect.id, state);
  expect([await (state === 'done' ? resume() : asked(null)), charge.mock.calls.length]).toEqual([
    'Next?',
    state === 'done' ? 1 : 2,
  ]);
});

test.each([
  ['itself', async (charge) => [interrupt('Ok?'), await charge()]],
  ['through a helper', async (charge) => [await (async () => await ask())(), await charge()]],
  ['after logging', async (charge) => [process.stdout.write(''), interrupt('Ok?'), await charge()]],
  ['after making an id', async (charge) => [randomBytes(8), interrupt('Ok?'), await charge()]],
  ['after harmless work', async (charge) => [await sleep(1), await ask(), charge()], { isHarmless: isGraphInterrupt }],
])('a function that asks %s goes on when it is answered', async (_, act, options) => {
  const { charge, resume } = await pausedIn(act, options);
  expect([await resume(), charge.mock.calls.length]).toEqual(['Next?', 1]);
});

test('an answer that its schema refuses leaves the key free', async () => {
  const project = await projectIn(machines().a.folder());
  const ask = () => interrupt('Send it?', { responseSchema: z.enum(['yes', 'no']) });
  const graph = oneNode(new QuicksaveSaver(project), async () => ({ messages: [await project.once('send', ask)] }));
  await graph.invoke({ messages: [] }, on('1'));
  await expect(graph.invoke(new Command({ resume: 'yse' }), on('1'))).rejects.toThrow('Invalid');
  expect((await graph.invoke(new Command({ resume: 'yes' }), on('1'))).messages[0].content).toBe('yes');
});

test('a task or a subgraph inside `once` is not taken for the next one', async () => {
  const project = await projectIn(machines().a.folder());
  const send = vi.fn((what) => what);
  const [asTask, asGraph] = [task('send', send), entrypoint('inner', send)];
  const flow = entrypoint({ name: 'flow', checkpointer: new QuicksaveSaver(project) }, async () => {
    const first = await project.once('first', async () => [await asTask('a'), await asGraph.invoke('b')]);
    const next = [await asTask('c'), await asGraph.invoke('d')];
    interrupt('Go on?');
    return [...first, ...next, await asTask('e')];
  });
  await flow.invoke({}, on('1'));
  expect((await flow.invoke(new Command({ resume: 'yes' }), on('1'))).join('')).toBe('abcde');
  expect(send.mock.calls.map(([what]) => what).join('')).toBe('abcde');
});

test.each([
  ['throws', [new Error('502')], 'acde'],
  ['is cut short', [AbortSignal.abort().reason], 'acde'],
  ['is tried again in its node', [new Error('harmless'), null], 'aacde'],
  ['is tried again on resuming', [new Error('harmless'), undefined], 'acdbe'],
])('the tasks and subgraphs of a function that %s are not taken for later ones', async (_, endings, sent) => {
  const project = await projectIn(machines().a.folder());
  const send = vi.fn((what) => what);
  const [asTask, asGraph] = [task('send', send), entrypoint('inner', (what) => what)];
  const isRetried = endings[1] === null;
  const act = async () => {
    await asGraph.invoke(await asTask('a'));
    const ending = endings.shift();
    if (ending) throw ending;
    if (!isRetried) await asTask('b');
  };
  const attempt = () => project.once('first', act, { isHarmless: ({ message }) => message === 'harmless' });
  const flow = entrypoint({ name: 'flow', checkpointer: new QuicksaveSaver(project) }, async () => {
    await attempt().catch(() => isRetried && attempt());
    const next = [await asTask('c'), await asGraph.invoke(await asTask('d'))];
    interrupt('Go on?');
    return [...next, await asTask('e')];
  });
  await flow.invoke({}, on('1'));
  expect((await flow.invoke(new Command({ resume: 'yes' }), on('1'))).join('')).toBe('cde');
  expect(send.mock.calls.map(([what]) => what).join('')).toBe(sent);
});

test("a brief names a function's effect, and not what it returned", async () => {
  const folder = machines().a.folder();
  const project = await projectIn(folder);
  await project.save({ slot: 'before' });
  await project.once('invoice-42', () => ({ to: '4 Elm Street' }));
  await project.load('before');
  expect(folder.cli(['brief']).stdout).toMatch(/done: invoice-42\n/);
});

test('an export or a push names the sessions that it leaves out', async () => {
  const folder = fleet(folderRemote()).join('laptop');
  const project = await projectIn(folder);
  const sessions = await Promise.all(
    ['one', 'two', 'three'].map((name) => project.sessions.open(name, { autosave: false })),
  );
  for (const session of sessions) await session.append({ role: 'user', text: 'Hello' });
  await sessions[0].save({ slot: 'one' });
  await sessions[1].save({ slot: 'two' });
  const { warnings } = folder.quicksave('export', 'one', '--dry-run');
  expect(warnings).toEqual([expect.stringMatching(/2 sessions.*"three".*"two"/)]);
  await sessions[2].append({ role: 'assistant', text: 'Hi' });
  expect((await project.push()).warnings).toEqual([]);
  for (const name of ['four', 'five'])
    await (await project.sessions.open(name, { autosave: false })).append({ role: 'user', text: 'Hello' });
  expect((await project.push()).warnings).toEqual([expect.stringContaining('leaves out 2 sessions')]);
});

test("HOME may be an application's folder, and what tools keep there is never saved", async () => {
  const { a, b } = machines();
  const PRIVATE = 'only for this container';
  a.home.write({ 'app.js': 'run()\n', '.npm/_logs/1.log': PRIVATE, '.aws/config': PRIVATE, '.pm2/dump.pm2': PRIVATE });
  const program = `await project.once('key', () => 1); await project.export({ output: '../first.qsave' })`;
  expect(runProgram(a.home, program)).toMatchObject({ code: 0, stderr: '' });
  // By now the signing key is in the folder too.
  const file = a.home.export();
  expect(textOfSaveFile(file)).not.toMatch(new RegExp(`${PRIVATE}|PRIVATE KEY|signing\\.pem`));
  expect(a.home.quicksave('show').files.map(({ path }) => path)).toEqual(['app.js']);
  expect(a.home.failure('init').code).toBe('unsafe-folder');
  const fromOutside = (...args) => a.home.cli([...args, '--json'], { env: { HOME: b.env.HOME } }).stdout;
  fromOutside('save');
  expect(fromOutside('show')).not.toContain('signing.pem');
  a.home.git('init', '--quiet');
  expect(a.home.git('add', '--all', '--dry-run')).not.toContain('signing.pem');

  b.home.write({ '.ssh/config': '', 'package.json': '{}' });
  expect(runProgram(b.home, 'await project.save()').stderr).toContain('your home folder');
});

test.each(['a plain folder', 'a repository'])("in %s that is HOME, no tool's dot-file is saved or lost", (kind) => {
  const { a, b } = machines();
  const { home } = a;
  const isGit = kind === 'a repository';
  const PRIVATE = 'only for this container';
  const tools = ['.acme/login.json', '.acmerc', '.ignored/login', '.tool/login.json'];
  home.write({
    '.quicksave/workspace.yaml': 'paths: { include: [.tool/settings, "login"] }\n',
    '.gitignore': '.ignored/\n',
    '.tool/tracked': 'one',
  });
  if (isGit) for (const args of ['init --quiet', 'add .tool', 'commit -qm First']) home.git(...args.split(' '));
  home.write({ '.tool/settings': '', '.github/ci.yml': '', 'src/.keep': '', '.tool/tracked': 'two' });
  home.write(Object.fromEntries(tools.map((path) => [path, PRIVATE])));
  home.quicksave('save', 'first');
  expect(home.quicksave('show', 'first').files.map(({ path }) => path)).toEqual(
    [
      '.github/ci.yml',
      '.gitignore',
      '.quicksave/workspace.yaml',
      '.tool/settings',
      isGit && '.tool/tracked',
      'src/.keep',
    ].filter(Boolean),
  );
  expect(textOfSaveFile(home.export())).not.toContain(PRIVATE);

  // What was left out then is in the present save now, and is still not taken for something to delete.
  if (isGit) home.git('add', '.acmerc');
  home.write({ '.later/login': PRIVATE, '.tool/tracked': 'three', 'later.js': '' });
  expect(home.quicksave('load', 'first').changes.map(({ path }) => path)).toEqual(
    isGit ? ['.tool/tracked', 'later.js'] : ['later.js'],
  );
  for (const path of [...tools, '.later/login']) expect(home.read(path)).toBe(PRIVATE);
  if (isGit) return;

  const laptop = b.folder().write({ '.acmerc': 'theirs', '.editorconfig': 'root = true' });
  const { policyChanges } = home.quicksave('load', laptop.export(), '--replace');
  expect([home.read('.acmerc'), home.read('.editorconfig')]).toEqual([PRIVATE, 'root = true']);
  expect(policyChanges).toContain('.editorconfig');
  home.write({ '.editorconfig': PRIVATE });
  home.quicksave('undo');
  expect([home.read('.acmerc'), home.read('.editorconfig')]).toEqual([PRIVATE, null]);
  expect(textOfSaveFile(home.export())).not.toContain(PRIVATE);
  home.quicksave('undo');
  expect(home.read('.editorconfig')).toBe(PRIVATE);
});

test('a tracked file that git or a shell obeys in HOME is in no save', () => {
  const { home } = machines().a;
  const files = (text) =>
    Object.fromEntries(
      ['.netrc', '.git-credentials', '.zlogin', '.config/fish/config.fish'].map((path) => [path, text]),
    );
  home.git('init', '--quiet');
  home.commit({ '.quicksave/workspace.yaml': '{}\n', ...files('one') });
  home.write(files('two')).quicksave('save', 'first');
  expect(home.quicksave('show', 'first').files).toEqual([]);
});

test.each(['esm', 'cjs'])('an application is bundled as the manual says, to %s', async (format) => {
  const [, external] = /--external:(\S+)/.exec(readFileSync(`${CHECKOUT}docs/library.md`, 'utf8'));
  const { a } = machines();
  const app = a.folder('app').write({
    'app.js': `import { open } from 'quicksave';
      import { QuicksaveStore } from 'quicksave/langgraph';
      open('.').then(async (project) => {
        await new QuicksaveStore(project).put(['a'], 'k', {});
        console.log(await project.once('key', () => 'sent'), (await project.save()).workspace.changedFiles);
      });`,
    'node_modules/quicksave': { symlink: CHECKOUT },
  });
  const outfile = app.at(format === 'esm' ? 'out.mjs' : 'out.cjs');
  await build({
    entryPoints: [app.at('app.js')],
    bundle: true,
    platform: 'node',
    format,
    external: [external],
    outfile,
  });
  const project = a.folder().write({ 'data.txt': '' });
  expect(project.run(process.execPath, [outfile])).toMatchObject({ code: 0, stdout: 'sent 1\n' });
});
