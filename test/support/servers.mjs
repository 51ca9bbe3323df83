// A real PostgreSQL and a real S3 server, on the loopback address, with dummy credentials and nothing to keep.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { AwsClient } from 'aws4fetch';
import pg from 'pg';

const DEBIAN_POSTGRES = '/usr/lib/postgresql';
const FOLDERS = [
  ...process.env.PATH.split(delimiter),
  ...(existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES).map((one) => join(DEBIAN_POSTGRES, one, 'bin')) : []),
];
const HOW_TO_GET = {
  initdb: 'apt-get install postgresql',
  weed: 'micromamba create -p DIR -c conda-forge seaweedfs, and put DIR/bin on the PATH',
  openssl: 'apt-get install openssl',
  age: 'apt-get install age',
  chromium: 'apt-get install chromium',
  tmux: 'apt-get install tmux',
  bwrap: 'apt-get install bubblewrap',
  socat: 'apt-get install socat',
  hg: 'apt-get install mercurial',
  restic: 'apt-get install restic',
};

/** Null, with a word on how to get it, where the program is missing. In CI that is a failure. */
export function program(name) {
  const path = FOLDERS.map((folder) => join(folder, name)).find(existsSync);
  if (path) return path;
  const message = `${name} is not installed. To get it: ${HOW_TO_GET[name]}`;
  if (process.env.CI) throw new Error(message);
  process.stderr.write(`Skipping what needs it: ${message}\n`);
  return null;
}

export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

async function serve(folder, argv, { signal, ...options }, isReady) {
  const child = spawn(argv[0], argv.slice(1), {
    cwd: folder,
    env: { HOME: folder },
    stdio: ['ignore', 'ignore', 'pipe'],
    ...options,
  });
  let log = '';
  child.stderr.on('data', (text) => {
    log = (log + text).slice(-4000);
  });
  const exited = once(child, 'exit');
  const stop = async () => {
    child.kill(signal);
    await exited;
    rmSync(folder, { recursive: true, force: true });
  };
  for (let tries = 0; !(await isReady().catch(() => false)); tries++) {
    if (child.exitCode !== null || tries > 600)
      await stop().then(() => Promise.reject(new Error(`${argv[0]} did not start:\n${log}`)));
    await sleep(200);
  }
  return stop;
}

/** `files` go into its data folder. */
export async function startPostgres(initdb, { isDurable = false, files = {} } = {}) {
  const [folder, [port]] = [mkdtempSync(join(tmpdir(), 'quicksave-postgres-')), await freePorts(1)];
  const password = 'dummy-pg-password';
  // It refuses to run as root.
  const user = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
  if (user.uid) chownSync(folder, user.uid, user.gid);
  writeFileSync(join(folder, 'password'), password);
  const options = ['--no-sync', '--auth=md5', '--username=test', '--pwfile=password', '--locale=C', 'data'];
  execFileSync(initdb, options, { cwd: folder, env: {}, stdio: 'pipe', ...user });
  for (const [name, text] of Object.entries(files)) {
    writeFileSync(join(folder, 'data', name), text, { mode: 0o600 });
    if (user.uid) chownSync(join(folder, 'data', name), user.uid, user.gid);
  }
  const url = `postgres://test:${password}@127.0.0.1:${port}/postgres`;
  const query = async (text, values) => {
    const client = new pg.Client(url);
    await client.connect();
    return (await client.query(text, values).finally(() => client.end())).rows;
  };
  const argv = [
    join(initdb, '../postgres'),
    '-D',
    'data',
    '-h',
    '127.0.0.1',
    '-p',
    port,
    '-k',
    '',
    ...(isDurable ? [] : ['-F']),
  ];
  const stop = await serve(folder, argv, { ...user, signal: 'SIGQUIT' }, () => query('SELECT 1'));
  return { url, password, port, query, stop };
}

export async function startS3(weed) {
  const folder = mkdtempSync(join(tmpdir(), 'quicksave-s3-'));
  const credentials = { accessKeyId: 'dummy-access-key', secretAccessKey: 'dummy-s3-secret' };
  const keys = [{ accessKey: credentials.accessKeyId, secretKey: credentials.secretAccessKey }];
  const identities = [{ name: 'test', credentials: keys, actions: ['Admin', 'Read', 'Write', 'List'] }];
  writeFileSync(join(folder, 's3.json'), JSON.stringify({ identities }));
  const ports = await freePorts(8);
  const argv = [
    ...[weed, 'server', '-s3', '-s3.config=s3.json', '-dir=.', '-ip=127.0.0.1', '-ip.bind=127.0.0.1'],
    ...['-master.telemetry=false', '-master.volumeSizeLimitMB=1024', '-volume.max=30', '-volume.minFreeSpace=1MiB'],
    ...['-s3.port.iceberg=0', `-s3.localSocket=${folder}/s3.sock`, `-filer.localSocket=${folder}/filer.sock`],
    ...['s3', 'master', 'volume', 'filer'].flatMap((part, at) => [
      `-${part}.port=${ports[at]}`,
      `-${part}.port.grpc=${ports[at + 4]}`,
    ]),
  ];
  const endpoint = `http://127.0.0.1:${ports[0]}`;
  const client = new AwsClient({ ...credentials, service: 's3', region: 'us-east-1', retries: 0 });
  const request = (path, options) => client.fetch(`${endpoint}/saves${path}`, options);
  const isReady = async () =>
    (await request('', { method: 'PUT' })) && (await request('/ready', { method: 'PUT', body: 'x'.repeat(9999) })).ok;
  const stop = await serve(folder, argv, { signal: 'SIGKILL' }, isReady);
  const env = {
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  return { endpoint, port: ports[0], env, request, stop };
}
