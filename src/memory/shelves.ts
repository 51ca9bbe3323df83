import { QuicksaveError } from '../model/errors.js';
import type { Memory, MemoryScope, MemorySource } from '../model/memory.js';
import type { Mirror } from './folder/mirror.js';
import type { Freshness } from './freshness.js';
import { type Entry, type NextEntry, type Shelf, subjectOf } from './shelf.js';

/** All the memories that a project can see: its own, and the user's. */
export interface Shelves {
  freshness: Freshness;
  /** Those that exist, with their files taken in. */
  all(options?: { isHurried: boolean }): Promise<Mirror[]>;
  /** The one for a scope, which is made if need be. The project's store must be open. */
  for(scope: MemoryScope): Mirror;
  source(via: MemorySource['via']): MemorySource;
  /** False for what an older release kept among memories, and now goes elsewhere. */
  isMemory(entry: NextEntry): boolean;
}

const LIST_HINT = 'Run `quicksave memory list --all` to see them.';

export function toMemory(shelf: Shelf, entry: Entry, staleBecause: string | null): Memory {
  const { id, title, type, scope, body, state, expires, source, createdAt, updatedAt, related } = entry;
  return {
    ...{ id, title, type, scope, body, stale: staleBecause !== null, staleBecause, state, expires },
    ...{ files: Object.keys(entry.files), source, createdAt, updatedAt },
    supersededBy: state === 'superseded' ? related : null,
    conflictsWith: shelf.rivalOf(entry),
  };
}

/** By its id, the start of that, its title or its file's name. An active one is meant before one in history. */
export function findMemory(mirrors: readonly Mirror[], wanted: string): { mirror: Mirror; entry: Entry } {
  const prefix = wanted.trim().toLowerCase();
  const matching = (condition: string, ...values: string[]) =>
    mirrors.flatMap((mirror) =>
      mirror.shelf.where(`${condition} LIMIT 50`, ...values).map((entry) => ({ mirror, entry })),
    );
  const byId = /^[0-9a-f]{4,}$/.test(prefix) ? matching('id >= ? AND id < ?', prefix, `${prefix}g`) : [];
  const found =
    byId.length > 0 || prefix === ''
      ? byId
      : matching(`(subject = ? OR name = ?) ORDER BY state`, subjectOf(wanted), wanted);
  const active = found.filter(({ entry }) => entry.state === 'active');
  const [first, other] = active.length > 0 ? active : found;
  if (!first) throw new QuicksaveError('not-found', `There is no memory "${wanted}".`, LIST_HINT);
  if (other && other.entry.id !== first.entry.id)
    throw new QuicksaveError('bad-argument', `More than one memory goes by "${wanted}". Give its id.`, LIST_HINT);
  return first;
}
