import { QuicksaveError } from '../../model/errors.js';
import { shortId } from '../../model/text.js';
import { machineName } from '../../store/machine-folder.js';
import { Lease, type LeaseRecord } from '../../sync/lease.js';
import type { RemoteRow } from '../../sync/tables.js';
import type { ProjectSite } from '../project-site.js';
import { leaseMs } from '../settings.js';
import { keepTerm, lastTermHere, leaseOn, withAuthority } from './authority.js';

/** `work` gets a signal that also aborts when the lease is lost. */
export function withRunLease<Result>(
  site: ProjectSite,
  authority: RemoteRow,
  runFolder: string,
  { signal, takeOver }: { signal?: AbortSignal; takeOver?: boolean },
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const check = ({ save, machine }: LeaseRecord): void => {
    const timeline = site.timeline();
    if (takeOver || save === null || timeline.lineage([timeline.head() ?? '']).has(save)) return;
    throw new QuicksaveError(
      'not-allowed',
      `${machine} has taken this run as far as save ${shortId(save)}, which the work here does not follow from, so items would be done twice.`,
      'Run `quicksave push` there, then `quicksave pull` and load it here. Or give --take-over to carry on without it.',
    );
  };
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
      onWait,
      signal,
    };
    const lease = await Lease.take(leaseOn(remote, runFolder), terms);
    return work(AbortSignal.any([lease.signal, signal ?? []].flat())).finally(() =>
      lease.release(site.timeline().head()),
    );
  });
}
