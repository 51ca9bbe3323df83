import type { ConnectionOptions } from 'node:tls';
import pg from 'pg';
import { messageOf, QuicksaveError, systemCode } from '../../model/errors.js';
import {
  type Backend,
  denied,
  failed,
  patienceFor,
  putWithRetries,
  silence,
  type Target,
  unreachable,
  withRetries,
} from './backend.js';
import { takeTlsSettings } from './postgres-tls.js';

const CREATE_TABLE =
  'CREATE TABLE IF NOT EXISTS quicksave_objects (key text COLLATE "C" PRIMARY KEY, data bytea NOT NULL)';
const NO_TABLE = '42P01';
/** What the loser gets when two clients make the table at once. */
const TABLE_RACES = ['23505', '42P07', '42710'];
/** Too many connections, a restart, a lost connection, and a transaction that may be repeated. */
const MAY_PASS = /^(53300|57P0|08|40)/;

const isTlsFault = (error: unknown): boolean => /certificate|\b(SSL|TLS)\b/i.test(messageOf(error));

function explain(target: Target, error: unknown): QuicksaveError {
  const [code, cause] = [systemCode(error) ?? '', messageOf(error).replace(/\.$/, '')];
  const hint = 'Check the user and the password (in the URL, PGPASSWORD or ~/.pgpass), and what that user may do.';
  if (/client password must be/.test(cause)) return denied(target, 'it asks for a password, and none was given', hint);
  if (/support SSL/.test(cause)) return denied(target, cause, 'Turn TLS on there, or give ?sslmode=prefer.');
  if (/pg_hba\.conf/.test(cause))
    return denied(
      target,
      cause,
      "The server's rules turn this connection away. Check its pg_hba.conf, and sslmode in the URL or PGSSLMODE.",
    );
  if (isTlsFault(error))
    return denied(
      target,
      cause,
      "Name the server's root certificate with ?sslrootcert=FILE, and check the host's name, sslcert and sslmode.",
    );
  if (!(error instanceof pg.DatabaseError))
    return unreachable(target, /timeout/i.test(cause) ? silence(target) : cause || code);
  if (code.startsWith('28') || code === '42501') return denied(target, cause, hint);
  if (code !== '3D000') return failed(target, cause, { mayPass: MAY_PASS.test(code) });
  const message = `The database of ${target.subject} does not exist.`;
  return new QuicksaveError('not-found', message, 'Create it with `createdb`, or correct its name.');
}

function settingsOf(target: Target, address: URL): (ConnectionOptions | false)[] {
  try {
    return takeTlsSettings(address);
  } catch (error) {
    const message = `The settings of ${target.subject} cannot be used: ${messageOf(error)}`;
    throw new QuicksaveError(
      'bad-settings',
      message,
      'Correct its address with `quicksave remote set NAME --url URL`.',
    );
  }
}

export function open(target: Target): Backend {
  const address = new URL(target.url);
  const folder = `${address.searchParams.get('prefix') ?? ''}/`;
  address.searchParams.delete('prefix');
  let ways: (ConnectionOptions | false)[] | undefined;
  let connected: pg.Client | null = null;
  let lastQuery: Promise<unknown> = Promise.resolve();

  function hangUp(client: pg.Client): void {
    if (connected === client) connected = null;
    client.connection.stream.destroy();
  }

  /** As in libpq, a failure of TLS or a refusal by the server's rules leads to the next way. A wrong password does not. */
  async function connect(onTry: (client: pg.Client) => void): Promise<pg.Client> {
    let refusal: unknown;
    for (const ssl of ways ?? []) {
      const client = new pg.Client({ connectionString: address.href, application_name: 'quicksave', ssl });
      onTry(client);
      try {
        await client.on('error', () => hangUp(client)).connect();
        return client;
      } catch (error) {
        hangUp(client);
        if (systemCode(error) !== '28000' && !isTlsFault(error)) throw error;
        // The first refusal is the telling one, unless it says only that the server has no TLS.
        if (refusal === undefined || /support SSL/.test(messageOf(refusal))) refusal = error;
      }
    }
    throw refusal;
  }

  async function run<Row extends object>(text: string, values: (string | Buffer)[]): Promise<Row[]> {
    ways ??= settingsOf(target, address);
    let client = connected;
    let isSilent = false;
    const giveUp = (): void => {
      isSilent = true;
      if (client) hangUp(client);
    };
    const timer = setTimeout(giveUp, patienceFor(target, values.at(-1)?.length ?? 0));
    const refresh = (): void => void timer.refresh();
    try {
      client ??= await connect((tried) => {
        client = tried;
      });
      connected = client;
      client.connection.stream.on('data', refresh);
      return (await client.query<Row>(text, values)).rows;
    } catch (error) {
      if (systemCode(error) === NO_TABLE || TABLE_RACES.includes(systemCode(error) ?? '')) throw error;
      if (client) hangUp(client);
      throw isSilent ? unreachable(target, silence(target)) : explain(target, error);
    } finally {
      clearTimeout(timer);
      client?.connection.stream.off('data', refresh);
    }
  }

  /** Null while there is no table. Queries take turns on the one connection. */
  function query<Row extends object>(text: string, ...values: (string | Buffer)[]): Promise<Row[] | null> {
    const rows = lastQuery
      .then(() => run<Row>(text, values))
      .catch((error: unknown) => {
        if (error instanceof QuicksaveError) throw error;
        return null;
      });
    lastQuery = rows.catch(() => undefined);
    return rows;
  }

  async function get(key: string): Promise<Buffer | null> {
    const select = 'SELECT data FROM quicksave_objects WHERE key = $1';
    return (await withRetries(target, () => query<{ data: Buffer }>(select, folder + key)))?.[0]?.data ?? null;
  }

  async function put(key: string, bytes: Buffer): Promise<boolean> {
    const insert = 'INSERT INTO quicksave_objects VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING key';
    const rows = await query(insert, folder + key, bytes);
    if (rows) return rows.length > 0;
    await query(CREATE_TABLE);
    const again = await query(insert, folder + key, bytes);
    if (again) return again.length > 0;
    throw failed(target, 'the table quicksave_objects could not be made', { mayPass: true });
  }

  async function sizes(prefix: string): Promise<Map<string, number>> {
    // "0" is the character after the slash.
    const [from, to] = [folder + prefix, `${folder}${prefix.slice(0, -1)}0`];
    const select = 'SELECT key, octet_length(data) AS size FROM quicksave_objects WHERE key >= $1 AND key < $2';
    const rows = await withRetries(target, () => query<{ key: string; size: number }>(select, from, to));
    return new Map(rows?.map(({ key, size }) => [key.slice(folder.length), size]));
  }

  return {
    get,
    sizes,
    list: async (prefix) => [...(await sizes(prefix)).keys()],
    putIfAbsent: (key, bytes) =>
      putWithRetries(
        target,
        bytes,
        () => put(key, bytes),
        () => get(key),
      ),
    delete: async (key) =>
      void (await withRetries(target, () => query('DELETE FROM quicksave_objects WHERE key = $1', folder + key))),
    async close() {
      await lastQuery;
      const client = connected;
      if (!client) return;
      // The goodbye is sent, and no answer is waited for.
      void client.end();
      setImmediate(() => hangUp(client));
    },
  };
}
