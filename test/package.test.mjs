// Installs the package as a user would, and has the installed copy move a task between two homes.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';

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

// Given a git URL with --global, npm runs a second install into the same folder, and the two race. So it takes a tarball.
test('the tarball from `npm pack` in a fresh clone installs and works', { timeout: INSTALL_TIMEOUT_MS }, async () => {
  const [{ filename }] = JSON.parse(await npm(source.path, 'pack', '--json'));
  await expectWorkingInstall(await installGlobally(join(source.path, filename)));
});

test('a git URL installs as a dependency and works', { timeout: INSTALL_TIMEOUT_MS }, async () => {
  await expectWorkingInstall(await installAsDependency(gitUrl()));
});
