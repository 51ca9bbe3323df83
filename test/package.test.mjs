// Installs the package as a user would, and has the installed copy move a task between two homes.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { IS_THOROUGH } from './support/thorough.mjs';

const CHECKOUT = fileURLToPath(new URL('..', import.meta.url));
const INSTALL_TIMEOUT_MS = 600_000;
const FILES = ['staged.txt', 'unstaged.txt', 'new.txt', 'unpushed.txt'];

let root;
let source;

async function output(program, args, options) {
  return (await promisify(execFile)(program, args, options)).stdout;
}

/** npm alone keeps the real environment, where its registry settings and cache are. */
function npm(cwd, ...args) {
  return output('npm', [...args, '--prefer-offline'], { cwd });
}

/** A project folder in a scratch home of its own. */
function newProject(name) {
  const home = mkdtempSync(join(root, 'home-'));
  const path = join(home, name);
  mkdirSync(path);
  writeFileSync(join(home, '.gitconfig'), '[user]\nname = Test\nemail = test@example.com\n');
  const run = (program, ...args) => output(program, args, { cwd: path, env: { PATH: process.env.PATH, HOME: home } });
  return {
    path,
    run,
    transcriptPath: (id) => join(home, '.claude', 'projects', path.replace(/[^a-zA-Z0-9]/g, '-'), `${id}.jsonl`),
    write: (file, text) => writeFileSync(join(path, file), text),
    async commit() {
      await run('git', 'add', '--all');
      await run('git', 'commit', '--message', 'Work');
    },
  };
}

function transcriptOf({ path: cwd }, sessionId) {
  const message = (type, uuid, parentUuid, text) =>
    `${JSON.stringify({ type, uuid, parentUuid, sessionId, cwd, message: { role: type, content: [{ type: 'text', text }] } })}\n`;
  const [prompt, reply] = ['00000000-0000-4000-8000-000000000001', '00000000-0000-4000-8000-000000000002'];
  return message('user', prompt, null, 'Add a file.') + message('assistant', reply, prompt, `I wrote ${cwd}/new.txt.`);
}

async function twoClonesOneMidTask(sessionId) {
  const [origin, here, there] = ['origin', 'here', 'there'].map(newProject);
  await origin.run('git', 'init');
  origin.write('staged.txt', 'base\n');
  origin.write('unstaged.txt', 'base\n');
  await origin.commit();
  for (const clone of [here, there]) await clone.run('git', 'clone', origin.path, '.');

  here.write('unpushed.txt', 'committed\n');
  await here.commit();
  for (const file of ['staged.txt', 'unstaged.txt', 'new.txt']) here.write(file, `work in ${file}\n`);
  await here.run('git', 'add', 'staged.txt');
  mkdirSync(dirname(here.transcriptPath(sessionId)), { recursive: true });
  writeFileSync(here.transcriptPath(sessionId), transcriptOf(here, sessionId));
  return { here, there };
}

async function stateOf(project) {
  return {
    status: await project.run('git', 'status', '--porcelain=v2', '--branch'),
    files: FILES.map((file) => readFileSync(join(project.path, file), 'utf8')),
  };
}

/** `importFolder` is the one that holds the installed package's node_modules. */
async function expectWorkingInstall({ command, importFolder }) {
  const sessionId = randomUUID();
  const { here, there } = await twoClonesOneMidTask(sessionId);
  const before = await stateOf(here);
  const file = join(root, `${sessionId}.qsave`);

  const save = JSON.parse(await here.run(command, 'save', '--json'));
  await here.run(command, 'export', save.id, '-o', file);
  const loaded = JSON.parse(await there.run(command, 'load', file, '--json'));

  expect(await stateOf(there)).toEqual(before);
  expect(loaded.resume).toEqual(['claude', '--resume', sessionId]);
  expect(readFileSync(there.transcriptPath(sessionId), 'utf8')).toBe(transcriptOf(there, sessionId));

  const script = join(importFolder, 'save.mjs');
  writeFileSync(
    script,
    `import { open } from 'quicksave';
    const project = await open('.');
    console.log(JSON.stringify(await project.save()));
    project.close();`,
  );
  expect(JSON.parse(await there.run(process.execPath, script))).toMatchObject({
    parents: [save.id],
    session: { id: sessionId, turns: 1 },
  });
}

async function installGlobally(...args) {
  const prefix = mkdtempSync(join(root, 'global-'));
  await npm(root, 'install', '--global', '--prefix', prefix, ...args);
  return { command: join(prefix, 'bin', 'quicksave'), importFolder: join(prefix, 'lib') };
}

async function installAsDependency(spec) {
  const prefix = mkdtempSync(join(root, 'dependent-'));
  await npm(prefix, 'install', '--prefix', prefix, spec);
  return { command: join(prefix, 'node_modules', '.bin', 'quicksave'), importFolder: prefix };
}

function gitUrl() {
  return `git+${pathToFileURL(source.path)}`;
}

// Packing rebuilds dist/, which other tests are running from, so it happens in a copy.
beforeAll(async () => {
  root = realpathSync(mkdtempSync(join(tmpdir(), 'quicksave-package-')));
  source = newProject('quicksave');
  const listed = await output('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: CHECKOUT,
  });
  for (const file of listed.split('\0').filter((name) => name !== '' && existsSync(join(CHECKOUT, name))))
    cpSync(join(CHECKOUT, file), join(source.path, file));
  await source.run('git', 'init');
  await source.commit();
}, INSTALL_TIMEOUT_MS);

afterAll(() => rmSync(root, { recursive: true, force: true }), INSTALL_TIMEOUT_MS);

/** A build in a fresh clone takes minutes, so by default this takes the build that the other tests use. */
async function packed() {
  const flags = ['--json', '--pack-destination', root, ...(IS_THOROUGH ? [] : ['--ignore-scripts'])];
  const [{ filename }] = JSON.parse(await npm(IS_THOROUGH ? source.path : CHECKOUT, 'pack', ...flags));
  return join(root, filename);
}

// Given a git URL with --global, npm runs a second install into the same folder, and the two race. So it takes a tarball.
test('the tarball from `npm pack` installs and works', { timeout: INSTALL_TIMEOUT_MS }, async () => {
  await expectWorkingInstall(await installGlobally(await packed()));
});

test("a project that depends on the tarball type-checks and runs the README's example", {
  timeout: INSTALL_TIMEOUT_MS,
}, async () => {
  const { importFolder } = await installAsDependency(await packed());
  const [, example] = /```js\n(.*?)```/s.exec(readFileSync(join(CHECKOUT, 'README.md'), 'utf8'));
  const misuse = `
    // @ts-expect-error
    await project.save({ slot: 5 });
    // @ts-expect-error
    (await project.once('key', () => new Date())).getTime();
    const cart = await project.bucket<number[]>({ name: 'cart', version: 2, migrations: { 1: (one: number) => [one] }, rewinds: true, travels: true });
    // @ts-expect-error
    await cart.set('tea', 1);`;
  writeFileSync(join(importFolder, 'example.mts'), example + misuse);
  writeFileSync(join(importFolder, 'example.mjs'), example);
  const app = newProject('app');
  // Without --skipLibCheck, so that the package's own declarations are checked too.
  const flags = `--strict --noEmit --module nodenext --target es2022 --lib es2023 --skipDefaultLibCheck --types node --typeRoots`;
  const tsc = [
    join(CHECKOUT, 'node_modules/typescript/bin/tsc'),
    ...flags.split(' '),
    join(CHECKOUT, 'node_modules/@types'),
  ];
  expect(
    await app
      .run(process.execPath, ...tsc, join(importFolder, 'example.mts'))
      .catch(({ stdout }) => stdout || 'failed'),
  ).toBe('');

  expect(await app.run(process.execPath, join(importFolder, 'example.mjs'))).toBe(
    "true [ { role: 'user', text: 'Send the invoice' } ]\n",
  );
  expect(existsSync(join(importFolder, 'node_modules/@langchain'))).toBe(false);
});

test.runIf(IS_THOROUGH)('a git URL installs as a dependency and works', { timeout: INSTALL_TIMEOUT_MS }, async () => {
  await expectWorkingInstall(await installAsDependency(gitUrl()));
});
