import { QuicksaveError } from '../model/errors.js';

export const PASSPHRASE_VARIABLE = 'QUICKSAVE_PASSPHRASE';

/** Gives null where there is nobody to ask. `isNew` says that the answer will lock something, and not open it. */
export type AskPassphrase = (request: { subject: string; isNew: boolean }) => Promise<string | null>;

export async function passphraseFor(subject: string, isNew: boolean, ask: AskPassphrase | undefined): Promise<string> {
  const passphrase = process.env[PASSPHRASE_VARIABLE] || (await ask?.({ subject, isNew }));
  if (passphrase) return passphrase;
  throw new QuicksaveError(
    'no-key',
    `A passphrase is needed to ${isNew ? 'encrypt' : 'open'} ${subject}.`,
    `Run this in a terminal, or set ${PASSPHRASE_VARIABLE}.`,
  );
}
