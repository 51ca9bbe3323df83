// Takes one writer's heads and slots into the store. Nothing outside the store is touched.

import { describeSigner, requireTrusted, signerOf } from '../../keys/trust.js';
import { QuicksaveError } from '../../model/errors.js';
import type { Envelope } from '../../model/save.js';
import { checkBuckets, readEnvelope, requireObjects } from '../../savefile/check.js';
import { requireWithin } from '../../savefile/layout.js';
import { indexArrival } from '../../saves/arrival.js';
import { type PulledRef, PulledRefs } from '../../saves/pulled.js';
import { isSlotName } from '../../saves/timeline.js';
import { objectsOfSave } from '../../store/envelope.js';
import type { StoreDraft } from '../../store/store-draft.js';
import { fetchContent } from '../../sync/fetch.js';
import type { Link } from '../../sync/link.js';
import type { Pointer } from '../../sync/pointer.js';
import { RemoteDamage } from '../../sync/remote.js';
import { type Ref, refsIn } from '../../sync/state.js';
import type { ProjectSite } from '../project-site.js';
import { nameOfRef } from './names.js';
import { isAnotherProject } from './other-project.js';

/** Checks a save as a load of its file would, and copies it into the draft. */
export async function checkedCopy(
  site: ProjectSite,
  { remote, mirror }: Link,
  { signature }: Pointer,
  ref: Ref,
  draft: StoreDraft,
): Promise<Envelope> {
  const name = nameOfRef(ref, signature.machine);
  const about = { subject: `The save ${name}`, hint: `Run \`quicksave push --resend\` on ${signature.machine}.` };
  // The mirror's own faults are not to be blamed on the remote, so only what follows its reads is.
  const blamed = async <Result>(check: () => Result | Promise<Result>): Promise<Result> => {
    try {
      return await check();
    } catch (error) {
      if (!(error instanceof QuicksaveError) || error.code !== 'damaged') throw error;
      throw new RemoteDamage(remote.subject, `${name}: ${error.message.replace(/\.$/, '')}`, about.hint);
    }
  };
  requireWithin('envelopeBytes', mirror.objects.size(ref.object), about.subject);
  const bytes = mirror.objects.readAll(ref.object);
  const envelope = await blamed(() => readEnvelope(bytes, about.subject, about.hint));
  if (signerOf(envelope, about.subject)?.key !== signature.key)
    throw new QuicksaveError(
      'bad-signature',
      `${about.subject} is not signed by the machine that pushed it.`,
      about.hint,
    );
  await requireObjects(envelope, draft.objects, about, (ids) => {
    requireWithin(
      'totalBytes',
      ids.reduce((sum, id) => sum + mirror.objects.size(id), 0),
      about.subject,
    );
    const sound = new Set<string>();
    for (const id of ids) if (!draft.objects.isSound(id, sound)) draft.objects.copy(mirror.objects, id, { mend: true });
  });
  await blamed(() => checkBuckets(envelope, draft.objects, [...site.buckets, ...site.lasting], about.subject));
  return envelope;
}

/** Two clones on one machine have one name. It goes to the one whose save follows from the other's, or else the first. */
function nameFor(site: ProjectSite, arriving: Omit<PulledRef, 'name'>, envelope: Envelope, machine: string): string {
  const pulled = new PulledRefs(site.store());
  const named = (tag: string): string => nameOfRef({ kind: arriving.kind, name: arriving.ref }, machine + tag);
  const tagged = ({ remote, writer }: Pick<PulledRef, 'remote' | 'writer'>): string =>
    named(`-${remote}-${writer.slice(0, 6)}`);
  const holder = pulled.all().find(({ name }) => name === named(''));
  if (!holder || (holder.remote === arriving.remote && holder.writer === arriving.writer)) return named('');
  const isSameSigner = pulled.envelopeOf(holder).signature?.key === envelope.signature?.key;
  if (!isSameSigner || !site.timeline().lineage([arriving.saveId]).has(holder.saveId)) return tagged(arriving);
  pulled.rename(holder.name, tagged(holder));
  return named('');
}

/** A slot is taken over only from nobody, or from one of the save's own ancestors. */
export function moveSlot(site: ProjectSite, slot: string, id: string): void {
  const timeline = site.timeline();
  const holder = timeline.slotTarget(slot);
  const isNamed = timeline.slots().some((one) => one.id === id);
  if (isSlotName(slot) && !isNamed && (holder === null || timeline.lineage([id]).has(holder)))
    timeline.setSlot(slot, id);
}

function takeIn(site: ProjectSite, link: Link, pointer: Pointer, ref: Ref): Promise<void> {
  return site.run('record', async (draft) => {
    const envelope = await checkedCopy(site, link, pointer, ref, draft);
    const saveId = envelope.metadata.id;
    const [store, timeline] = [site.store(), site.timeline()];
    // A save that is here already stays as it is until this copy is loaded.
    const isNew = timeline.readIfSound(saveId) === null;
    if (isNew) indexArrival(site, draft, envelope);
    draft.commit(store, objectsOfSave(draft.objects, envelope), () => {
      const isTakenUp = timeline.isTakenUp(saveId);
      if (isNew) timeline.add({ envelope, imported: true });
      if (!isTakenUp) timeline.setOnlyPulled(saveId, true);
      const arriving = {
        remote: link.row.name,
        writer: pointer.writer,
        kind: ref.kind,
        ref: ref.name,
        saveId,
        object: ref.object,
      };
      const name = nameFor(site, arriving, envelope, describeSigner(pointer.signature).machine);
      new PulledRefs(store).set({ ...arriving, name }, envelope);
      if (ref.kind === 'slot') moveSlot(site, ref.name, saveId);
    });
  });
}

/** Gives the names of those that it left there, since they are another project's. */
export async function receive(site: ProjectSite, link: Link, given: Pointer): Promise<string[]> {
  const { remote, mirror, pointers, row } = link;
  const requireKnown = ({ state, isRetired, signature }: Pointer): void => {
    if (state !== null || !isRetired) requireTrusted(describeSigner(signature), `What was pushed to ${remote.subject}`);
  };
  requireKnown(given);
  const pointer = await fetchContent(link, given);
  requireKnown(pointer);
  const refs = refsIn(remote, mirror.objects, pointer.state);
  const pulled = new PulledRefs(site.store());
  const had = pulled.all().filter((one) => one.remote === row.name && one.writer === pointer.writer);
  const isFor = (one: PulledRef, { kind, name }: Ref): boolean => one.kind === kind && one.ref === name;
  const news = refs.filter((ref) => !had.some((one) => isFor(one, ref) && one.object === ref.object));
  const isLeft = news.length > 0 && (await isAnotherProject(site, link, refs));
  for (const ref of isLeft ? [] : news) await takeIn(site, link, pointer, ref);
  for (const one of had) if (!refs.some((ref) => isFor(one, ref))) pulled.forget(one);
  pointers.note(pointer);
  return isLeft ? news.map((ref) => nameOfRef(ref, pointer.signature.machine)) : [];
}
