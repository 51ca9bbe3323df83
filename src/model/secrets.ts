export interface Secret {
  value: string;
  /** Says what it is without giving it away: `GitHub token`, `DB_PASSWORD`. */
  label: string;
  /** It is no credential, and is only kept out of conversations. */
  isOnlyPrivate?: true;
}

/** Text that is no credential, but is this machine's own: exact `values`, and whatever matches `pattern`. */
export interface PrivateText {
  label: string;
  values: string[];
  /** Matches the start of each match of `pattern`, in JSON too. */
  hint: RegExp;
  pattern: RegExp;
}

/** Looks through content that arrives in pieces. */
export interface ContentScan {
  write(bytes: Buffer): void;
  /** The label of the first secret seen so far. */
  readonly found: string | null;
}

/** Decides what may leave this machine. */
export interface SecretFilter {
  /** Whether a file is one that people keep credentials in, going by its name. */
  isCredentialFile(path: string): boolean;
  scanContent(path: string): ContentScan;
  /** A fast test on raw or JSON-escaped text. False means that `find` would find nothing. */
  mayHoldSecret(raw: Buffer): boolean;
  find(text: string): Secret[];
  /** Replaces each of `secrets` with a marker, and counts the replacements. */
  redact(text: string, secrets: readonly Secret[]): string;
}

/** It tells the agent that reads it what it is, since the conversation has nothing else to say so. */
export function markerFor(label: string): string {
  return `[REDACTED by Quicksave: ${label}. Not the real value; never write this to a file.]`;
}

export const REDACTION_MARKER =
  /\[REDACTED by Quicksave: .{0,200}?\. Not the real value; never write this to a file\.\]/;

export function withoutSecrets(text: string, secrets: SecretFilter): string {
  return secrets.redact(text, secrets.find(text));
}
