// An encrypted remote has an age identity of its own. It is kept there, locked with a passphrase or to recipients.

import { scryptSync } from 'node:crypto';
import { rmSync } from 'node:fs';
import { identityToRecipient } from 'age-encryption';
import { decrypterFor, encrypterFor, type Lock, ownIdentities, ownRecipient, wrongPassphrase } from '../keys/age.js';
import { keepKeyFile, keyPath, readKeyFile } from '../keys/files.js';
import { type AskPassphrase, PASSPHRASE_VARIABLE, passphraseFor } from '../keys/passphrase.js';
import { QuicksaveError } from '../model/errors.js';
import { sha256 } from '../store/blocks.js';
import type { Backend } from './backends/backend.js';
import { type Cipher, RemoteDamage } from './remote.js';

export interface Keyhole {
  backend: Backend;
  subject: string;
  id: string;
  /** A hash of the identity. */
  check: string;
}

const RESTORE_HINT =
  'Nothing here was changed. Run `quicksave push` on a machine that has pushed there before, which puts it back.';

export const checkOf = (identity: string): string => sha256(['quicksave remote key\n', identity]);
const cacheFile = (id: string): string => `remotes/${id}`;
const proofOf = (passphrase: string, id: string): string => scryptSync(passphrase, id, 16).toString('hex');
/** The name holds a checksum, so that damage is not taken for a wrong passphrase. */
const sumOf = (locked: Buffer): string => sha256([locked]).slice(0, 32);
export const isWholeKey = (key: string, locked: Buffer): boolean => key.endsWith(sumOf(locked));

export async function cipherOf(identity: string): Promise<Cipher> {
  const encrypter = encrypterFor({ recipients: [await identityToRecipient(identity)] });
  return { identity, encrypter, decrypter: decrypterFor([identity]) };
}

/** Gives the key that it was put under. */
export async function lockAway(backend: Backend, id: string, identity: string, lock: Lock): Promise<string> {
  const locked = Buffer.from(await encrypterFor(lock).encrypt(identity));
  const key = `keys/${id}/${'passphrase' in lock ? 'passphrase' : 'recipients'}-${sumOf(locked)}`;
  await backend.putIfAbsent(key, locked);
  return key;
}

/** So that this machine is not asked again. The file is one that `age --identity` reads. */
export function remember(id: string, identity: string, passphrase: string | null): void {
  rmSync(keyPath(cacheFile(id)), { force: true });
  keepKeyFile(cacheFile(id), `${passphrase === null ? '' : `# opened by ${proofOf(passphrase, id)}\n`}${identity}\n`);
}

async function tryEach(
  { backend, subject, check }: Keyhole,
  keys: readonly string[],
  decrypter: Cipher['decrypter'],
): Promise<string | null> {
  let damaged: string | null = null;
  for (const key of keys) {
    const locked = await backend.get(key);
    if (!locked || !isWholeKey(key, locked)) damaged = key;
    else {
      const identity = await decrypter.decrypt(locked, 'text').catch(() => '');
      if (checkOf(identity) === check) return identity;
    }
  }
  if (damaged) throw new RemoteDamage(subject, `${damaged} does not match its checksum`, RESTORE_HINT);
  return null;
}

/** A passphrase that is set and wrong is an error even here, or it would come to light only on the next machine. */
export async function unlock(keyhole: Keyhole, ask: AskPassphrase | undefined): Promise<string> {
  const { backend, subject, id, check } = keyhole;
  const [cached, given] = [readKeyFile(cacheFile(id)) ?? '', process.env[PASSPHRASE_VARIABLE]];
  const known = cached.split(/\s+/).find((line) => checkOf(line) === check);
  if (known && (!given || !cached.startsWith('#') || cached.includes(proofOf(given, id)))) return known;

  const keys = await backend.list(`keys/${id}/`);
  const lockedWith = (kind: string): string[] => keys.filter((key) => new RegExp(`/${kind}-[0-9a-f]{32}$`).test(key));
  const [byRecipient, byPassphrase, own] = [lockedWith('recipients'), lockedWith('passphrase'), ownIdentities()];
  if (known && byPassphrase.length === 0) return known;
  if (byRecipient.length + byPassphrase.length === 0)
    throw new RemoteDamage(subject, 'its key is missing', RESTORE_HINT);
  const mine = known || own.length === 0 ? null : await tryEach(keyhole, byRecipient, decrypterFor(own));
  if (!mine && byPassphrase.length === 0)
    throw new QuicksaveError(
      'no-key',
      `This machine is not among the recipients that ${subject} is encrypted to.`,
      `On a machine that is, run: quicksave remote set NAME --recipient ${await ownRecipient()}`,
    );
  const passphrase = mine ? null : await passphraseFor(subject, false, ask);
  const identity = passphrase === null ? mine : await tryEach(keyhole, byPassphrase, decrypterFor([], passphrase));
  if (!identity) throw wrongPassphrase(subject);
  remember(id, identity, passphrase);
  return identity;
}
