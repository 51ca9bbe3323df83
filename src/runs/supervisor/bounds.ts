// Checks after a turn that its agent kept within bounds, since not every agent can be made to.
import { QuicksaveError } from '../../model/errors.js';
import { joinPath } from '../../model/paths.js';
import { shortId } from '../../model/text.js';
import type { Run } from '../run.js';
import { Ending } from './shift.js';

const MOST_NAMED = 10;

export function named(paths: readonly string[]): string {
  return (
    paths.slice(0, MOST_NAMED).join(', ') + (paths.length > MOST_NAMED ? ` and ${paths.length - MOST_NAMED} more` : '')
  );
}

/** Nothing is put back, since the change may be the user's own. */
export async function requireReadOnly(run: Run, save: string): Promise<void> {
  const changed = (await run.workplace.changesSince(save))?.filter((path) => !run.holds(path)) ?? [];
  if (changed.length === 0) return;
  const next = `\`quicksave diff ${shortId(save)}\` shows how, and \`quicksave load ${shortId(save)} --path PATH\` puts a file back.`;
  throw new Ending(
    'failed',
    `The run is read-only outside its folder, but these changed: ${named(changed)}. ${next}`,
    'read-only',
  );
}

export function requireTerms(run: Run, terms: string, save: string): void {
  try {
    if (run.terms() === terms) return;
  } catch (error) {
    if (!(error instanceof QuicksaveError)) throw error;
  }
  const next = `Read \`quicksave diff ${shortId(save)}\`. Starting the run again accepts them as they are.`;
  throw new Ending(
    'failed',
    `The contract's terms or the rubric changed while the run was under way. ${next}`,
    'contract',
  );
}

/** Call once something has been printed. A log among the work would pass for the agent's writing, and outdate every verdict. */
export async function requireStillness(run: Run, save: string): Promise<void> {
  const changed = (await run.workplace.changesSince(save))?.filter((path) => !run.isBookkeeping(path)) ?? [];
  if (changed.length === 0) return;
  const next = `If that is this command's output, have git ignore it, or send it to ${joinPath(run.path, 'run.log')}.`;
  throw new Ending(
    'failed',
    `These change while no agent is at work, so no verdict could hold: ${named(changed)}. ${next}`,
    'read-only',
  );
}
