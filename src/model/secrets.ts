import { QuicksaveError } from './errors.js';

/**
 * How sure we are of a secret, surest first. All are redacted.
 * - `known`: a credentials file, the plan or a remote's address has it.
 * - `likely`: it has a key's shape, or was assigned or typed as a password.
 * - `possible`: it is written as tests write their fixtures, so it withholds any file but a test.
 * - `weak`: it could be an example or a word, so it withholds no file.
 */
export const CERTAINTIES = ['known', 'likely', 'possible', 'weak'] as const;
export type Certainty = (typeof CERTAINTIES)[number];

export interface Secret {
  value: string;
  /** Says what it is without giving it away: `GitHub token`, `DB_PASSWORD`. */
  label: string;
  /** `known` if left out. */
  certainty?: Certainty;
  /** The assignment that gives it. This is redacted in its place where the value is an everyday word. */
  phrase?: string;
  /** It is no credential, and is only kept out of conversations. */
  isOnlyPrivate?: true;
  /** It came with hundreds like it, as from a table of sessions. Its encoded forms would cost too much to index, so text is decoded instead. */
  isOneOfMany?: true;
}

/** Text that is no credential, but is this machine's own: exact `values`, and whatever `find` gives. */
export interface PrivateText {
  label: string;
  values: string[];
  /** Matches each text in which `find` finds something, in JSON too. */
  hint: RegExp;
  find(text: string): string[];
}

/** Looks through a file that arrives in pieces. */
export interface ContentScan {
  write(bytes: Buffer): void;
  /** The secrets that keep the file on this machine. */
  end(): Secret[];
}

/** Takes secrets out of text. */
export interface Redactor {
  /** A fast test on raw or JSON-escaped text. False means that `find` would find nothing. */
  mayHoldSecret?(raw: Buffer): boolean;
  find(text: string): Secret[];
  /** Replaces each of `secrets` with a marker, and counts the replacements. */
  redact(text: string, secrets: readonly Secret[]): string;
}

/** Decides what may leave this machine. */
export interface SecretFilter extends Redactor {
  /** Two filters with the same digest withhold the same files. It stays on this machine. */
  readonly digest: string;
  /** Whether a file is one that people keep credentials in, going by its name. */
  isCredentialFile(path: string): boolean;
  /** Whether a scan of this stored file would find nothing. */
  isKnownClean?(path: string, object: string): boolean;
  scanContent(path: string): ContentScan;
  /** A quicker redactor for a session file. It looks only for the secrets that were learnt from it, if they were. */
  forSessionFile(object: string): Redactor;
}

/** Stands for a credentials file's content where no one value in it could be told to be a secret. */
export const CREDENTIALS_FILE = 'credentials file';

/** It tells the agent that reads it what it is, since the conversation has nothing else to say so. */
export function markerFor(label: string): string {
  return `[REDACTED by Quicksave: ${label}. Not the real value; never write this to a file.]`;
}

export const REDACTION_MARKER =
  /\[REDACTED by Quicksave: .{0,200}?\. Not the real value; never write this to a file\.\]/;

export function withoutSecrets(text: string, secrets: Redactor): string {
  return secrets.redact(text, secrets.find(text));
}

/** Whether `exact` could be the text that became `redacted`. False if nothing was redacted. */
export function couldBeOriginal(exact: string, redacted: string): boolean {
  const [first = '', ...rest] = redacted.split(REDACTION_MARKER);
  let from = exact.startsWith(first) && rest.length > 0 ? first.length : -1;
  for (const piece of rest.slice(0, -1)) {
    const at = from === -1 ? -1 : exact.indexOf(piece, from);
    from = at === -1 ? -1 : at + piece.length;
  }
  return from !== -1 && exact.slice(from).endsWith(rest.at(-1) ?? '');
}

/** The secrets in a note. One that holds any is refused or withheld whole. */
export function secretsInNote(text: string, secrets: Redactor): Secret[] {
  return secrets.find(text).filter(({ isOnlyPrivate }) => !isOnlyPrivate);
}

export function secretsInFile(path: string, blocks: Iterable<Buffer>, secrets: SecretFilter): Secret[] {
  const scan = secrets.scanContent(path);
  for (const block of blocks) scan.write(block);
  return scan.end();
}

/** Things are found again by their names, so a name cannot be redacted. As in code, a word there stands for its own sake. */
export function requireNoSecretInName(thing: string, name: string | null | undefined, secrets: SecretFilter): void {
  const [secret] = secretsInFile('name.ts', [Buffer.from(name ?? '')], secrets);
  if (!secret) return;
  const message = `The ${thing} "${withoutSecrets(name ?? '', secrets)}" has a secret in its name.`;
  throw new QuicksaveError(
    'secret',
    message,
    `Give the ${thing} another name, and save again. If it is no secret, export or push with --not-secret VALUE.`,
  );
}

/** Why a file with these versions stays on this machine, or null if it may leave. */
export function reasonToWithhold(path: string, versions: Iterable<Buffer>[], secrets: SecretFilter): string | null {
  for (const blocks of versions) {
    const [secret] = secretsInFile(path, blocks, secrets);
    if (secret)
      return secrets.isCredentialFile(path)
        ? 'its name marks it as a credentials file'
        : `it holds a secret (${secret.label})`;
  }
  return null;
}
