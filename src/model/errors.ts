import type { Effect } from './effect.js';

/** How a failure is classed. The command line turns each kind into its own exit code. */
export type ErrorKind = 'failed' | 'usage' | 'refused' | 'damaged';

const KIND_OF_CODE = {
  'bad-argument': 'usage',
  'not-found': 'failed',
  'git-failed': 'failed',
  'agent-failed': 'failed',
  'write-failed': 'failed',
  'store-unusable': 'failed',
  'out-of-time': 'failed',
  'bad-settings': 'failed',
  unreachable: 'failed',
  denied: 'failed',
  'remote-failed': 'failed',
  'no-key': 'failed',
  'wrong-key': 'failed',
  aborted: 'failed',
  'failed-before': 'failed',
  'no-result': 'failed',
  'no-authority': 'refused',
  busy: 'refused',
  sandboxed: 'refused',
  secret: 'refused',
  collected: 'refused',
  'live-sessions': 'refused',
  'key-conflict': 'refused',
  'in-doubt': 'refused',
  'lease-lost': 'refused',
  'not-allowed': 'refused',
  'too-new': 'refused',
  'too-large': 'refused',
  'unsafe-folder': 'refused',
  'wrong-repository': 'refused',
  'missing-base': 'refused',
  'unsaved-work': 'refused',
  'in-the-way': 'refused',
  'not-approved': 'refused',
  'not-a-save': 'damaged',
  'cut-off': 'damaged',
  damaged: 'damaged',
  untrusted: 'damaged',
  'bad-signature': 'damaged',
  'rolled-back': 'damaged',
} as const satisfies Record<string, ErrorKind>;

export type ErrorCode = keyof typeof KIND_OF_CODE;

/** A failure meant for people: `message` names the cause and `hint` the next step. */
export class QuicksaveError extends Error {
  override readonly name = 'QuicksaveError';
  readonly kind: ErrorKind;

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly hint: string,
    /** The paths at fault, where there are any. */
    readonly paths: readonly string[] = [],
  ) {
    super(message);
    this.kind = KIND_OF_CODE[code];
  }
}

/** A key of `once` whose action was cut short. `effects.resolve` takes the effect's id. */
export class InDoubtError extends QuicksaveError {
  constructor(
    readonly effect: Effect,
    message: string,
    hint: string,
  ) {
    super('in-doubt', message, hint);
  }
}

export const UPGRADE_HINT =
  'Upgrade Quicksave: in an up-to-date clone of its repository, run `npm pack && npm install --global ./quicksave-*.tgz`.';

export const REPAIR_HINT = 'Your files are untouched. Run `quicksave verify --repair`.';

export function tooNew(what: string, found: number, known: number): QuicksaveError {
  const message = `${what} was written by a newer Quicksave (version ${found}; this one reads up to ${known}), so it needs an upgrade.`;
  return new QuicksaveError('too-new', message, UPGRADE_HINT);
}

export function untrusted(problem: string): QuicksaveError {
  const hint = 'Nothing was changed. Quicksave does not write such saves, so do not trust where it came from.';
  return new QuicksaveError('untrusted', `This save is unsafe to load: ${problem}.`, hint);
}

/** The operating system's name for a failure, such as `ENOENT`. */
export function systemCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function badArgument(message: string, hint: string): QuicksaveError {
  return new QuicksaveError('bad-argument', message, hint);
}

/** The cause and, for one of our own errors, the next step. */
export function messageAndHint(error: unknown): string {
  return error instanceof QuicksaveError ? `${error.message} ${error.hint}` : messageOf(error);
}
