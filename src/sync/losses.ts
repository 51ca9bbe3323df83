// Storage loses things. Before a push builds on what was sent earlier, listings show that it is still there.
import type { AskPassphrase } from '../keys/passphrase.js';
import { baseOf, readBase } from './base.js';
import type { Link } from './link.js';
import { lockFor } from './open-remote.js';
import { packKey } from './pack.js';
import type { Pointer } from './pointer.js';
import { inBatches } from './remote.js';
import { isWholeKey, lockAway } from './remote-key.js';

/** What is wrong with the first pack that the pointer needs and the remote lacks, or null. */
export async function lostPack(link: Link, pointer: Pick<Pointer, 'lane' | 'packs'>): Promise<string | null> {
  const { remote, mirror } = link;
  const { number, base, fault } = await readBase(remote);
  const lanes = Object.entries(pointer.packs).map(([lane, last]) => ({ lane, after: base?.covers[lane] ?? 0, last }));
  // A pointer stops naming the lanes that a prune has taken in.
  const standsAlone = mirror.recall<boolean>(`whole ${pointer.lane}`) && lanes.every(({ after }) => after === 0);
  if (base) mirror.note('covered', base.covers);
  if (base && !standsAlone) lanes.push({ lane: base.lane, after: 0, last: base.last });
  if (!base && !standsAlone && (fault || mirror.recall('covered'))) return fault?.flaw ?? 'base/ is missing';
  const check = async ({ lane, after, last }: (typeof lanes)[number]): Promise<string | null> => {
    const there = after < last ? await remote.sizes(`packs/${lane}/`) : new Map<string, number | null>();
    for (let at = after + 1; at <= last; at++) {
      const key = packKey(lane, at);
      const [size, known] = [there.get(key), remote.packSizes.get(key) ?? mirror.recall<number>(`size ${key}`)];
      if (size === undefined) return `${key} is missing`;
      if (size === 0 || (size !== null && known !== null && size !== known)) return `${key} has the wrong size`;
    }
    return null;
  };
  for await (const flaw of inBatches(lanes, check)) {
    // A prune that has just finished has moved it, and lost nothing.
    if (flaw) return (await baseOf(remote).top()) === number ? flaw : lostPack(link, pointer);
  }
  return null;
}

/** Keeps a copy of each file that holds the remote's locked key, and puts back those that are lost. Gives their names. */
export async function mendKeys({ remote, mirror, row }: Link, ask: AskPassphrase | undefined): Promise<string[]> {
  const { backend, cipher, id } = remote;
  if (!cipher) return [];
  const copies = mirror.recall<Record<string, string>>('keys') ?? {};
  const there = await remote.sizes(`keys/${id}/`);
  for (const key of [...there.keys()].filter((one) => !(one in copies))) {
    const locked = await backend.get(key);
    if (locked && isWholeKey(key, locked)) copies[key] = locked.toString('base64');
  }
  mirror.note('keys', copies);
  if (Object.keys(copies).length === 0) return [await lockAway(backend, id, cipher.identity, await lockFor(row, ask))];
  const mended: string[] = [];
  for (const [key, text] of Object.entries(copies)) {
    const [locked, size] = [Buffer.from(text, 'base64'), there.get(key)];
    if (size === null || size === locked.length) continue;
    if (size !== undefined) await backend.delete(key);
    await backend.putIfAbsent(key, locked);
    mended.push(key);
  }
  return mended;
}
