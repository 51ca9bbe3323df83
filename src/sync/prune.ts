// Repacks all that is live into one lane, and deletes the packs that this replaces.
//
// A push counts only on what its own pointer names, or has borrowed, and writes only after its lane's last named pack.
// So it is safe to delete the packs that the pointers named, once what they led to is in the base.
import { randomBytes } from 'node:crypto';
import { signatureFor } from '../keys/signing.js';
import { QuicksaveError } from '../model/errors.js';
import { sha256 } from '../store/blocks.js';
import { type Base, baseOf, readBase } from './base.js';
import { fetchContent, fetchLoan } from './fetch.js';
import type { Link } from './link.js';
import { PackWriter } from './pack-writer.js';
import { furthest, type Pointer } from './pointer.js';
import { numberIn } from './register.js';
import { inBatches } from './remote.js';
import { objectsOfStates, partsOf, refsIn } from './state.js';
import { epochOf } from './writer.js';

/** A busy remote never stands still. */
const MOST_PASSES = 4;

export interface Pruned {
  packsBefore: number;
  packsAfter: number;
}

/** An empty pointer takes the writer's place. If that store pushes again, it does so under a new name. */
export async function retire({ remote, pointers }: Link, writer: string): Promise<void> {
  const register = pointers.register(writer);
  const number = Math.max(await register.top(), pointers.seen(writer)?.number ?? 0) + 1;
  const unsigned = {
    remote: remote.id,
    writer,
    number,
    lane: `${writer}-${number}`,
    packs: {},
    state: null,
    borrowed: [],
    isRetired: true,
  };
  if (await register.write(number, { ...unsigned, signature: signatureFor('pointer', unsigned) })) return;
  throw new QuicksaveError('busy', 'That machine is pushing now, so it was not dropped.', 'Run this again.');
}

/** `known` are not read again. */
async function livePointers(link: Link, known: readonly Pointer[]): Promise<Pointer[]> {
  const numbers = new Map(known.map(({ writer, number }) => [writer, number]));
  const tops = [...(await link.pointers.tops())].filter(([writer, top]) => numbers.get(writer) !== top);
  const pointers: Pointer[] = [];
  for await (const pointer of inBatches(tops, ([writer, top]) => link.pointers.read(writer, top)))
    if (pointer) pointers.push(pointer);
  return pointers;
}

async function repack(link: Link, lane: string, states: readonly string[]): Promise<number> {
  const { remote, mirror } = link;
  const packer = new PackWriter(link, lane, 0, new Set());
  let earlier = new Map<string, string>();
  for (const { object } of states.flatMap((state) => refsIn(remote, mirror.objects, state))) {
    const parts = partsOf(mirror.objects, object);
    for (const [label, id] of parts) await packer.add(id, [earlier.get(label) ?? []].flat());
    earlier = parts;
  }
  for (const id of objectsOfStates(mirror.objects, states)) await packer.add(id);
  return packer.finish();
}

function isSpent(key: string, number: number, base: Base, epochs: ReadonlyMap<string, number>): boolean {
  const lane = key.split('/')[1] ?? '';
  const [owner = ''] = lane.split('-');
  // A later number is that of a prune which has begun since.
  if (owner === 'base') return lane !== base.lane && epochOf(lane) <= number;
  return numberIn(key) <= (base.covers[lane] ?? 0) || epochOf(lane) < (epochs.get(owner) ?? 0);
}

export async function prune(link: Link): Promise<Pruned> {
  const { remote } = link;
  const earlier = await readBase(remote);
  const first = await livePointers(link, []);
  const all = [...first];
  // A listing is no snapshot: it can show a lender that has moved on, and miss the loan that was made just before.
  // So can the next, where that borrower has lent in its turn.
  for (let pass = 0, known = 0; pass < MOST_PASSES && known < all.length; pass++) {
    known = all.length;
    all.push(...(await livePointers(link, all)));
  }
  const states = new Set<string>();
  for (const pointer of all) {
    if ((await fetchContent(link, pointer)) !== pointer)
      throw new QuicksaveError('busy', `Another prune is at work on ${remote.subject}.`, 'Nothing was deleted.');
    if (pointer.state) states.add(pointer.state);
    for (const loan of pointer.borrowed) if (await fetchLoan(link, pointer, loan)) states.add(loan);
  }

  const named = furthest(...first.map(({ packs }) => packs));
  const covers = Object.fromEntries(
    Object.entries(furthest(named, earlier.base?.covers ?? {})).filter(([lane]) => lane in named),
  );
  const holds = sha256([JSON.stringify([[...states].sort(), Object.entries(covers).sort()])]);
  const packsBefore = (await remote.list('packs/')).length;
  let { number, base } = earlier;
  if (base?.holds !== holds) {
    const lane = `base-${++number}-${randomBytes(4).toString('hex')}`;
    base = { lane, last: await repack(link, lane, [...states]), covers, holds };
    if (!(await baseOf(remote).write(number, base)))
      throw new QuicksaveError('busy', `Another prune of ${remote.subject} finished first.`, 'Nothing was lost.');
  }
  const epochs = new Map(first.map(({ writer, lane }) => [writer, epochOf(lane)]));
  const [packs, standing] = [await remote.list('packs/'), base];
  const spent = packs.filter((key) => isSpent(key, number, standing, epochs));
  await remote.delete(spent);
  return { packsBefore, packsAfter: packs.length - spent.length };
}
