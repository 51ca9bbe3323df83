import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { armor } from 'age-encryption';
import { decrypterFor, IDENTITY_FILE, isWrongKey, ownIdentities, wrongPassphrase } from '../keys/age.js';
import { keyPath } from '../keys/files.js';
import { type AskPassphrase, passphraseFor } from '../keys/passphrase.js';
import { QuicksaveError } from '../model/errors.js';
import { decode } from '../store/decode.js';
import { COPY_AGAIN, firstBytes } from './layout.js';

/** Yields the plain bytes of an age file, each block once it has been checked. */
export async function* decrypted(path: string, file: Readable, ask?: AskPassphrase): AsyncGenerator<Buffer> {
  const damaged = new QuicksaveError('damaged', `${path} is damaged or cut off: it does not decrypt.`, COPY_AGAIN);
  let start = firstBytes(path);
  let source = file;
  if (start.includes('-----BEGIN AGE')) {
    try {
      start = Buffer.from(armor.decode(decode(readFileSync(path))));
    } catch {
      throw damaged;
    }
    source = Readable.from([start]);
  }
  const hasPassphrase = start.subarray(0, 40).includes('-> scrypt ');
  const decrypter = hasPassphrase
    ? decrypterFor([], await passphraseFor(path, false, ask))
    : decrypterFor(ownIdentities());
  try {
    const plain = await decrypter.decrypt(Readable.toWeb(source) as ReadableStream<Uint8Array>);
    for await (const block of plain) yield Buffer.from(block);
  } catch (error) {
    if (!isWrongKey(error)) throw damaged;
    if (hasPassphrase) throw wrongPassphrase(path);
    throw new QuicksaveError(
      'no-key',
      `${path} is encrypted to a key that this machine does not have.`,
      `Have it exported to the recipient that \`quicksave key\` shows, or add your age identity to ${keyPath(IDENTITY_FILE)}.`,
    );
  }
}
