// Gets damaged and lost saves back from the remotes.
import { describeSigner, requireTrusted } from '../../keys/trust.js';
import { QuicksaveError } from '../../model/errors.js';
import type { Envelope } from '../../model/save.js';
import { shortId } from '../../model/text.js';
import { isWhole } from '../../saves/last-good.js';
import { objectsOfSave } from '../../store/envelope.js';
import { readManifest } from '../../store/manifests.js';
import { fetchContent } from '../../sync/fetch.js';
import type { Link } from '../../sync/link.js';
import type { Pointer } from '../../sync/pointer.js';
import { type Ref, refsIn } from '../../sync/state.js';
import { remotesIn } from '../../sync/tables.js';
import type { ProjectSite } from '../project-site.js';
import { withLink } from '../remotes/access.js';
import { forEachWriter } from '../remotes/pull.js';
import { checkedCopy, moveSlot } from '../remotes/receive.js';
import type { Source } from './mend.js';
import { type Rescue, rescueFiles } from './rescue.js';

export interface Refetched {
  refetched: string[];
  rescued: string[];
  /** What could not be tried. */
  warnings: string[];
  /** What no second try would bring back. */
  losses: string[];
}

/** Puts the pushed copy in the place of a save that is damaged or lost. Null if it does not. */
function takeCopy(
  site: ProjectSite,
  link: Link,
  pointer: Pointer,
  ref: Ref,
  mayBeLost: boolean,
): Promise<Rescue | null> {
  return site.run('write', async (draft) => {
    const timeline = site.timeline();
    const stored = timeline.readIfSound(ref.save);
    const isLost = mayBeLost && pointer.writer === link.row.writer && !timeline.isTakenUp(ref.save);
    if (timeline.has(ref.save) ? stored && isWhole(stored.envelope, draft) : !isLost) return null;
    requireTrusted(describeSigner(pointer.signature), `What was pushed to ${link.remote.subject}`);
    const envelope = await checkedCopy(site, link, pointer, ref, draft);
    if (envelope.metadata.id !== ref.save) return null;
    const rescued = stored ? rescueFiles(site, stored.envelope, envelope, draft) : { folder: null, lost: [] };
    draft.commit(site.store(), objectsOfSave(draft.objects, envelope), () => {
      timeline.add({ envelope, imported: true });
      if (ref.kind === 'slot') moveSlot(site, ref.name, ref.save);
    });
    return rescued;
  });
}

/** Visits each head and slot on each remote. Gives a warning for each remote that could not help. */
export async function forEachRef(
  site: ProjectSite,
  use: (link: Link, pointer: Pointer, ref: Ref) => Promise<unknown>,
): Promise<string[]> {
  const warnings: string[] = [];
  for (const row of await site.run('read', async () => remotesIn(site.store()))) {
    const faults = await withLink(site, row, false, (link) =>
      forEachWriter(link, async (given) => {
        const pointer = await fetchContent(link, given);
        for (const ref of refsIn(link.remote, link.mirror.objects, pointer.state)) await use(link, pointer, ref);
      }),
    ).then(
      ({ result }) => result ?? [],
      (error: unknown) => {
        if (error instanceof QuicksaveError && error.code !== 'aborted') return [error];
        throw error;
      },
    );
    for (const { message } of faults) warnings.push(`The remote ${row.name} could not help: ${message}`);
  }
  return warnings;
}

/** Every remote is first a source for `mend`, so that no save gives way to a copy while it could be made exact. */
export async function refetch(
  site: ProjectSite,
  mend: (source: Source) => Promise<void>,
  { mayBeLost }: { mayBeLost: boolean },
): Promise<Refetched> {
  const [refetched, rescued] = [new Set<string>(), [] as string[]];
  const losses: string[] = [];
  const ofMending = await forEachRef(site, ({ mirror: { objects } }, _pointer, { object }) =>
    mend({ objects, envelope: { buckets: {}, ...(readManifest(objects, object) as Partial<Envelope>) } }),
  );
  const ofTaking = await forEachRef(site, async (link, pointer, ref) => {
    const taken = await takeCopy(site, link, pointer, ref, mayBeLost);
    if (taken) refetched.add(ref.save);
    if (taken?.folder) rescued.push(taken.folder);
    for (const path of taken?.lost ?? [])
      losses.push(`${path} is lost from save ${shortId(ref.save)}: it was damaged, and the pushed copy lacks it.`);
  });
  return { refetched: [...refetched], rescued, warnings: [...ofMending, ...ofTaking], losses };
}
