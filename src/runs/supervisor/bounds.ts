// Checks after a turn that its agent kept within bounds, since not every agent can be made to.
import { commandLine } from '../../continuity/effect-line.js';
import { QuicksaveError } from '../../model/errors.js';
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

/** Call before the doer's turn, and what it gives after. That puts back what only others may write, and keeps the doer's words. */
export function watchTurn(run: Run, who: { agent: string; item: string }): () => void {
  const { folder } = run;
  const [trace, verdict] = [folder.read('trace.log') ?? '', folder.read('evaluator.md') ?? ''];
  const startedAt = new Date().toISOString();
  return () => {
    for (const effect of run.workplace.ledger.since(startedAt, { wereDenied: true }))
      run.noteFailure({ ...who, kind: 'effect', message: `This was denied, and did not run: ${commandLine(effect)}` });
    if (folder.keepHistory(trace))
      run.noteFailure({
        ...who,
        kind: 'folder',
        message: 'The agent rewrote trace.log, so the earlier entries were put back.',
      });
    const written = folder.read('evaluator.md');
    if (written === verdict) return;
    const kept = `artifacts/reviews/by-the-doer-${Date.now()}.md`;
    folder.write(kept, written ?? '');
    folder.write('evaluator.md', verdict);
    run.noteFailure({
      ...who,
      kind: 'folder',
      message: `The doer wrote evaluator.md, which does not count. Its text is now in ${kept}.`,
    });
  };
}
