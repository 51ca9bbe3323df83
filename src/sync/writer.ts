// This store's own side of a remote. Content goes first and the pointer last, so a push that dies changes nothing.
import { randomBytes } from 'node:crypto';
import { isOwnKey, signatureFor } from '../keys/signing.js';
import { QuicksaveError } from '../model/errors.js';
import type { ObjectId } from '../model/storage.js';
import type { Entry } from './backends/backend.js';
import { fetchContent, isComplete } from './fetch.js';
import type { Link } from './link.js';
import { lostPack } from './losses.js';
import { packKey } from './pack.js';
import { PackWriter } from './pack-writer.js';
import { furthest, type Pointer, rootsOf } from './pointer.js';
import { RemoteDamage } from './remote.js';
import { isSameRef, objectsOfStates, partsOf, type Ref, refsIn } from './state.js';

type Unsigned = Omit<Pointer, 'signature'>;

const BORROWING_ATTEMPTS = 3;

export const epochOf = (lane: string): number => Number(lane.split('-')[1]);

/** Another process has written this writer's pointer: a copy of the store, or a prune that dropped it. */
export class Overtaken extends QuicksaveError {
  constructor(subject: string) {
    super('busy', `Something else wrote to ${subject} in this project's name.`, 'Nothing was lost. Run this again.');
  }
}

const newName = (): string => randomBytes(8).toString('hex');

/** This store's name on a remote, which it may need before its first push. */
export function writerName(store: Link['store'], remote: string): string {
  const query = 'SELECT writer FROM remotes WHERE name = ?';
  const stored = () => store.get<{ writer: string | null }>(query, remote)?.writer;
  if (!stored()) store.run('UPDATE remotes SET writer = ? WHERE name = ? AND writer IS NULL', newName(), remote);
  return stored() ?? newName();
}

function firstPointer({ remote, store, row }: Link, writer = newName()): Unsigned {
  store.run('UPDATE remotes SET writer = ? WHERE name = ? AND writer IS NOT ?1', writer, row.name);
  return { remote: remote.id, writer, number: 0, lane: `${writer}-1`, packs: {}, state: null, borrowed: [] };
}

export class Writer {
  private constructor(
    private readonly link: Link,
    private pointer: Unsigned,
    /** What it has on the remote. */
    readonly refs: readonly Ref[],
    /** What the remote has lost of this writer's, if that is why it starts afresh. */
    readonly loss: string | null = null,
  ) {}

  /** As `open`, but afresh where the remote has lost anything that the last push relies on. */
  static async checked(link: Link): Promise<Writer> {
    try {
      const writer = await Writer.open(link);
      const loss = writer.pointer.number === 0 ? null : await lostPack(link, writer.pointer);
      return loss === null ? writer : await Writer.afresh(link, loss);
    } catch (error) {
      if (error instanceof RemoteDamage) return Writer.afresh(link, error.flaw);
      const { writer } = link.row;
      // An older pointer in its place is a rollback, which a person should look into.
      const isRolledBack = error instanceof QuicksaveError && error.code === 'rolled-back';
      if (!isRolledBack || writer === null || (await link.pointers.register(writer).top()) > 0) throw error;
      return Writer.afresh(link, `heads/${writer}/ is missing`);
    }
  }

  /** A store that finds its pointer moved by another, such as a copy of itself, carries on under a new name. */
  static async open(link: Link): Promise<Writer> {
    const { row, pointers, remote, mirror } = link;
    const top = row.writer === null ? null : await pointers.read(row.writer);
    if (!top) return new Writer(link, firstPointer(link, row.writer ?? writerName(link.store, row.name)), []);
    const ours = [row.pending, pointers.seen(top.writer)?.signature.value];
    if (!ours.includes(top.signature.value) || !isOwnKey(top.signature.key) || top.isRetired)
      return new Writer(link, firstPointer(link), []);
    pointers.note(top);
    if ((await fetchContent(link, top)) !== top) throw new Overtaken(remote.subject);
    // A push that died between publishing a loan and checking it may have borrowed what was gone.
    const borrowed = top.borrowed.filter((state) => mirror.recall<ObjectId[]>('loans')?.includes(state));
    return new Writer(link, { ...top, borrowed }, refsIn(remote, mirror.objects, top.state));
  }

  /** Counts on nothing that is on the remote. Its earlier heads and slots go again too, if the mirror has them. */
  static async afresh(link: Link, loss: string | null = null): Promise<Writer> {
    const { row, pointers, remote, mirror } = link;
    const seen = row.writer === null ? null : pointers.seen(row.writer);
    if (!seen || !isOwnKey(seen.signature.key)) return new Writer(link, firstPointer(link), [], loss);
    const top = await pointers.register(seen.writer).top();
    const isOurs =
      top <= seen.number || (await pointers.read(seen.writer).catch(() => null))?.signature.value === row.pending;
    if (!isOurs) return new Writer(link, firstPointer(link), [], loss);
    const number = Math.max(top, seen.number);
    const refs = seen.state && isComplete(mirror, [seen.state]) ? refsIn(remote, mirror.objects, seen.state) : [];
    return new Writer(
      link,
      { ...firstPointer(link, seen.writer), number, lane: `${seen.writer}-${number + 1}` },
      refs,
      loss,
    );
  }

  get name(): string {
    return this.pointer.writer;
  }

  /**
   * Makes these its refs. The mirror has their content. `lender` is a writer that may have pushed much of it already.
   * Gives false if they were its refs before.
   */
  async publish(refs: readonly Ref[], lender: string | null = null): Promise<boolean> {
    const { mirror } = this.link;
    const state = mirror.addJson({ refs });
    if (state === this.pointer.state && this.pointer.borrowed.length === 0) return false;
    const lent = lender === null || lender === this.name ? [] : await this.borrow(lender);
    const { lane, packs, state: before } = this.pointer;
    const packer = await this.packer();
    for (const ref of refs.filter(({ object }) => !this.refs.some((earlier) => earlier.object === object))) {
      const nearest = [this.refs, lent].flatMap(
        (theirs) => theirs.find((one) => isSameRef(one, ref)) ?? theirs.at(-1) ?? [],
      );
      const likes = [...nearest, ...refs.slice(0, refs.indexOf(ref)).slice(-1)].map(({ object }) =>
        partsOf(mirror.objects, object),
      );
      for (const [label, id] of partsOf(mirror.objects, ref.object))
        await packer.add(
          id,
          likes.flatMap((parts) => parts.get(label) ?? []),
        );
    }
    await packer.add(state, before === null ? [] : [before]);
    // Labels only find likenesses. What must be there is decided as a reader decides it.
    for (const id of objectsOfStates(mirror.objects, [state])) await packer.add(id);
    const { last, along } = await packer.finishWithPointer();
    const covered = mirror.recall<Record<string, number>>('covered') ?? {};
    const needed = Object.entries(packs).filter(([other, number]) => number > (covered[other] ?? 0));
    if (before === null || lent.length > 0) mirror.note(`whole ${lane}`, Object.keys(packs).length === 0);
    await this.write({ state, borrowed: [], packs: { ...Object.fromEntries(needed), [lane]: last } }, along);
    mirror.database.exec('DELETE FROM sent');
    mirror.note('loans', []);
    mirror.note(`fetched ${lane}`, last);
    return true;
  }

  /** Carries on after the packs that a killed push got there. */
  private async packer(): Promise<PackWriter> {
    const { remote, mirror } = this.link;
    const { lane, packs } = this.pointer;
    const { database } = mirror;
    const after = packKey(lane, packs[lane] ?? 0);
    let sent = database.all<{ name: string; pack: number }>('SELECT name, pack FROM sent WHERE after = ?', after);
    const there = new Set(sent.length > 0 ? await remote.list(`packs/${lane}/`) : []);
    if (!sent.every(({ pack }) => there.has(packKey(lane, pack)))) sent = [];
    if (sent.length === 0) database.exec('DELETE FROM sent');
    const held = new Set([...mirror.namesIn(rootsOf(this.pointer)), ...sent.map(({ name }) => name)]);
    const last = sent.reduce((most, { pack }) => Math.max(most, pack), packs[lane] ?? 0);
    return new PackWriter(this.link, lane, last, held, (names, pack) =>
      database.transaction(() => {
        for (const name of names) database.run('INSERT OR REPLACE INTO sent VALUES (?, ?, ?)', name, after, pack);
      }),
    );
  }

  /**
   * The loan is published first, and counts only if the lender has not moved since. Then any prune sees either
   * the lender's state or the loan. Gives the lender's refs, or none if everything has to be sent.
   */
  private async borrow(lender: string): Promise<Ref[]> {
    const { pointers, remote, mirror } = this.link;
    const { borrowed, packs } = this.pointer;
    for (let attempt = 0; attempt < BORROWING_ATTEMPTS; attempt++) {
      const theirs = await this.soundPointerOf(lender);
      if (!theirs?.state) break;
      const state: ObjectId = theirs.state;
      await this.write({ borrowed: [...new Set([...borrowed, state])], packs: furthest(packs, theirs.packs) });
      if ((await pointers.register(lender).top()) !== theirs.number) continue;
      mirror.note('loans', this.pointer.borrowed);
      return refsIn(remote, mirror.objects, state);
    }
    this.pointer = { ...this.pointer, borrowed, packs };
    return [];
  }

  private async soundPointerOf(writer: string): Promise<Pointer | null> {
    try {
      const pointer = await this.link.pointers.read(writer);
      const fetched = pointer && (await fetchContent(this.link, pointer));
      // The mirror may have what the remote has lost.
      return fetched && (await lostPack(this.link, fetched)) === null ? fetched : null;
    } catch (error) {
      if (error instanceof QuicksaveError && error.kind === 'damaged') return null;
      throw error;
    }
  }

  private async write(changes: Partial<Unsigned>, along: readonly Entry[] = []): Promise<void> {
    const { store, row, pointers, remote } = this.link;
    const { remote: id, writer, number, lane, packs, state, borrowed } = { ...this.pointer, ...changes };
    const unsigned = { remote: id, writer, number: number + 1, lane, packs, state, borrowed };
    const next = { ...unsigned, signature: signatureFor('pointer', unsigned) };
    store.run('UPDATE remotes SET pending = ? WHERE name = ?', next.signature.value, row.name);
    if (!(await pointers.register(writer).write(next.number, next, along))) throw new Overtaken(remote.subject);
    pointers.note(next);
    this.pointer = next;
  }
}
