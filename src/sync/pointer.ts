// Each store that pushes is a writer. Its pointer is written last, is signed, and names all that it has pushed.
import { z } from 'zod';
import { isSignedBy } from '../keys/signing.js';
import { QuicksaveError } from '../model/errors.js';
import type { Signature } from '../model/save.js';
import type { ObjectId } from '../model/storage.js';
import type { Database } from '../store/database.js';
import { objectIdShape, signatureShape } from '../store/shapes.js';
import { numberIn, Register } from './register.js';
import type { Remote } from './remote.js';

export interface Pointer {
  remote: string;
  writer: string;
  number: number;
  /** Where its own packs go: its name and a count, which rises when it sends everything again. */
  lane: string;
  /** The last pack that it needs of each lane. */
  packs: Record<string, number>;
  /** The list of its heads and slots. */
  state: ObjectId | null;
  /** Other writers' lists, whose content a push that is under way counts on. */
  borrowed: ObjectId[];
  /** Written by whoever dropped this writer. */
  isRetired?: boolean;
  signature: Signature;
}

export const laneShape = z.string().regex(/^[0-9a-z]+-[0-9a-z-]+$/);
export const packNumberShape = z.int().nonnegative().max(10_000_000);

const pointerShape: z.ZodType<Pointer> = z.object({
  remote: z.string(),
  writer: z.string(),
  number: z.int().positive(),
  lane: laneShape,
  packs: z.record(laneShape, packNumberShape),
  state: objectIdShape.nullable(),
  borrowed: z.array(objectIdShape),
  isRetired: z.boolean().optional(),
  signature: signatureShape,
});

export const rootsOf = ({ state, borrowed }: Pick<Pointer, 'state' | 'borrowed'>): ObjectId[] =>
  [state ?? [], borrowed].flat();

export function furthest(...maps: Record<string, number>[]): Record<string, number> {
  const packs: Record<string, number> = {};
  for (const [lane, last] of maps.flatMap(Object.entries<number>)) packs[lane] = Math.max(packs[lane] ?? 0, last);
  return packs;
}

/** The pointers on a remote, checked against those that this store has seen there. */
export class Pointers {
  constructor(
    private readonly remote: Remote,
    private readonly store: Database,
    private readonly name: string,
  ) {}

  register(writer: string): Register<Pointer> {
    return new Register(this.remote, `heads/${writer}/`, pointerShape);
  }

  /** The top number of each writer. One that was seen before and has gone has 0. */
  async tops(): Promise<Map<string, number>> {
    const known = this.store.all<{ writer: string }>('SELECT writer FROM pointers WHERE remote = ?', this.name);
    const keys = (await this.remote.list('heads/')).filter((key) => /^heads\/[0-9a-f]{16}\/\d+$/.test(key));
    return new Map([
      ...known.map(({ writer }) => [writer, 0] as const),
      ...keys.map((key) => [key.split('/')[1] ?? '', numberIn(key)] as const),
    ]);
  }

  seen(writer: string): Pointer | null {
    const query = 'SELECT pointer FROM pointers WHERE remote = ? AND writer = ?';
    return JSON.parse(
      this.store.get<{ pointer: string }>(query, this.name, writer)?.pointer ?? 'null',
    ) as Pointer | null;
  }

  allSeen(): Pointer[] {
    const rows = this.store.all<{ pointer: string }>('SELECT pointer FROM pointers WHERE remote = ?', this.name);
    return rows.map(({ pointer }) => JSON.parse(pointer) as Pointer);
  }

  note(pointer: Pointer): void {
    if (this.seen(pointer.writer)?.signature.value === pointer.signature.value) return;
    this.store.run(
      'INSERT OR REPLACE INTO pointers VALUES (?, ?, ?)',
      this.name,
      pointer.writer,
      JSON.stringify(pointer),
    );
  }

  /** Null for a writer that has never pushed. */
  async read(writer: string, listed?: number): Promise<Pointer | null> {
    const { subject, id } = this.remote;
    const [version, seen] = [await this.register(writer).read(listed), this.seen(writer)];
    const pointer = version?.value ?? null;
    const machine = (seen ?? pointer)?.signature.machine;
    const hint = `Nothing here was changed. If it is a synced folder, let it finish. Otherwise find out why; \`quicksave push --resend\` on ${machine} then puts it right.`;
    if (pointer) {
      const isInPlace = pointer.remote === id && pointer.writer === writer && pointer.number === version?.number;
      const isSameKey = !seen || pointer.signature.key === seen.signature.key || (pointer.isRetired && !pointer.state);
      if (!isInPlace || !isSameKey || !isSignedBy('pointer', pointer, pointer.signature))
        throw new QuicksaveError(
          'bad-signature',
          `What ${machine} pushed to ${subject} has a bad signature: it was altered.`,
          hint,
        );
    }
    const isSame = pointer?.signature.value === seen?.signature.value;
    if (seen && !isSame && (pointer?.number ?? 0) <= seen.number)
      throw new QuicksaveError(
        'rolled-back',
        `The ${subject} was rolled back or altered: it no longer has the last push from ${machine} that this project saw.`,
        hint,
      );
    return pointer;
  }
}
