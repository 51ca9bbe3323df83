// How pulled saves stand to the work here. Only ancestry decides that, and never a clock.
import { describeSigner } from '../../keys/trust.js';
import type { Envelope } from '../../model/save.js';
import { shortId } from '../../model/text.js';
import { type PulledRef, PulledRefs } from '../../saves/pulled.js';
import { type Timeline, toSave } from '../../saves/timeline.js';
import { isSaveFileName } from '../arguments.js';
import type { ProjectSite } from '../project-site.js';
import type { PulledSave, PullResult, SlotConflict } from './api.js';

function relationOf(id: string, ours: ReadonlySet<string>, theirs: ReadonlySet<string>): PulledSave['relation'] {
  const [head] = ours;
  if (ours.has(id)) return 'behind';
  if (head === undefined || theirs.has(head)) return 'ahead';
  return [...theirs].some((one) => ours.has(one)) ? 'diverged' : 'unrelated';
}

/** Whether this worktree has changed files, on the save's branch, since the last save that both lines share. */
function hasOwnWork(
  timeline: Timeline,
  ours: ReadonlySet<string>,
  theirs: ReadonlySet<string>,
  save: Envelope,
): boolean {
  const [head, shared] = [[...ours][0], [...ours].find((id) => theirs.has(id))].map(
    (id) => timeline.readIfSound(id ?? '')?.envelope,
  );
  const branchOf = (envelope?: Envelope): unknown => envelope?.metadata.summary.workspace?.branch;
  return branchOf(head) === branchOf(save) && head?.buckets.workspace?.object !== shared?.buckets.workspace?.object;
}

export function standings(
  site: ProjectSite,
  refs: readonly (PulledRef & { isNew: boolean })[],
): Pick<PullResult, 'saves' | 'conflicts'> {
  const [timeline, pulled] = [site.timeline(), new PulledRefs(site.store())];
  const ours = timeline.lineage([timeline.head() ?? []].flat());
  const conflicts: SlotConflict[] = [];
  const saves = refs.map(({ name, kind, ref, saveId, isNew }): PulledSave => {
    const envelope = pulled.envelopeOf({ name });
    const theirs = timeline.lineage([saveId]);
    const relation = relationOf(saveId, ours, theirs);
    const isPlain = !isSaveFileName(name) && !name.startsWith('-') && timeline.lookUp(name) === saveId;
    const load = ['quicksave', 'load', isPlain ? name : shortId(saveId)];
    const save = toSave({ envelope, imported: true }, kind === 'slot' ? ref : envelope.metadata.slot);

    const here = kind === 'slot' ? timeline.readIfSound(timeline.slotTarget(ref) ?? '') : null;
    const holder = here?.envelope.metadata.id ?? saveId;
    const isSettled =
      theirs.has(holder) || (ours.has(holder) && ours.has(saveId)) || timeline.lineage([holder]).has(saveId);
    if (here && !isSettled)
      conflicts.push({ slot: ref, here: timeline.describe(here), there: save, merge: [...load, '--merge'] });

    // What comes with a head that the work here has passed is memories and effects, which any load merges.
    if (relation === 'behind' && kind === 'head') load.push('--merge', '--only', 'files');
    else if (
      relation === 'diverged' &&
      (!isSettled || (kind === 'head' && hasOwnWork(timeline, ours, theirs, envelope)))
    )
      load.push('--merge');
    return {
      name,
      kind,
      save,
      signer: describeSigner(envelope.signature ?? { machine: '', key: '' }),
      isNew,
      relation,
      load,
    };
  });
  return { saves, conflicts };
}
