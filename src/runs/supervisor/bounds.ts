// Checks after a turn that its agent kept within bounds, since not every agent can be made to.
import { filesSeen } from '../../continuity/files-seen.js';
import type { Denial } from '../../model/headless.js';
import { covers, joinPath, unsafePathReason } from '../../model/paths.js';
import type { Sitting } from '../../model/run.js';
import { shortId } from '../../model/text.js';
import type { Turn } from '../../model/turn.js';
import { commandOf } from '../../sessions/checks.js';
import { unlessBroken } from '../folder/files.js';
import type { Run } from '../run.js';
import { Ending } from './shift.js';

const MOST_NAMED = 10;
const MOVES_HEAD = /\bgit\b[^;&|\n]*\s(commit|checkout|switch|reset|merge|rebase|pull|revert|cherry-pick|am)(\s|$)/;

export function named(paths: readonly string[]): string {
  return (
    paths.slice(0, MOST_NAMED).join(', ') + (paths.length > MOST_NAMED ? ` and ${paths.length - MOST_NAMED} more` : '')
  );
}

export function writtenIn(turns: Pick<Turn, 'toolCalls' | 'files'>[], root: string): Set<string> {
  const commands = turns
    .flatMap(({ toolCalls }) => toolCalls)
    .filter(({ kind, denied }) => kind === 'shell' && !denied);
  const { edited } = filesSeen({ roots: [root], subfolder: '', turns });
  return new Set([...edited, ...(commands.some((call) => MOVES_HEAD.test(commandOf(call))) ? ['HEAD'] : [])]);
}

/** The file of the project that a refused call would have written. A command may have been refused for another reason. */
export function deniedPath(run: Run, sitting: Sitting, denial: Denial): string | undefined {
  const call = { ...denial, status: 'done', denied: undefined } as const;
  return [...writtenIn([{ toolCalls: [call], files: [] }], run.workplace.root)].find(
    (path) =>
      path !== 'HEAD' &&
      !unsafePathReason(path) &&
      !path.startsWith('~') &&
      (call.kind === 'edit' || !run.mayWrite(sitting, path)),
  );
}

/** The person may be at work too, so a change is the agent's only if one of its calls made it. Nothing is put back. */
export async function requireInBounds(run: Run, sitting: Sitting, save: string, turns: Turn[]): Promise<void> {
  if (sitting.allowsWrites) return;
  const changed = (await run.workplace.changesSince(save))?.filter((path) => !run.mayWrite(sitting, path)) ?? [];
  if (changed.length === 0) return;
  const written = writtenIn(turns, run.workplace.root);
  const trespasses = changed.filter((path) => covers(written, path));
  if (trespasses.length === 0)
    return run.log(
      'note',
      `These changed meanwhile, and no call of the agent is seen to write them: ${named(changed)}.`,
    );
  const next = `\`quicksave diff ${shortId(save)}\` shows how, and \`quicksave load ${shortId(save)} --path PATH\` puts a file back.`;
  throw new Ending(
    'failed',
    `The agent changed files that the run may not write: ${named(trespasses)}. ${next}`,
    'read-only',
  );
}

/** Without the hooks, a restart could not tell what had gone out. */
export function requireHooks(run: Run, since: string): void {
  const failure = run.workplace.hookFailureSince(since);
  if (failure === null) return;
  const message = `Quicksave's hooks are failing, so this turn's outside effects may not be on record. ${failure} Run \`quicksave doctor\`.`;
  if (run.folder.contract().allowedEffects.length > 0) throw new Ending('failed', message, 'error');
  run.noteFailure({ kind: 'error', message });
}

export function requireTerms(run: Run, terms: string, save: string): void {
  if (unlessBroken(() => run.terms()) === terms) return;
  const next = `Read \`quicksave diff ${shortId(save)}\`. Starting the run again accepts them as they are.`;
  throw new Ending(
    'failed',
    `The contract's terms or the rubric changed while the run was under way. ${next}`,
    'contract',
  );
}

/** Call once something has been printed. A log among the work would outdate every verdict. */
export async function requireNoLogInWork(run: Run, save: string): Promise<void> {
  const logs = (await run.workChangedSince(save))?.filter(run.workplace.isOwnOutput) ?? [];
  if (logs.length === 0) return;
  const next = `Have git ignore it, or send it to ${joinPath(run.path, 'run.log')}.`;
  throw new Ending(
    'failed',
    `This command's output would change the work, so no verdict could hold: ${named(logs)}. ${next}`,
    'read-only',
  );
}
