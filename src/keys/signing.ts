import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, sign, verify } from 'node:crypto';
import { QuicksaveError } from '../model/errors.js';
import type { Signature } from '../model/save.js';
import { machineName } from '../store/machine-folder.js';
import { keepKeyFile, keyPath, readKeyFile } from './files.js';

const KEY_FILE = 'signing.pem';
const PREFIX = 'ed25519:';
export const PUBLIC_KEY = /^ed25519:[\w-]{43}$/;

/** A signature for one purpose is worth nothing for another. */
type Purpose = 'save' | 'pointer' | 'bulletin';

function privateKey(): KeyObject {
  const made = (): string =>
    generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
  const pem = readKeyFile(KEY_FILE) ?? keepKeyFile(KEY_FILE, made());
  try {
    return createPrivateKey(pem);
  } catch {
    const hint = 'Restore it from a backup. Or move it aside to get a new key, which others must then trust afresh.';
    throw new QuicksaveError('bad-settings', `${keyPath(KEY_FILE)} is not a signing key.`, hint);
  }
}

/** This machine's key is made when it is first asked for. */
export function ownPublicKey(): string {
  return PREFIX + createPublicKey(privateKey()).export({ format: 'jwk' }).x;
}

export function isOwnKey(key: string): boolean {
  return readKeyFile(KEY_FILE) !== null && ownPublicKey() === key;
}

function signedBytes(purpose: Purpose, document: object, { machine, key }: Omit<Signature, 'value'>): Buffer {
  const contents = JSON.stringify({ ...document, checksum: undefined, signature: undefined });
  return Buffer.from(`quicksave ${purpose}\n${JSON.stringify([machine, key])}\n${contents}`);
}

export function signatureFor(purpose: Purpose, document: object): Signature {
  const signer = { machine: machineName(), key: ownPublicKey() };
  return { ...signer, value: sign(null, signedBytes(purpose, document, signer), privateKey()).toString('base64url') };
}

export function isSignedBy(purpose: Purpose, document: object, signature: Signature): boolean {
  if (!PUBLIC_KEY.test(signature.key)) return false;
  const jwk = { kty: 'OKP', crv: 'Ed25519', x: signature.key.slice(PREFIX.length) };
  const key = createPublicKey({ key: jwk, format: 'jwk' });
  return verify(null, signedBytes(purpose, document, signature), key, Buffer.from(signature.value, 'base64url'));
}
