// `config` is a remote's one plain object. It is written once, and says what the remote is.
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { type Lock, newIdentity, ownRecipient } from '../keys/age.js';
import { type AskPassphrase, passphraseFor } from '../keys/passphrase.js';
import { QuicksaveError, tooNew } from '../model/errors.js';
import { shellCommand } from '../model/text.js';
import { sha256 } from '../store/blocks.js';
import { type Backend, noOneWinner } from './backends/backend.js';
import { subjectOf } from './connect.js';
import { REMOTE_VERSION, Remote, RemoteDamage } from './remote.js';
import { checkOf, cipherOf, lockAway, remember, unlock } from './remote-key.js';
import type { RemoteRow } from './tables.js';

const CONFIG = 'config';

const configShape = z.object({
  magic: z.literal('quicksave-remote'),
  version: z.int().positive(),
  id: z.string().regex(/^[0-9a-f]{24}$/),
  /** A hash of its age identity. Null if it is not encrypted. */
  key: z.string().nullable(),
});
type Config = z.infer<typeof configShape>;

/** Every version is a line of JSON and then that line's SHA-256, so damage is never taken for a newer format. */
function readConfig(bytes: Buffer, subject: string): Config {
  const [line = ''] = bytes.toString().split('\n');
  const hint = 'Nothing here was changed. If another program keeps its files there, give Quicksave a place of its own.';
  const damage = new RemoteDamage(subject, `"${CONFIG}" does not match its checksum`, hint);
  if (bytes.toString() !== `${line}\n${sha256([line])}\n`) throw damage;
  const version = Number(/"version":(\d+)/.exec(line)?.[1]);
  if (version > REMOTE_VERSION) throw tooNew(`The ${subject}`, version, REMOTE_VERSION);
  try {
    return configShape.parse(JSON.parse(line));
  } catch {
    throw damage;
  }
}

function requireExpected(row: RemoteRow, config: Config | null): void {
  const [subject, removal] = [subjectOf(row), shellCommand('quicksave', 'remote', 'rm', row.name)];
  if (row.remoteId !== null && row.remoteId !== config?.id)
    throw new QuicksaveError(
      'rolled-back',
      `The ${subject} ${config ? 'is not the one that this project has used: it was replaced' : 'is empty, though this project has used it'}.`,
      `Nothing was changed. If it is a drive, check that it is mounted. To start afresh, run \`${removal}\` and add it again.`,
    );
  if (config && row.encrypted !== (config.key !== null))
    throw new QuicksaveError(
      row.encrypted ? 'untrusted' : 'bad-argument',
      `The ${subject} is ${row.encrypted ? 'not encrypted' : 'encrypted'}, and was added here as one that is${row.encrypted ? '' : ' not'}.`,
      `If that is as it should be, run \`${removal}\` and add it again ${row.encrypted ? 'with' : 'without'} --no-encrypt.`,
    );
  // Recipients are public, so whoever can write there could lock a key of their own to them.
  if (config && row.keyCheck !== null && row.keyCheck !== config.key)
    throw new QuicksaveError(
      'untrusted',
      `The ${subject} has another key than the one that this project has used: it was altered.`,
      'Nothing was sent, since someone else may hold that key. Restore the remote from a backup, or use a new one.',
    );
}

/** Null if nothing has been written there. */
export async function openRemote(row: RemoteRow, backend: Backend, ask?: AskPassphrase): Promise<Remote | null> {
  const [subject, bytes] = [subjectOf(row), await backend.get(CONFIG)];
  const config = bytes && readConfig(bytes, subject);
  requireExpected(row, config);
  if (!config) return null;
  const { id, key: check } = config;
  const cipher = check === null ? null : await cipherOf(await unlock({ backend, subject, id, check }, ask));
  return new Remote(id, subject, backend, cipher);
}

export async function lockFor(row: RemoteRow, ask: AskPassphrase | undefined): Promise<Lock> {
  if (row.recipients.length > 0) return { recipients: [...row.recipients, await ownRecipient()] };
  const passphrase = await passphraseFor(subjectOf(row), true, ask).catch((error: unknown) => {
    if (!(error instanceof QuicksaveError)) throw error;
    throw new QuicksaveError(
      error.code,
      error.message,
      `${error.hint} Or add the remote with --recipient or --no-encrypt.`,
    );
  });
  return { passphrase };
}

/** Of several machines that come to an empty remote at once, one makes it and the rest open that. */
export async function openOrCreate(row: RemoteRow, backend: Backend, ask?: AskPassphrase): Promise<Remote> {
  const existing = await openRemote(row, backend, ask);
  if (existing) return existing;
  const id = randomBytes(12).toString('hex');
  const lock = row.encrypted ? await lockFor(row, ask) : null;
  const identity = lock && (await newIdentity()).identity;
  const locked = lock && identity && (await lockAway(backend, id, identity, lock));
  const config: Config = { magic: 'quicksave-remote', version: REMOTE_VERSION, id, key: identity && checkOf(identity) };
  const line = JSON.stringify(config);
  if (await backend.putIfAbsent(CONFIG, Buffer.from(`${line}\n${sha256([line])}\n`))) {
    if (lock && identity) remember(id, identity, 'passphrase' in lock ? lock.passphrase : null);
    return new Remote(id, subjectOf(row), backend, identity === null ? null : await cipherOf(identity));
  }
  if (locked) await backend.delete(locked);
  const theirs = await openRemote(row, backend, ask);
  if (theirs) return theirs;
  throw new RemoteDamage(
    subjectOf(row),
    `"${CONFIG}" can be neither read nor written`,
    'Give Quicksave a place of its own.',
  );
}

/** Some servers that speak S3 ignore the condition on a write, and would let every machine win a race. */
export async function requireOneWinner({ backend, subject }: Remote): Promise<void> {
  const key = 'probe';
  const put = (): Promise<boolean> => backend.putIfAbsent(key, randomBytes(16));
  if ((await put()) && (await put())) throw noOneWinner(subject, 'it lets a second writer overwrite the first');
}
