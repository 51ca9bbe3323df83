import { QuicksaveError } from '../../model/errors.js';
import { shortId } from '../../model/text.js';
import type { Hold } from '../../runs/supervisor/shift.js';
import { machineName } from '../../store/machine-folder.js';
import { Lease, type LeaseRecord } from '../../sync/lease.js';
import type { RemoteRow } from '../../sync/tables.js';
import type { ProjectSite } from '../project-site.js';
import { leaseMs } from '../settings.js';
import { keepTerm, lastTermHere, leaseOn, withAuthority } from './authority.js';

/** A draft has no token yet, so nothing tells a new run from a clone's copy of the one that was started. */
const nameClash = (runFolder: string): string =>
  `The authority knows a run only by its folder, so if this is a different run that is also in ${runFolder || 'the top folder'}, move it to a folder of another name.`;

function lacksSave(site: ProjectSite, runFolder: string, machine: string, save: string): QuicksaveError {
  const fetch = site.timeline().has(save)
    ? `run \`quicksave load ${shortId(save)}\`.`
    : `run \`quicksave push\` on ${machine}, unless it has pushed since, then \`quicksave pull\` here and the \`load\` that it prints.`;
  return new QuicksaveError(
    'not-allowed',
    `${machine} has taken the run in this folder as far as save ${shortId(save)}, which the work here does not follow from, so items would be done twice.`,
    `${nameClash(runFolder)} If it is the same run, ${fetch} If that save is lost or unwanted, give --take-over to carry on from what is here.`,
  );
}

/** `work` gets a signal that also aborts when the lease is lost. */
export function withRunLease<Result>(
  site: ProjectSite,
  authority: RemoteRow,
  runFolder: string,
  { signal, takeOver }: { signal?: AbortSignal; takeOver?: boolean },
  work: (hold: Pick<Hold, 'signal' | 'lease'>) => Promise<Result>,
): Promise<Result> {
  const check = ({ save, machine }: LeaseRecord): string | null => {
    const timeline = site.timeline();
    if (save === null || timeline.lineage([timeline.head() ?? '']).has(save)) return save;
    if (takeOver) return timeline.head();
    throw lacksSave(site, runFolder, machine, save);
  };
  const busy = ({ machine }: LeaseRecord): Error =>
    new QuicksaveError(
      'busy',
      `A supervisor on ${machine} is at work on this run.`,
      `Stop it there, or wait for it to end. ${nameClash(runFolder)}`,
    );
  const onWait = ({ machine, leaseMs: ms }: LeaseRecord): void =>
    site.onNotice(
      `${machine} holds this run. Waiting up to ${Math.ceil((ms ?? 0) / 1000)} s to see whether it is alive.`,
    );

  return withAuthority(site, authority, async (remote) => {
    const terms = {
      machine: machineName(),
      leaseMs: leaseMs(),
      lastTerm: lastTermHere(site, runFolder),
      keepTerm: (term: string) => keepTerm(site, runFolder, term),
      check,
      busy,
      onWait,
      signal,
    };
    const lease = await Lease.take(leaseOn(remote, runFolder), terms);
    const either = AbortSignal.any([lease.signal, signal ?? []].flat());
    return work({ signal: either, lease }).finally(() => lease.release(site.timeline().head()));
  });
}
