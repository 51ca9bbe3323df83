import { messageOf, QuicksaveError, systemCode } from '../model/errors.js';
import { EXIT_CODES, printJson } from './command.js';
import { SHORT_LIST } from './format.js';
import { styled, Terminal } from './terminal.js';

const SYSTEM_HINTS: Record<string, string> = {
  ENOSPC: 'The disk is full. Free some space and try again.',
  EDQUOT: 'Your disk quota is used up. Free some space and try again.',
  EACCES: 'Check the permissions of that path and try again.',
  EPERM: 'Check the permissions of that path and try again.',
  EROFS: 'That disk is read-only. Run Quicksave where it can write.',
};

function explain(error: unknown): Pick<QuicksaveError, 'kind' | 'message' | 'hint' | 'paths'> & { code: string } {
  if (error instanceof QuicksaveError) return error;
  const code = systemCode(error);
  const fallback = code
    ? 'Check that path and try again.'
    : 'This is a fault in Quicksave. Set QUICKSAVE_DEBUG=1 to see where, and please report it.';
  return {
    kind: 'failed',
    code: code ?? 'internal',
    message: messageOf(error),
    hint: SYSTEM_HINTS[code ?? ''] ?? fallback,
    paths: [],
  };
}

/** Prints the cause and the next step, and gives the exit code. */
export function reportFailure(error: unknown, json: boolean): number {
  const { kind, code, message, hint, paths } = explain(error);
  const out = new Terminal(process.stderr);
  const [first = '', ...more] = message.split('\n');
  out.line(styled('red', 'Error: '), first);
  for (const line of more) out.line('  ', line);
  if (code === 'unsaved-work' || code === 'not-approved') out.list('These files:', paths, SHORT_LIST);
  out.line(hint);
  if (process.env.QUICKSAVE_DEBUG && error instanceof Error)
    for (const line of error.stack?.split('\n') ?? []) out.line(line);
  if (json) printJson({ error: { code, message, hint, paths } });
  return EXIT_CODES[kind];
}

/** For faults that did not stop the command. */
export function printProblems(problems: readonly { message: string; hint: string }[]): void {
  const out = new Terminal(process.stderr);
  for (const { message, hint } of problems) {
    out.line(styled('red', 'Error: '), message);
    out.line(hint);
  }
}
