// Puts back what a doer may not change in the run's folder, as it easily does with `git checkout` or `git clean`.
import { commandLine } from '../../continuity/effect-line.js';
import { HELD_BACK } from '../../model/effect.js';
import type { Denial, TurnResult } from '../../model/headless.js';
import { joinPath } from '../../model/paths.js';
import type { Sitting } from '../../model/run.js';
import { wordsOf } from '../../model/text.js';
import { JOURNAL, LOAD_KIND, TRACE } from '../../model/trace.js';
import type { Feature } from '../folder/features.js';
import { RUN_FILES, type RunFile, unlessBroken } from '../folder/files.js';
import type { RunFolder } from '../folder/run-folder.js';
import { TOKEN_KEY } from '../records/identity.js';
import type { Run } from '../run.js';
import { deniedPath, named, writtenIn } from './bounds.js';
import { isFinished, isOpen } from './items.js';

/** Each gives a message for the ledger, or false if it found nothing amiss. */
type Finding = string | false;
type State = Record<string, unknown>;
type Texts = ReadonlyMap<RunFile, string>;

function keepFiles(folder: RunFolder, before: Texts): Finding {
  const gone = RUN_FILES.filter((name) => before.get(name) && !folder.read(name)?.trim());
  for (const name of gone) folder.write(name, before.get(name) ?? '');
  return gone.length > 0 && `These were deleted or emptied, and have been put back: ${named(gone)}.`;
}

function keepVerdict(run: Run, verdict: string): Finding {
  const { folder } = run;
  const written = folder.read('evaluator.md') ?? '';
  if (written === verdict) return false;
  const kept = `artifacts/reviews/by-the-doer-${Date.now()}.md`;
  run.write(kept, written);
  folder.write('evaluator.md', verdict);
  return `The doer wrote evaluator.md, which does not count. Its text is now in ${kept}.`;
}

/** A person may have made the same edits meanwhile, so an item that was closed stays so unless the agent wrote the list. */
function keepItems(folder: RunFolder, before: Feature[], after: Feature[], own: string, isByAgent: boolean): Finding[] {
  const listed = new Set(after.map(({ id }) => id));
  const open = new Set(after.filter(isOpen).map(({ id }) => id));
  const closed = before.filter((item) => isOpen(item) && item.id !== own && !open.has(item.id));
  const changed = [
    ...before.filter((item) => isFinished(item) && open.has(item.id)),
    ...closed.filter(({ id }) => isByAgent && listed.has(id)),
  ];
  const dropped = closed.filter((item) => !changed.includes(item)).map(({ id }) => id);
  for (const { id, status } of changed) folder.setFeatureStatus(id, status);
  return [
    changed.length > 0 &&
      `Other items were opened or closed during this turn, and are marked as they were: ${named(changed.map(({ id }) => id))}.`,
    dropped.length > 0 &&
      `Other items were closed or removed during this turn, and will not be worked on: ${named(dropped)}.`,
  ];
}

/** The counts only rise, and the token is all that ties a clone of the folder to its records. */
function keepState(folder: RunFolder, before: State, after: State): void {
  const lowered = ['restart_count', 'iteration'].filter((key) => Number(before[key]) > (Number(after[key]) || 0));
  const lost = [...lowered, ...(before[TOKEN_KEY] === after[TOKEN_KEY] ? [] : [TOKEN_KEY])].filter(
    (key) => key in before,
  );
  if (lost.length > 0) folder.updateState(Object.fromEntries(lost.map((key) => [key, before[key]])));
}

export function describeDenial({ kind, name, target }: Denial): string {
  return wordsOf(kind === 'edit' ? `A write was denied: ${target}` : `A call was denied: ${name} ${target}`, 400);
}

/** Call before the doer's turn, and what it gives after. */
export function watchTurn(
  run: Run,
  sitting: Sitting,
  who: { agent: string; item: string },
): (result: TurnResult) => void {
  const { folder } = run;
  const loads = (): number => folder.entries().filter(({ kind }) => kind === LOAD_KIND).length;
  const texts: Texts = new Map(RUN_FILES.map((name) => [name, folder.read(name) ?? '']));
  const look = () => ({ items: unlessBroken(() => folder.features()), state: unlessBroken(() => folder.state()) });
  const [before, loadsBefore, startedAt] = [look(), loads(), new Date().toISOString()];
  const journal = folder.read(JOURNAL) ?? '';
  return ({ denials, turns }) => {
    const findings = [
      keepFiles(folder, texts),
      folder.keepHistory(TRACE, texts.get(TRACE) ?? '') &&
        'The agent rewrote trace.log, so the earlier entries were put back.',
      folder.keepHistory(JOURNAL, journal) && `${JOURNAL} was rewritten, so its earlier lines were put back.`,
      keepVerdict(run, texts.get('evaluator.md') ?? ''),
    ];
    const after = look();
    const isByAgent = writtenIn(turns, run.workplace.root).has(joinPath(run.path, 'feature_list.json'));
    // A load takes the work back together with the list.
    if (loads() === loadsBefore) {
      if (before.items && after.items)
        findings.push(...keepItems(folder, before.items, after.items, who.item, isByAgent));
      if (before.state && after.state) keepState(folder, before.state, after.state);
    }
    for (const effect of run.workplace.ledger.since(startedAt, { wereDenied: true }))
      run.noteFailure({
        ...who,
        kind: 'effect',
        message: `This was ${effect.result === HELD_BACK ? 'held back for the remote' : 'denied'}, and did not run: ${commandLine(effect)}`,
      });
    for (const denial of denials.filter(({ id, denied }) => !(denied && run.workplace.ledger.hasCall(id))))
      run.noteFailure({
        ...who,
        kind: 'denied',
        message: describeDenial(denial),
        path: deniedPath(run, sitting, denial),
      });
    for (const message of findings) if (message) run.noteFailure({ ...who, kind: 'folder', message });
  };
}
