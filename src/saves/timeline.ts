import { QuicksaveError, REPAIR_HINT } from '../model/errors.js';
import type { Envelope, Save } from '../model/save.js';
import { shortId } from '../model/text.js';
import type { Database } from '../store/database.js';
import { unseal } from '../store/envelope.js';

export interface StoredSave {
  envelope: Envelope;
  imported: boolean;
}

/** What `undo` needs. */
export interface LastLoad {
  saveId: string;
  /** Null if the load changed nothing. */
  safety: string | null;
  only?: 'files' | 'conversation';
  paths: string[];
  policyChanges?: string[];
  /** The session that the load gave to carry on in. */
  session?: string;
  at?: string;
  /** The newest save, where this one was loaded because that is damaged. */
  insteadOf?: string;
}

/** Shorter than this, a mistyped slot name could pass for the start of an id. */
const ID_PREFIX = /^[0-9a-f]{4,}$/;
const SLOT_NAME = /^[\p{L}\p{N}_][\p{L}\p{N}\p{M}_ .@+/-]{0,99}$/u;
const FEW_SLOTS = 12;
const LIST_HINT = 'Run `quicksave list` to see the saves.';

export function isSlotName(name: string): boolean {
  return SLOT_NAME.test(name) && !/\.qsave(\.age)?$| $/i.test(name);
}

export function toSave({ envelope: { metadata, timestamp }, imported }: StoredSave, slot: string | null): Save {
  const { id, kind, trigger = null, parents, message, machine, marks, skipped, summary } = metadata;
  const { session = null, prompt = null, workspace = null, check = null } = summary;
  return {
    id,
    slot,
    kind,
    parents,
    createdAt: timestamp,
    skipped,
    session,
    message,
    prompt,
    workspace,
    machine,
    imported,
    marks,
    trigger,
    check,
  };
}

/** The graph of saves, and the names on it. A removed save stays as a stub, so that ancestry is never lost. */
export class Timeline {
  constructor(
    private readonly store: Database,
    private readonly worktree: string,
  ) {}

  /** Null for a stub or an unknown id. Throws if the save is damaged. */
  read(id: string): StoredSave | null {
    const row = this.store.get<{ envelope: string; imported: number }>(
      'SELECT envelope, imported FROM saves WHERE id = ? AND envelope IS NOT NULL',
      id,
    );
    if (!row) return null;
    const envelope = unseal(row.envelope, `Save ${shortId(id)}`, REPAIR_HINT);
    if (envelope.metadata.id !== id)
      throw new QuicksaveError('damaged', `Save ${shortId(id)} is damaged: its row is another save's.`, REPAIR_HINT);
    return { envelope, imported: row.imported === 1 };
  }

  /** For saves that are only consulted, whose damage must not stop new work. */
  readIfSound(id: string): StoredSave | null {
    try {
      return this.read(id);
    } catch (error) {
      if (error instanceof QuicksaveError && (error.kind === 'damaged' || error.code === 'too-new')) return null;
      throw error;
    }
  }

  describe(stored: StoredSave): Save {
    const slot = this.store.get<{ name: string }>(
      'SELECT name FROM slots WHERE save_id = ?',
      stored.envelope.metadata.id,
    );
    return toSave(stored, slot?.name ?? null);
  }

  /** Newest first. */
  rows(): { id: string; worktree: string | null; endangeredAt: string | null }[] {
    return this.store.all(
      'SELECT id, worktree, endangered_at AS endangeredAt FROM saves WHERE envelope IS NOT NULL ORDER BY created_at DESC, seq DESC',
    );
  }

  ids(): string[] {
    return this.rows().map(({ id }) => id);
  }

  firstSaveAt(): string | null {
    const query =
      'SELECT created_at AS at FROM saves WHERE created_at IS NOT NULL AND NOT imported ORDER BY seq LIMIT 1';
    return this.store.get<{ at: string }>(query)?.at ?? null;
  }

  /** Whether the save is here, and no stub. */
  has(id: string): boolean {
    return this.store.get('SELECT 1 FROM saves WHERE id = ? AND envelope IS NOT NULL', id) !== undefined;
  }

  /** The saves that a slot or a pulled name needs, or a head or an undo in one of these worktrees. */
  namedIds(worktrees: ReadonlySet<string>): Set<string> {
    const query = `WITH here AS (SELECT * FROM heads WHERE worktree IN (SELECT value FROM json_each(?)))
      SELECT save_id AS id FROM slots UNION SELECT save_id FROM pulled UNION SELECT save_id FROM here
      UNION SELECT last_load ->> 'safety' FROM here UNION SELECT last_load ->> 'saveId' FROM here`;
    return new Set(
      this.store.all<{ id: string | null }>(query, JSON.stringify([...worktrees])).flatMap(({ id }) => id ?? []),
    );
  }

  /** What is wrong with the rows that no checksum covers. */
  faults(): string[] {
    const query = `SELECT 'the parents of save ' || substr(id, 1, 8) || ' cannot be read' AS fault FROM saves
        WHERE NOT json_valid(parents)
      UNION SELECT 'a slot or head names a save that is not there' FROM (SELECT save_id FROM slots UNION SELECT save_id FROM heads)
        WHERE save_id NOT IN (SELECT id FROM saves) AND save_id IS NOT NULL
      UNION SELECT 'the record of a load cannot be read' FROM heads WHERE NOT json_valid(coalesce(last_load, 'null'))`;
    return this.store.all<{ fault: string }>(query).map(({ fault }) => fault);
  }

  /** Null for an unknown id. */
  parentsOf(id: string): string[] | null {
    const row = this.store.get<{ parents: string }>('SELECT parents FROM saves WHERE id = ?', id);
    return row ? (JSON.parse(row.parents) as string[]) : null;
  }

  /** `starts` and all their ancestors, nearest first. `arriving` fills in what the store does not know yet. */
  lineage(starts: readonly string[], arriving: Envelope['ancestry'] = {}): Set<string> {
    const ids = new Set(starts);
    for (const id of ids) for (const parent of this.parentsOf(id) ?? arriving[id] ?? []) ids.add(parent);
    return ids;
  }

  head(): string | null {
    return (
      this.store.get<{ id: string | null }>('SELECT save_id AS id FROM heads WHERE worktree = ?', this.worktree)?.id ??
      null
    );
  }

  lastLoad(): LastLoad | null {
    const row = this.store.get<{ json: string | null }>(
      'SELECT last_load AS json FROM heads WHERE worktree = ?',
      this.worktree,
    );
    return JSON.parse(row?.json ?? 'null') as LastLoad | null;
  }

  /** Whether the save was made in this store. It may have been removed since. */
  isOwn(id: string): boolean {
    return (
      this.store.get('SELECT 1 FROM saves WHERE id = ? AND imported = 0 AND created_at IS NOT NULL', id) !== undefined
    );
  }

  /** Whether the save was made or loaded in this store. It may have been removed since. */
  isTakenUp(id: string): boolean {
    return (
      this.store.get('SELECT 1 FROM saves WHERE id = ? AND NOT only_pulled AND created_at IS NOT NULL', id) !==
      undefined
    );
  }

  /** Those of `ids` that came from elsewhere, and are here whole. */
  copiesAmong(ids: ReadonlySet<string>): { id: string; machine: string; at: string }[] {
    const query = `SELECT id, envelope ->> '$.metadata.machine' AS machine, created_at AS at FROM saves
      WHERE imported AND NOT only_pulled AND json_valid(envelope) AND id IN (SELECT value FROM json_each(?))`;
    return this.store.all(query, JSON.stringify([...ids]));
  }

  /** A save that a pull has brought is only that until it is loaded. */
  setOnlyPulled(id: string, isOnlyPulled: boolean): void {
    this.store.run('UPDATE saves SET only_pulled = ? WHERE id = ?', Number(isOnlyPulled), id);
  }

  /** The saves that were pulled, never loaded, and have been followed by another. */
  passedOver(): Set<string> {
    const query = `SELECT id FROM saves WHERE only_pulled AND envelope IS NOT NULL
      AND id IN (SELECT value FROM saves AS later, json_each(later.parents))`;
    return new Set(this.store.all<{ id: string }>(query).map(({ id }) => id));
  }

  slotTarget(name: string): string | null {
    return (
      this.store.get<{ id: string }>('SELECT save_id AS id FROM slots WHERE name = ?', name.normalize())?.id ?? null
    );
  }

  slots(): { name: string; id: string }[] {
    return this.store.all('SELECT name, save_id AS id FROM slots ORDER BY name');
  }

  /** The id that a slot, a pulled name, an id or an id prefix names, or null. */
  lookUp(name: string): string | null {
    const pulled = 'SELECT save_id AS id FROM pulled WHERE name = ?';
    const slot = this.slotTarget(name) ?? this.store.get<{ id: string }>(pulled, name.normalize())?.id ?? null;
    const prefix = name.toLowerCase();
    if (slot !== null || !ID_PREFIX.test(prefix)) return slot;
    const rows = this.store.all<{ id: string }>(
      'SELECT id FROM saves WHERE id >= ? AND id < ? AND envelope IS NOT NULL LIMIT 2',
      prefix,
      `${prefix}g`,
    );
    if (rows.length > 1)
      throw new QuicksaveError(
        'bad-argument',
        `More than one save starts with "${name}".`,
        `Give more of the id. ${LIST_HINT}`,
      );
    return rows[0]?.id ?? null;
  }

  private slotsHint(): string {
    const names = this.slots().map(({ name }) => name);
    return names.length > 0 && names.length <= FEW_SLOTS
      ? `The slots are: ${names.join(', ')}. ${LIST_HINT}`
      : LIST_HINT;
  }

  /** Without a name, this worktree's head. */
  resolve(name?: string): string {
    const id = name === undefined ? this.head() : this.lookUp(name);
    if (id !== null) return id;
    if (name?.endsWith('.qsave')) {
      throw new QuicksaveError(
        'bad-argument',
        `This command takes a save, and ${name} is a file.`,
        'To see what a file would change, run `quicksave load FILE --dry-run`.',
      );
    }
    if (name !== undefined) throw new QuicksaveError('not-found', `There is no save "${name}".`, this.slotsHint());
    throw new QuicksaveError(
      'not-found',
      'This folder has no save yet.',
      'Run `quicksave save` to make one, or name a save or a .qsave file.',
    );
  }

  get(name?: string): StoredSave {
    const id = this.resolve(name);
    const stored = this.read(id);
    if (!stored) throw new QuicksaveError('not-found', `Save ${shortId(id)} has been removed.`, LIST_HINT);
    return stored;
  }

  add({ envelope, imported }: StoredSave): void {
    const { id, parents } = envelope.metadata;
    const insert = `INSERT INTO saves (id, parents, created_at, imported, envelope, worktree) VALUES (?, ?, ?, ?, ?, ?)
      ON CONFLICT (id) DO UPDATE SET created_at = excluded.created_at, imported = excluded.imported, envelope = excluded.envelope`;
    this.store.run(
      insert,
      id,
      JSON.stringify(parents),
      envelope.timestamp,
      Number(imported),
      JSON.stringify(envelope),
      imported ? null : this.worktree,
    );
    for (const [ancestor, itsParents] of Object.entries(envelope.ancestry ?? {})) {
      this.store.run('INSERT OR IGNORE INTO saves (id, parents) VALUES (?, ?)', ancestor, JSON.stringify(itsParents));
    }
  }

  setSlot(name: string, id: string): void {
    this.store.run('INSERT OR REPLACE INTO slots VALUES (?, ?)', name.normalize(), id);
  }

  setHead(id: string): void {
    this.store.run(
      'INSERT INTO heads (worktree, save_id) VALUES (?, ?) ON CONFLICT DO UPDATE SET save_id = excluded.save_id',
      this.worktree,
      id,
    );
  }

  /** Notes that a command is about to destroy what the head holds. */
  noteEndangered(): void {
    this.store.run('UPDATE saves SET endangered_at = ? WHERE id = ?', new Date().toISOString(), this.head());
  }

  setLastLoad(load: LastLoad): void {
    this.store.run(
      'INSERT INTO heads (worktree, last_load) VALUES (?, ?) ON CONFLICT DO UPDATE SET last_load = excluded.last_load',
      this.worktree,
      JSON.stringify(load),
    );
  }

  /** Leaves stubs of saves that nothing names. */
  expire(ids: readonly string[]): void {
    for (const id of ids) this.store.run('UPDATE saves SET envelope = NULL WHERE id = ?', id);
  }

  /** Leaves a stub. A head that was on the save steps back to its nearest ancestor that is still here. */
  remove(id: string): void {
    this.expire([id]);
    for (const table of ['slots', 'pulled']) this.store.run(`DELETE FROM ${table} WHERE save_id = ?`, id);
    const remaining = new Set(this.ids());
    const fallback = [...this.lineage([id])].find((ancestor) => remaining.has(ancestor));
    this.store.run('UPDATE heads SET save_id = ? WHERE save_id = ?', fallback ?? id, id);
  }
}
