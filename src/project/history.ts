import type { Save } from '../model/save.js';
import { shortId } from '../model/text.js';
import type { Timeline } from '../saves/timeline.js';
import type { ProjectSite } from './project-site.js';

export interface TimelineEntry {
  save: Save;
  /** Its nearest ancestors that have not expired or been removed. */
  follows: string[];
  isHead: boolean;
}

export function nearestAncestors(
  timeline: Timeline,
  { parents }: Pick<Save, 'parents'>,
  isHere: (id: string) => boolean,
): string[] {
  const reached = new Set(parents);
  for (const id of reached) if (!isHere(id)) for (const parent of timeline.parentsOf(id) ?? []) reached.add(parent);
  return [...reached].filter(isHere);
}

/** Newest first. */
export function listSaves(site: ProjectSite): Save[] {
  const timeline = site.timeline();
  return timeline.ids().flatMap((id) => {
    const stored = timeline.readIfSound(id);
    if (!stored) site.onNotice(`Save ${shortId(id)} cannot be read, and is not listed. Run \`quicksave verify\`.`);
    return stored ? [timeline.describe(stored)] : [];
  });
}

/** Newest first, but never before a save that follows from it, whatever other machines' clocks said. */
export function saveTree(site: ProjectSite): TimelineEntry[] {
  const timeline = site.timeline();
  const [saves, head] = [listSaves(site), timeline.head()];
  const listed = new Set(saves.map(({ id }) => id));
  const isListed = (id: string): boolean => listed.has(id);
  const entries = saves.map((save) => ({
    save,
    follows: nearestAncestors(timeline, save, isListed),
    isHead: save.id === head,
  }));

  const children = new Map<string, number>();
  for (const id of entries.flatMap(({ follows }) => follows)) children.set(id, (children.get(id) ?? 0) + 1);
  const waiting = new Map<string, TimelineEntry>();
  const ordered = new Set<TimelineEntry>();
  for (const entry of entries) {
    waiting.set(entry.save.id, entry);
    const ready = children.get(entry.save.id) ? [] : [entry];
    for (const next of ready) {
      ordered.add(next);
      for (const id of next.follows) {
        const [left, parent] = [(children.get(id) ?? 0) - 1, waiting.get(id)];
        children.set(id, left);
        if (left === 0 && parent) ready.push(parent);
      }
    }
  }
  return [...new Set([...ordered, ...entries])];
}
