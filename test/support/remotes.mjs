// A fresh remote of each kind, with a way to read and spoil its bytes that does not go through Quicksave.
import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { text } from 'node:stream/consumers';
import { generateX25519Identity, identityToRecipient } from 'age-encryption';
import { afterAll, beforeAll, onTestFinished, vi } from 'vitest';
import { open } from '../../dist/index.js';
import { CLI, machines, scratch } from './machine.mjs';
import { program, startPostgres, startS3 } from './servers.mjs';

const fresh = () => `t${randomBytes(6).toString('hex')}`;

export function folderRemote() {
  const url = join(scratch(), 'drive');
  const files = () =>
    (existsSync(url) ? readdirSync(url, { recursive: true, withFileTypes: true }) : []).filter((entry) =>
      entry.isFile(),
    );
  return {
    url,
    env: {},
    objects: async () =>
      new Map(
        files().map(({ parentPath, name }) => [
          relative(url, join(parentPath, name)),
          readFileSync(join(parentPath, name)),
        ]),
      ),
    async write(key, bytes) {
      mkdirSync(dirname(join(url, key)), { recursive: true });
      writeFileSync(join(url, key), bytes);
    },
    remove: async (key) => rmSync(join(url, key)),
  };
}

function gitRemote() {
  const folder = scratch();
  const git = (args, input) =>
    execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], {
      cwd: folder,
      input,
      env: { PATH: process.env.PATH },
      maxBuffer: 2 ** 28,
    });
  const line = (args, input) => git(args, input).toString().trim();
  git(['init', '--quiet', '--bare']);
  const keys = () => line(['for-each-ref', '--format=%(refname:lstrip=3)']).split('\n').filter(Boolean);
  return {
    url: `git+file://${folder}`,
    env: {},
    objects: async () =>
      new Map(keys().map((key) => [key, git(['cat-file', 'blob', `refs/quicksave/remote/${key}:data`])])),
    /** Commits and trees too. */
    everything: () => git(['cat-file', '--batch', '--batch-all-objects']),
    async write(key, bytes) {
      const tree = line(['mktree'], `100644 blob ${line(['hash-object', '-w', '--stdin'], bytes)}\tdata\n`);
      git(['update-ref', `refs/quicksave/remote/${key}`, line(['commit-tree', '-m', 'x', tree])]);
    },
    remove: async (key) => git(['update-ref', '-d', `refs/quicksave/remote/${key}`]),
  };
}

function s3Remote({ endpoint, env, request }) {
  const prefix = fresh();
  return {
    url: `s3://saves/${prefix}?endpoint=${endpoint}`,
    env,
    async objects() {
      const listing = await (await request(`?list-type=2&prefix=${prefix}/`)).text();
      const keys = Array.from(listing.matchAll(/<Key>[^/]*\/(.*?)<\/Key>/g), ([, key]) => key);
      return new Map(
        await Promise.all(
          keys.map(async (key) => [key, Buffer.from(await (await request(`/${prefix}/${key}`)).arrayBuffer())]),
        ),
      );
    },
    write: (key, bytes) => request(`/${prefix}/${key}`, { method: 'PUT', body: bytes }),
    remove: (key) => request(`/${prefix}/${key}`, { method: 'DELETE' }),
  };
}

function postgresRemote({ url, query }) {
  const prefix = fresh();
  return {
    url: `${url}?prefix=${prefix}`,
    env: {},
    async objects() {
      const rows = await query('SELECT key, data FROM quicksave_objects WHERE key LIKE $1', [`${prefix}/%`]);
      return new Map(rows.map(({ key, data }) => [key.slice(prefix.length + 1), data]));
    },
    write: (key, bytes) => query('UPDATE quicksave_objects SET data = $2 WHERE key = $1', [`${prefix}/${key}`, bytes]),
    remove: (key) => query('DELETE FROM quicksave_objects WHERE key = $1', [`${prefix}/${key}`]),
  };
}

/** Starts the servers for this test file, or `only` some. A kind whose server is not installed has `isMissing`. */
export function remoteKinds(only = ['s3', 'postgres']) {
  const served = (kind, name, start, make) => {
    const path = program(name);
    const entry = { kind, isMissing: path === null, make: () => make(entry.server) };
    beforeAll(async () => {
      entry.server = path && (await start(path));
    }, 150_000);
    afterAll(() => entry.server?.stop());
    return entry;
  };
  return {
    folder: { kind: 'folder', make: folderRemote },
    git: { kind: 'git', make: gitRemote },
    s3: only.includes('s3') && served('S3', 'weed', startS3, s3Remote),
    postgres: only.includes('postgres') && served('PostgreSQL', 'initdb', startPostgres, postgresRemote),
  };
}

const IDENTITY = await generateX25519Identity();
/** Every machine of a fleet has this recipient's identity, since a passphrase takes a second to try. */
export const RECIPIENT = await identityToRecipient(IDENTITY);

/** Clones of one project, each on a machine of its own. `join` gives one more, with the remote added. */
export function fleet(remote, { files = { 'README.md': 'hello\n' }, flags = ['--recipient', RECIPIENT] } = {}) {
  const origin = machines().server.repository(files);
  const clone = (name) => {
    const { a: machine } = machines();
    Object.assign(machine.env, remote.env, { QUICKSAVE_MACHINE: name });
    machine.home.write({ '.config/quicksave/keys/age.txt': `${IDENTITY}\n` });
    return machine.clone(origin, name);
  };
  return {
    origin,
    clone,
    join(name) {
      const project = clone(name);
      project.quicksave('remote', 'add', 'cloud', remote.url, ...flags);
      return project;
    },
  };
}

/** For commands that run side by side, or against a server in this process. */
export function launch(project, args, env = {}) {
  const child = spawn(process.execPath, [CLI, ...args], {
    cwd: project.path,
    env: { ...project.machine.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
  return Object.assign(
    ended.then(([stdout, stderr, [code, signal]]) => ({ code, signal, stdout, stderr })),
    { kill: () => process.kill(-child.pid, 'SIGKILL') },
  );
}

/** Runs the command that `pull` printed. */
export const loadAs = (project, [, ...args]) => project.quicksave(...args);

/** Makes this process pass for the project's machine. */
export function become({ machine }) {
  machine.enter();
  for (const [name, value] of Object.entries({
    ...machine.env,
    AWS_PROFILE: undefined,
    QUICKSAVE_PASSPHRASE: undefined,
  }))
    vi.stubEnv(name, value);
}

/** The library, where a test makes too many calls to start a process for each. */
export async function libraryOn(project) {
  become(project);
  const opened = await open(project.path);
  onTestFinished(() => opened.close());
  return opened;
}
