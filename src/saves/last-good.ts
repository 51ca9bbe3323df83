// What to fall back on when a save is damaged.
import { join } from 'node:path';
import type { Envelope } from '../model/save.js';
import { readCache, writeCache } from '../store/cache-file.js';
import { objectsOfSave } from '../store/envelope.js';
import type { StoreDraft } from '../store/store-draft.js';
import type { Site } from './site.js';
import { Timeline } from './timeline.js';

/** `sound` gathers the objects found good, for the next call. */
export function isWhole(envelope: Envelope, { objects }: StoreDraft, sound = new Set<string>()): boolean {
  const allSound = (ids: Iterable<string>): boolean => [...ids].every((id) => objects.isSound(id, sound));
  return (
    allSound(Object.values(envelope.buckets).map(({ object }) => object)) && allSound(objectsOfSave(objects, envelope))
  );
}

/** The save itself if it is whole, or else its nearest ancestor that is, or else the newest that is. */
export function lastGoodSave(site: Site, draft: StoreDraft, id: string): Envelope | null {
  const [timeline, sound] = [new Timeline(site.store(), site.worktree), new Set<string>()];
  for (const candidate of new Set([...timeline.lineage([id]), ...timeline.ids()])) {
    const envelope = timeline.readIfSound(candidate)?.envelope;
    if (envelope && isWhole(envelope, draft, sound)) return envelope;
  }
  return null;
}

/** A load cannot afford to read all of the head as well, so it goes by what the last check found. */
export class KnownDamage {
  private readonly path: string;

  constructor(site: Site) {
    this.path = join(site.store().path, '..', 'cache', 'damaged-saves');
  }

  ids(): string[] {
    return readCache<string[]>(this.path) ?? [];
  }

  add(id: string): void {
    this.note([...new Set([...this.ids(), id])]);
  }

  note(ids: readonly string[]): void {
    if (ids.join() === this.ids().join()) return;
    try {
      writeCache(this.path, ids);
    } catch {
      // A store that cannot be written to can still be checked.
    }
  }
}

/** The worktree's newest save, if it is known to be damaged and this one is taken in its place. */
export function damagedHead(site: Site, { metadata }: Envelope): string | undefined {
  const head = new Timeline(site.store(), site.worktree).head();
  return new KnownDamage(site).ids().find((id) => id === head && id !== metadata.id);
}
