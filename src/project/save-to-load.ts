// Which stored save a load means, and what to say where another may have been wanted.
import { QuicksaveError } from '../model/errors.js';
import { shellCommand, shortId } from '../model/text.js';
import { admit, type Incoming } from '../saves/arrival.js';
import { KnownDamage, lastGoodSave } from '../saves/last-good.js';
import { PulledRefs } from '../saves/pulled.js';
import type { StoreDraft } from '../store/store-draft.js';
import { fileNamed } from './arguments.js';
import type { ProjectSite } from './project-site.js';

/** Where this worktree has no head, the one that was pulled. Of several, only one that follows from all the others. */
function onlyPulledHead(site: ProjectSite): string | undefined {
  const timeline = site.timeline();
  const heads =
    timeline.head() === null ? new PulledRefs(site.store()).all().filter(({ kind }) => kind === 'head') : [];
  const latest = heads.findLast(({ saveId }) => {
    const lineage = timeline.lineage([saveId]);
    return heads.every((other) => lineage.has(other.saveId));
  });
  if (latest || heads.length === 0) return latest?.name;
  const hint = `Name one of them: ${heads.map(({ name }) => name).join(', ')}.`;
  throw new QuicksaveError('not-found', 'This folder has no save of its own, and several have been pulled.', hint);
}

/** After a pull, a bare `load` may well be meant for what has arrived. */
export function waitingHeads(site: ProjectSite): string[] {
  const timeline = site.timeline();
  const heads = new PulledRefs(site.store())
    .all()
    .filter(({ kind, saveId }) => kind === 'head' && !timeline.isTakenUp(saveId));
  const ours = timeline.lineage(heads.length > 0 ? [timeline.head() ?? ''] : []);
  const waiting = heads.findLast(({ saveId }) => !ours.has(saveId));
  if (!waiting || timeline.head() === null) return [];
  return [
    `That was this folder's own latest save. A pulled one has to be named, as in \`${shellCommand('quicksave', 'load', waiting.name)}\`.`,
  ];
}

/** A pulled save is loaded as its file would be. */
export function fromStore(site: ProjectSite, draft: StoreDraft, given: string | undefined): Incoming {
  const name = given ?? onlyPulledHead(site);
  const stored = site.timeline().get(name);
  const pulled = new PulledRefs(site.store());
  const ref = pulled.copyFor(name, stored);
  if (!ref) return { ...stored, isNew: false };
  const carried = pulled.envelopeOf(ref);
  return { ...admit(carried, site.timeline(), draft), carried, beside: pulled.beside(ref) };
}

/** Where a save in the store is damaged, the error offers the last one that is not. */
export function withOffer(site: ProjectSite, draft: StoreDraft, name: string | undefined, error: unknown): unknown {
  if (!(error instanceof QuicksaveError) || error.code !== 'damaged' || fileNamed(site, name) !== null) return error;
  const id = name === undefined ? site.timeline().head() : site.timeline().lookUp(name);
  const good = id === null ? null : lastGoodSave(site, draft, id);
  if (id === null || !good || good.metadata.id === id) return error;
  new KnownDamage(site).add(id);
  const hint = `Nothing was changed. \`quicksave verify --repair\` may mend it. Otherwise the last good save is from ${good.timestamp}: \`quicksave load ${shortId(good.metadata.id)}\`.`;
  return new QuicksaveError('damaged', error.message, hint);
}
