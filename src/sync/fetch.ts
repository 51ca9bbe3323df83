// Brings what a pointer names into the mirror. Packs are only a source: content counts because its hash is right.
import { SAVE_FILE_LIMITS } from '../model/limits.js';
import type { ObjectId } from '../model/storage.js';
import { readBase } from './base.js';
import type { Link } from './link.js';
import type { Mirror } from './mirror.js';
import { getPack, packKey } from './pack.js';
import type { Pointer } from './pointer.js';
import { inBatches, RemoteDamage } from './remote.js';
import { LEVELS, levelBelow } from './state.js';

/** So that a pointer which names packs that never were does not cost a request for each. */
const MOST_MISSING = 64;
const MISSING = 'is missing';

export function isComplete(mirror: Mirror, states: readonly ObjectId[]): boolean {
  let level = new Set(states);
  for (let depth = 1; [...level].every((id) => mirror.complete(id)); depth++) {
    if (depth === LEVELS) return true;
    if ([...level].some((id) => mirror.objects.size(id) > SAVE_FILE_LIMITS.manifestBytes)) return false;
    try {
      level = levelBelow(mirror.objects, level);
    } catch (error) {
      if (error instanceof SyntaxError || error instanceof RangeError) return false;
      throw error;
    }
  }
  return false;
}

const has = (mirror: Mirror, state: ObjectId | null): boolean => state === null || isComplete(mirror, [state]);

/** Gives what was wrong with the first pack that could not be had. */
async function fetchLane(
  { remote, mirror, onProgress }: Link,
  lane: string,
  { after, last }: { after: number; last: number },
): Promise<RemoteDamage | null> {
  const numbers = Array.from({ length: Math.max(last - after, 0) }, (_, index) => after + index + 1);
  const get = async (number: number) => {
    const key = packKey(lane, number);
    const unpack = await getPack(remote, key).catch((error: unknown) => {
      if (error instanceof RemoteDamage) return error;
      throw error;
    });
    return { number, unpack: unpack ?? new RemoteDamage(remote.subject, `${key} ${MISSING}`) };
  };
  const faults: RemoteDamage[] = [];
  for await (const { number, unpack } of inBatches(numbers, get)) {
    onProgress({ task: 'Downloading', done: number - after, total: numbers.length });
    if (unpack instanceof RemoteDamage) faults.push(unpack);
    else mirror.takeIn(unpack());
    if (faults.length === 0) mirror.note(`fetched ${lane}`, number);
    if (faults.length > MOST_MISSING) break;
  }
  return faults[0] ?? null;
}

/** `afresh` fetches even the packs that the mirror has had, since it may have let go of what was in them. */
async function tryFetch(
  link: Link,
  { packs, state }: Pick<Pointer, 'packs' | 'state'>,
  afresh: boolean,
): Promise<{ isDone: boolean; fault: RemoteDamage | null }> {
  const { remote, mirror } = link;
  const { base, fault } = await readBase(remote);
  if (base) mirror.note('covered', base.covers);
  const faults: (RemoteDamage | null)[] = [fault ?? null];
  const fetch = async (lane: string, last: number): Promise<void> => {
    const had = afresh ? 0 : (mirror.recall<number>(`fetched ${lane}`) ?? 0);
    faults.push(await fetchLane(link, lane, { after: Math.max(had, base?.covers[lane] ?? 0), last }));
  };
  for (const [lane, last] of Object.entries(packs)) await fetch(lane, last);
  let isDone = has(mirror, state);
  if (!isDone && base) {
    await fetch(base.lane, base.last);
    isDone = has(mirror, state);
  }
  return { isDone, fault: faults.find(Boolean) ?? null };
}

/** False for a loan that came too late, of content that a prune had taken. Its borrower counts on none of that. */
export async function fetchLoan(link: Link, { packs }: Pointer, state: ObjectId): Promise<boolean> {
  const canFetch = async (afresh: boolean): Promise<boolean> => (await tryFetch(link, { packs, state }, afresh)).isDone;
  return has(link.mirror, state) || (await canFetch(false)) || canFetch(true);
}

/** Gives the pointer whose saves are now here. That is a later one if a prune has taken the first one's away. */
export async function fetchContent(link: Link, given: Pointer): Promise<Pointer> {
  const { remote, mirror, pointers } = link;
  if (has(mirror, given.state)) return given;
  let pointer = given;
  for (let attempt = 1; ; attempt++) {
    const { isDone, fault } = await tryFetch(link, pointer, attempt > 1);
    if (isDone) {
      // Damage to a pack that nothing needs any more stops nobody, but it is not to pass unseen.
      if (fault && !fault.flaw.endsWith(MISSING)) link.harmless.push(fault);
      return pointer;
    }
    const latest = (await pointers.read(pointer.writer)) ?? pointer;
    if (attempt >= 5 || (attempt > 1 && latest.number === pointer.number)) {
      const hint = `Nothing here was changed. If it is a synced folder, let it finish. Otherwise run \`quicksave push --resend\` on ${pointer.signature.machine}.`;
      throw new RemoteDamage(remote.subject, fault?.flaw ?? `content ${MISSING}`, hint);
    }
    pointer = latest;
  }
}
