import { isCancel, password } from '@clack/prompts';
import type { AskPassphrase } from '../keys/passphrase.js';
import { inert } from './terminal.js';

async function ask(message: string, objection: (typed: string) => string | undefined): Promise<string | null> {
  const answer = await password({ message, validate: (typed = '') => objection(typed), output: process.stderr });
  return isCancel(answer) ? null : answer;
}

export const askOnTerminal: AskPassphrase = async ({ subject, isNew }) => {
  const first = await ask(
    isNew
      ? `Choose a passphrase for ${inert(subject)}. Without it nobody can open that, you included.`
      : `The passphrase for ${inert(subject)}`,
    (typed) => (typed === '' ? 'It cannot be empty.' : undefined),
  );
  if (first === null || !isNew) return first;
  return ask('Type it again', (typed) => (typed === first ? undefined : 'That is not the same. Ctrl+C gives up.'));
};
