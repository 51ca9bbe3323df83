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

const CREATE_TABLE =
  'CREATE TABLE IF NOT EXISTS quicksave_objects (key text COLLATE "C" PRIMARY KEY, data bytea NOT NULL)';
const NO_TABLE = '42P01';
/** What the loser gets when two clients make the table at once. */
const TABLE_RACES = ['23505', '42P07', '42710'];
/** Too many connections, a restart, a lost connection, and a transaction that may be repeated. */
const MAY_PASS = /^(53300|57P0|08|40)/;

function explain(target: Target, error: unknown): QuicksaveError {
  const [code, cause] = [systemCode(error) ?? '', messageOf(error).replace(/\.$/, '')];
  const hint = 'Check the user and the password (in the URL, PGPASSWORD or ~/.pgpass), and what that user may do.';
  if (/client password must be/.test(cause)) return denied(target, 'it asks for a password, and none was given', hint);
  if (!(error instanceof pg.DatabaseError) && /certificate|support SSL/i.test(cause))
    return denied(
      target,
      cause,
      "Name the server's certificate with ?sslrootcert=FILE, or give ?sslmode=no-verify or disable.",
    );
  if (!(error instanceof pg.DatabaseError))
    return unreachable(target, /timeout/i.test(cause) ? silence(target) : cause || code);
  if (code.startsWith('28') || code === '42501') return denied(target, cause, hint);
  if (code !== '3D000') return failed(target, cause, { mayPass: MAY_PASS.test(code) });
  const message = `The database of ${target.subject} does not exist.`;
  return new QuicksaveError('not-found', message, 'Create it with `createdb`, or correct its name.');
}

/** The driver reads the files that the URL names at once. */
function clientFor(target: Target, { href }: URL): pg.Client {
  try {
    return new pg.Client({ connectionString: href, application_name: 'quicksave' });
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
  // The driver checks the certificate under all of these, and would print a warning that it may one day stop.
  if (
    !address.searchParams.has('uselibpqcompat') &&
    /^(prefer|require|verify-ca)$/.test(address.searchParams.get('sslmode') ?? '')
  )
    address.searchParams.set('sslmode', 'verify-full');
  let connected: pg.Client | null = null;
  let lastQuery: Promise<unknown> = Promise.resolve();

  function hangUp(client: pg.Client): void {
    if (connected === client) connected = null;
    client.connection.stream.destroy();
  }

  async function run<Row extends object>(text: string, values: (string | Buffer)[]): Promise<Row[]> {
    const client = connected ?? clientFor(target, address);
    let isSilent = false;
    const giveUp = (): void => {
      isSilent = true;
      hangUp(client);
    };
    const timer = setTimeout(giveUp, patienceFor(target, values.at(-1)?.length ?? 0));
    const refresh = (): void => void timer.refresh();
    try {
      if (connected === null) await client.on('error', () => hangUp(client)).connect();
      connected = client;
      client.connection.stream.on('data', refresh);
      return (await client.query<Row>(text, values)).rows;
    } catch (error) {
      if (systemCode(error) === NO_TABLE || TABLE_RACES.includes(systemCode(error) ?? '')) throw error;
      hangUp(client);
      throw isSilent ? unreachable(target, silence(target)) : explain(target, error);
    } finally {
      clearTimeout(timer);
      client.connection.stream.off('data', refresh);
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

  return {
    get,
    async list(prefix) {
      // "0" is the character after the slash.
      const [from, to] = [folder + prefix, `${folder}${prefix.slice(0, -1)}0`];
      const select = 'SELECT key FROM quicksave_objects WHERE key >= $1 AND key < $2';
      const rows = await withRetries(target, () => query<{ key: string }>(select, from, to));
      return rows?.map(({ key }) => key.slice(folder.length)) ?? [];
    },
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
