import type { LoadReport } from '../../model/bucket.js';
import { count } from '../../model/text.js';
import { openEmptyStore } from '../../store/open-store.js';
import { Shelf } from '../shelf.js';
import type { Shelves } from '../shelves.js';
import { MEMORY_SCHEMA } from '../tables.js';
import type { CarriedMemory, MemoryManifest } from './manifest.js';
import { type Merged, mergeMemories } from './merge.js';
import { toNext } from './unpack.js';

async function rehearse(shelves: Shelves, scope: CarriedMemory['scope'], carried: CarriedMemory[]): Promise<Merged> {
  const shelf = (await shelves.all()).find((mirror) => mirror.holds(scope))?.shelf;
  const store = shelf?.store ?? openEmptyStore([MEMORY_SCHEMA]);
  store.exec('BEGIN IMMEDIATE');
  try {
    return mergeMemories(shelf ?? new Shelf(store), carried);
  } finally {
    store.exec('ROLLBACK');
    if (!shelf) store.close();
  }
}

/** Of several copies from one store. User memories come only with the copy that they were asked for with. */
export function newestMemories(own: MemoryManifest | null, others: MemoryManifest[]): MemoryManifest {
  const newest = new Map(own?.memories.map((memory) => [memory.id, memory]));
  for (const memory of others.flatMap(({ memories }) => memories)) {
    const known = newest.get(memory.id);
    if (known ? memory.earlier.length > known.earlier.length : memory.scope === 'project')
      newest.set(memory.id, memory);
  }
  return { memories: [...newest.values()] };
}

export async function receiveMemories(
  shelves: Shelves,
  { memories }: MemoryManifest,
  dryRun: boolean,
): Promise<Partial<LoadReport>> {
  const all: Merged[] = [];
  for (const scope of ['project', 'user'] as const) {
    const carried = memories.filter((memory) => memory.scope === scope);
    if (carried.length === 0) continue;
    const merged = dryRun
      ? await rehearse(shelves, scope, carried)
      : await shelves.for(scope).change((shelf) => mergeMemories(shelf, carried));
    const strays = new Set(
      carried.filter((one) => one.live && !shelves.isMemory(toNext(one, undefined))).map(({ id }) => id),
    );
    merged.added = merged.added.filter((id) => !strays.has(id));
    const changed = merged.added.length + merged.updated.length;
    if (scope === 'user' && changed > 0)
      merged.warnings.push(
        `The save brings ${count(changed, 'user memory', 'user memories')}, which all your projects recall. \`quicksave memory list --scope user\` shows them.`,
      );
    all.push(merged);
  }
  const joined = (key: keyof Merged): string[] => all.flatMap((merged) => merged[key]);
  return {
    memories: {
      added: joined('added'),
      updated: joined('updated'),
      forgotten: joined('forgotten'),
      conflicts: joined('conflicts'),
    },
    warnings: joined('warnings'),
  };
}
