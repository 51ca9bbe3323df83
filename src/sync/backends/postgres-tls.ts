// TLS settings as libpq reads them. The driver's own reading has no fallback, and takes `require` for `verify-full`.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ConnectionOptions } from 'node:tls';

/** For each mode, whether each try uses TLS. `no-verify` is the driver's own. */
const TRIES: Record<string, boolean[]> = {
  disable: [false],
  allow: [false, true],
  prefer: [true, false],
  require: [true],
  'verify-ca': [true],
  'verify-full': [true],
  'no-verify': [true],
};

/** Takes the TLS settings out of `address`, and gives the ways to connect in the order to try them. */
export function takeTlsSettings({ searchParams, hostname }: URL): (ConnectionOptions | false)[] {
  const take = (name: string): string | undefined => {
    const value = searchParams.get(name) || process.env[`PG${name.toUpperCase()}`] || undefined;
    searchParams.delete(name);
    return value;
  };
  const read = (given: string | undefined, usual: string): Buffer | undefined => {
    const folder =
      process.platform === 'win32' ? join(process.env.APPDATA ?? '', 'postgresql') : join(homedir(), '.postgresql');
    const path = given ?? join(folder, usual);
    return given !== undefined || existsSync(path) ? readFileSync(path) : undefined;
  };
  const ofSsl = { true: 'require', 1: 'require', 0: 'disable', 'no-verify': 'no-verify' }[
    searchParams.get('ssl') ?? ''
  ];
  if (ofSsl && !searchParams.has('sslmode')) searchParams.set('sslmode', ofSsl);
  for (const name of ['ssl', 'uselibpqcompat']) searchParams.delete(name);
  const [given, root, crl, cert, key, passphrase] = ['mode', 'rootcert', 'crl', 'cert', 'key', 'password'].map((name) =>
    take(`ssl${name}`),
  );
  const mode = given ?? (root === 'system' ? 'verify-full' : 'prefer');
  const tries = Object.hasOwn(TRIES, mode) ? TRIES[mode] : undefined;
  if (!tries) throw new Error(`"${mode}" is no sslmode; give one of ${Object.keys(TRIES).join(', ')}`);
  if (root === 'system' && mode !== 'verify-full') throw new Error('sslrootcert=system needs sslmode=verify-full');
  const host = searchParams.get('host') || decodeURIComponent(hostname) || process.env.PGHOST;
  if (mode === 'disable' || host?.startsWith('/')) return [false];

  // With a root certificate, every mode checks the chain. Without one, `verify-full` checks it against Node's roots.
  const ca = root === 'system' || mode === 'no-verify' ? undefined : read(root, 'root.crt');
  if (mode === 'verify-ca' && !ca)
    throw new Error('sslmode=verify-ca needs sslrootcert=FILE, or ~/.postgresql/root.crt');
  const own = read(cert, 'postgresql.crt');
  const options: ConnectionOptions = {
    ca,
    crl: ca && read(crl, 'root.crl'),
    ...(own && { cert: own, key: read(key, 'postgresql.key'), passphrase }),
    rejectUnauthorized: ca !== undefined || mode === 'verify-full',
    ...(mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
  };
  return tries.map((usesTls) => usesTls && options);
}
