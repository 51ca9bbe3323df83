// Lays the saves out as lines of descent, as `git log --graph` does.
import type { Card } from '../../../model/browse.js';

export interface Row {
  lane: number;
  /** Lanes that come down into this save, that go on from it, and that only pass it by. */
  arriving: number[];
  leaving: number[];
  passing: number[];
}

export function rowsOf(cards: readonly Card[]): Row[] {
  // What each lane is on its way to.
  const lanes: (string | null)[] = [];
  const seen = new Set<string>();
  const free = (): number => (lanes.includes(null) ? lanes.indexOf(null) : lanes.length);
  return cards.map(({ save: { id }, follows }) => {
    seen.add(id);
    const busy = lanes.flatMap((target, lane) => (target === null ? [] : lane));
    const [arriving, passing] = [busy.filter((lane) => lanes[lane] === id), busy.filter((lane) => lanes[lane] !== id)];
    const lane = arriving[0] ?? free();
    for (const one of arriving) lanes[one] = null;
    // A wrong clock can put a parent above its child, where no line could reach it.
    const leaving = follows
      .filter((parent) => !seen.has(parent))
      .map((parent, index) => {
        const taken = index === 0 ? lane : free();
        lanes[taken] = parent;
        return taken;
      });
    return { lane, arriving, leaving, passing };
  });
}
