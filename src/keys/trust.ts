// Whose saves this machine trusts: a file for each key, and one that says whether others are refused.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { QuicksaveError } from '../model/errors.js';
import type { Envelope, Signature, Signer } from '../model/save.js';
import { oneLine } from '../model/text.js';
import { keepKeyFile, keyPath, readKeyFile } from './files.js';
import { isOwnKey, isSignedBy, PUBLIC_KEY } from './signing.js';

export interface Trust {
  /** Whether a save from elsewhere is refused unless one of `signers`, or this machine, signed it. */
  required: boolean;
  signers: { key: string; name: string | null }[];
}

const FOLDER = 'trusted';
const REQUIRED = 'trust-required';

/** In hex, since some file systems do not tell letter cases apart. */
const fileOf = (key: string): string => `${FOLDER}/${Buffer.from(key).toString('hex')}`;

/** Null for a key that is not trusted. */
function nameOf(key: string): string | null {
  const text = PUBLIC_KEY.test(key) ? readKeyFile(fileOf(key)) : null;
  return text && oneLine(text, 100);
}

export function readTrust(): Trust {
  const files = existsSync(keyPath(FOLDER)) ? readdirSync(keyPath(FOLDER)) : [];
  const keys = files.filter((name) => /^[0-9a-f]+$/.test(name)).map((name) => Buffer.from(name, 'hex').toString());
  return {
    required: readKeyFile(REQUIRED) !== null,
    signers: keys.map((key) => ({ key, name: nameOf(key) || null })),
  };
}

function fileOfGiven(key: string): string {
  if (PUBLIC_KEY.test(key.trim())) return fileOf(key.trim());
  const hint = 'Run `quicksave key` on that machine, and give the whole of the key that starts with ed25519:';
  throw new QuicksaveError('bad-argument', 'That is not a signing key.', hint);
}

export function addTrusted(key: string, name = ''): void {
  const file = fileOfGiven(key);
  if (name !== '') rmSync(keyPath(file), { force: true });
  keepKeyFile(file, oneLine(name, 100));
}

export function removeTrusted(key: string): void {
  const path = keyPath(fileOfGiven(key));
  if (!existsSync(path))
    throw new QuicksaveError('not-found', 'That key is not trusted.', '`quicksave trust` lists those that are.');
  rmSync(path);
}

export function setTrustRequired(isRequired: boolean): void {
  if (isRequired) keepKeyFile(REQUIRED, '');
  else rmSync(keyPath(REQUIRED), { force: true });
}

/** A trusted key goes by the name that it was given here, since a signer can call itself anything. */
export function describeSigner({ machine, key }: Pick<Signature, 'machine' | 'key'>): Signer {
  if (isOwnKey(key)) return { machine, key, trust: 'own' };
  const name = nameOf(key);
  return { machine: name || machine, key, trust: name === null ? 'unknown' : 'trusted' };
}

/** Null for a save that nobody signed. Throws if the signature is bad. */
export function signerOf(envelope: Envelope, subject: string): Signer | null {
  const { signature } = envelope;
  if (!signature) return null;
  if (isSignedBy('save', envelope, signature)) return describeSigner(signature);
  throw new QuicksaveError(
    'bad-signature',
    `${subject} has a bad signature: it was altered after it was signed.`,
    'Nothing was changed. Do not trust this copy: get another from the machine that made it.',
  );
}

export function requireTrusted(signer: Signer | null, subject: string): void {
  if ((signer && signer.trust !== 'unknown') || readKeyFile(REQUIRED) === null) return;
  throw new QuicksaveError(
    'untrusted',
    `${subject} is ${signer ? `signed by an unknown key, which calls itself "${signer.machine}"` : 'not signed'}, and this machine takes only trusted saves.`,
    signer
      ? `If \`quicksave key\` on that machine shows ${signer.key}, run \`quicksave trust ${signer.key}\`.`
      : 'Have it exported again, or run `quicksave trust --no-require`.',
  );
}
