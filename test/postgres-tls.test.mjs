// `psql` says what each setting means.
import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { open } from '../src/sync/backends/postgres.ts';
import { scratch } from './support/machine.mjs';
import { program, startPostgres } from './support/servers.mjs';

const [initdb, openssl] = [program('initdb'), program('openssl')];
const MODES = ['', 'disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];

function certificate(folder, name) {
  const [cert, key] = ['crt', 'key'].map((ending) => join(folder, `${name}.${ending}`));
  const options = ['-x509', '-nodes', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-subj', `/CN=${name}`];
  execFileSync(openssl, ['req', ...options, '-out', cert, '-keyout', key], { stdio: 'pipe' });
  chmodSync(key, 0o600);
  return { cert, key };
}

test.skipIf(!initdb || !openssl)('each sslmode connects exactly where libpq does', async () => {
  const folder = scratch();
  const [own, other, client] = ['localhost', 'other', 'test'].map((name) => certificate(folder, name));
  const server = await startPostgres(initdb, {
    files: {
      'server.crt': readFileSync(own.cert),
      'server.key': readFileSync(own.key),
      'clients.crt': readFileSync(client.cert),
      'postgresql.auto.conf': "ssl = on\nssl_ca_file = 'clients.crt'\n",
      'pg_hba.conf': ['host postgres', 'hostssl tls', 'hostnossl plain']
        .map((rule) => `${rule} all all md5\n`)
        .join('')
        .concat('hostssl by_cert all all cert\n'),
    },
  });
  onTestFinished(server.stop);
  for (const name of ['tls', 'plain', 'by_cert']) await server.query(`CREATE DATABASE ${name}`);
  const homeWithRoot = join(folder, 'home');
  mkdirSync(join(homeWithRoot, '.postgresql'), { recursive: true });
  cpSync(other.cert, join(homeWithRoot, '.postgresql/root.crt'));

  const attempt = async (host, database, settings, variables = {}) => {
    const query = new URLSearchParams(Object.entries(settings).filter(([, value]) => value));
    const url = `postgres://test:${server.password}@${host}:${server.port}/${database}?${query}`;
    const env = { HOME: folder, PGSSLMODE: undefined, PGSSLROOTCERT: undefined, ...variables };
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    const backend = open({ url, subject: 'it', root: folder, patienceMs: 60_000 });
    const error = await backend.get('config').catch((thrown) => thrown);
    await backend.close();
    const { status, stderr } = spawnSync(join(realpathSync(initdb), '../psql'), ['-Xwc', 'SELECT 1', url], { env });
    expect(error === null, `${url} ${JSON.stringify(variables)}: ${error} ${stderr}`).toBe(status === 0);
    return error;
  };
  for (const sslmode of MODES) {
    for (const database of ['tls', 'plain'])
      for (const sslrootcert of ['', own.cert, other.cert])
        await attempt('localhost', database, { sslmode, sslrootcert });
    await attempt('127.0.0.1', 'tls', { sslmode, sslrootcert: own.cert });
    await attempt('localhost', 'tls', {}, { ...(sslmode && { PGSSLMODE: sslmode }), PGSSLROOTCERT: own.cert });
    await attempt('localhost', 'tls', { sslmode }, { HOME: homeWithRoot });
  }
  expect(await attempt('127.0.0.1', 'tls', {})).toBe(null);
  expect(await attempt('127.0.0.1', 'by_cert', { sslcert: client.cert, sslkey: client.key })).toBe(null);
  expect((await attempt('127.0.0.1', 'tls', { sslmode: 'disable' })).hint).toMatch(/^(?!.*password).*sslmode/);
  expect((await attempt('127.0.0.1', 'tls', { sslmode: 'sure' })).code).toBe('bad-settings');
});
