// The heads and slots that `pull` has brought. Each keeps its own copy's envelope, for the memories and effects in it.
import { QuicksaveError } from '../model/errors.js';
import type { Envelope } from '../model/save.js';
import type { Database } from '../store/database.js';
import { unseal } from '../store/envelope.js';
import type { StoreDraft } from '../store/store-draft.js';
import { isWhole } from './last-good.js';

export interface PulledRef {
  remote: string;
  writer: string;
  kind: 'head' | 'slot';
  /** The branch or slot, as its writer calls it. */
  ref: string;
  /** What it is called here. */
  name: string;
  saveId: string;
  /** The id of its envelope on the remote, which changes with anything in it. */
  object: string;
}

export class PulledRefs {
  constructor(private readonly store: Database) {}

  /** In the order that they arrived. */
  all(): PulledRef[] {
    return this.store.all(
      'SELECT remote, writer, kind, ref, name, save_id AS saveId, object FROM pulled ORDER BY rowid',
    );
  }

  envelopeOf({ name }: Pick<PulledRef, 'name'>): Envelope {
    const text = this.store.get<{ envelope: string }>('SELECT envelope FROM pulled WHERE name = ?', name)?.envelope;
    return unseal(text ?? '', `The pulled save ${name}`, 'Remove it with `quicksave rm`, and pull again.');
  }

  /** Those whose own copy cannot be read whole. */
  damaged(draft: StoreDraft): PulledRef[] {
    const sound = new Set<string>();
    return this.all().filter((ref) => {
      const envelope = this.envelopeIfSound(ref);
      return !envelope || !isWhole(envelope, draft, sound);
    });
  }

  /** The copy that a load of this name, which means this save, takes. Null for a save that is simply local. */
  copyFor(
    name: string | undefined,
    { envelope, imported }: { envelope: Envelope; imported: boolean },
  ): PulledRef | null {
    const refs = this.all().filter(({ saveId }) => saveId === envelope.metadata.id);
    const named = refs.find((ref) => ref.name === name?.normalize());
    if (named || !imported) return named ?? null;
    return refs.findLast((ref) => this.envelopeOf(ref).signature?.key === envelope.signature?.key) ?? null;
  }

  /** Its writer's other heads and slots. A damaged one is left for `verify` to name, since this may be the way round it. */
  beside({ remote, writer, name }: PulledRef): Envelope[] {
    return this.all()
      .filter((ref) => ref.remote === remote && ref.writer === writer && ref.name !== name)
      .flatMap((ref) => this.envelopeIfSound(ref) ?? []);
  }

  set({ remote, writer, kind, ref, name, saveId, object }: PulledRef, envelope: Envelope): void {
    const values = [remote, writer, kind, ref, name, saveId, object, JSON.stringify(envelope)];
    this.store.run('INSERT OR REPLACE INTO pulled VALUES (?, ?, ?, ?, ?, ?, ?, ?)', ...values);
  }

  rename(from: string, to: string): void {
    this.store.run('UPDATE OR REPLACE pulled SET name = ? WHERE name = ?', to, from);
  }

  /** Its save stays. */
  forget({ name }: PulledRef): void {
    this.store.run('DELETE FROM pulled WHERE name = ?', name);
  }

  private envelopeIfSound(ref: PulledRef): Envelope | null {
    try {
      return this.envelopeOf(ref);
    } catch (error) {
      if (error instanceof QuicksaveError && error.kind === 'damaged') return null;
      throw error;
    }
  }
}
