// Encryption, in the format of the `age` program.
import { Decrypter, Encrypter, generateX25519Identity, identityToRecipient } from 'age-encryption';
import { messageOf, QuicksaveError } from '../model/errors.js';
import { keepKeyFile, keyPath, readKeyFile } from './files.js';

export const IDENTITY_FILE = 'age.txt';

export type Lock = { recipients: readonly string[] } | { passphrase: string };

export async function newIdentity(): Promise<{ identity: string; recipient: string }> {
  const identity = await generateX25519Identity();
  return { identity, recipient: await identityToRecipient(identity) };
}

/** The file is as `age-keygen` writes it, and people may add their other identities to it. */
export function ownIdentities(): string[] {
  const lines = (readKeyFile(IDENTITY_FILE) ?? '').split(/\r\n?|\n/).map((line) => line.trim().toUpperCase());
  return lines.flatMap((line, index) => {
    if (line === '' || line.startsWith('#')) return [];
    try {
      decrypterFor([line]);
      return [line];
    } catch {
      const message = `Line ${index + 1} of ${keyPath(IDENTITY_FILE)} is not an age identity.`;
      throw new QuicksaveError('bad-settings', message, 'Each line is a comment, or starts with AGE-SECRET-KEY-1.');
    }
  });
}

/** This machine's identity is made when it is first asked for. */
export async function ownRecipient(): Promise<string> {
  if (readKeyFile(IDENTITY_FILE) === null) {
    const { identity, recipient } = await newIdentity();
    keepKeyFile(IDENTITY_FILE, `# public key: ${recipient}\n${identity}\n`);
  }
  const [identity] = ownIdentities();
  if (identity) return identityToRecipient(identity);
  const hint = 'Restore it from a backup, or delete it to get a new one.';
  throw new QuicksaveError('bad-settings', `${keyPath(IDENTITY_FILE)} holds no identity.`, hint);
}

export function encrypterFor(lock: Lock): Encrypter {
  const encrypter = new Encrypter();
  if ('passphrase' in lock) encrypter.setPassphrase(lock.passphrase);
  for (const recipient of 'recipients' in lock ? lock.recipients : []) {
    try {
      encrypter.addRecipient(recipient.trim());
    } catch {
      // It is not quoted, since a private key is an easy thing to paste by mistake.
      const hint = 'Give a public key that starts with age1, as `quicksave key` or `age-keygen -y` prints it.';
      throw new QuicksaveError('bad-argument', '--recipient was given something that is no age recipient.', hint);
    }
  }
  return encrypter;
}

export function decrypterFor(identities: readonly string[], passphrase?: string): Decrypter {
  const decrypter = new Decrypter();
  for (const identity of identities) decrypter.addIdentity(identity);
  if (passphrase !== undefined) decrypter.addPassphrase(passphrase);
  return decrypter;
}

/** Any other failure to decrypt means damage. */
export function isWrongKey(error: unknown): boolean {
  return messageOf(error).includes('no identity matched');
}

export function wrongPassphrase(subject: string): QuicksaveError {
  const hint = 'Nothing was changed. Type it again, or correct QUICKSAVE_PASSPHRASE.';
  return new QuicksaveError('wrong-key', `The passphrase for ${subject} is wrong.`, hint);
}
